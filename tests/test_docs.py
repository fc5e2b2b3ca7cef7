"""The examples in the README and the guides run, and the reference is current."""

import re
import runpy

import pytest
from support import ROOT

from sqlmine.cli.demo import WALKTHROUGHS
from sqlmine.cli.script import run_script
from sqlmine.functions.registry import FUNCTIONS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```(sql|python)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run_on_the_demo_shop(demo_shop, page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in examples(page):
        if language == "sql":
            run_script(demo_shop, code, "csv")
        else:
            exec(code, names)


@pytest.mark.parametrize("walkthrough", WALKTHROUGHS, ids=lambda path: path.name)
def test_each_walkthrough_runs_by_itself(demo_shop, walkthrough, capsys):
    run_script(demo_shop, walkthrough.read_text("utf-8"), "json")
    assert "[]" not in capsys.readouterr().out.splitlines()  # every query has something to show


def test_every_function_has_an_example():
    code = "".join(code for page in PAGES for _, code in examples(page))
    variants = {f"predict_{function.fixed.get('algorithm')}" for function in FUNCTIONS}
    assert [f.name for f in FUNCTIONS if f"{f.name}(" not in code and f.name not in variants] == []


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_reference_is_current():
    written = runpy.run_path(str(ROOT / "docs" / "write_reference.py"))["reference"]()
    assert (ROOT / "docs" / "reference.md").read_text("utf-8") == written, "run docs/write_reference.py"
