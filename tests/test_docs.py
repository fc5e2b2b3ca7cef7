"""The examples in the README and the guides run, and the reference is current."""

import os
import re
import runpy
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from support import ROOT, require_shell

from sqlmine.cli.demo import BUILD, WALKTHROUGHS
from sqlmine.cli.script import run_script
from sqlmine.functions.registry import FUNCTIONS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Commands that make an environment. test_install.py installs for real.
SETTING_UP = re.compile(r"^(?:python3 -m venv|pip install|make) .*", re.MULTILINE)


def examples(page, languages="sql|python|sh"):
    return re.findall(rf"^```({languages})\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def link_checkout():
    """Makes the current folder a checkout that examples may add to. Its links keep what has been compiled."""
    if not Path("sqlmine").exists():
        for folder in ("sqlmine", "sql", "demo_db", "tests"):
            shutil.copytree(ROOT / folder, folder, copy_function=os.symlink)
        os.mkdir("docs")
        for file in ("pyproject.toml", "docs/write_reference.py"):
            shutil.copy(ROOT / file, file)


def add_to_file(path, code):
    link_checkout()
    before = path.read_text("utf-8") if path.exists() else ""
    path.unlink(missing_ok=True)
    path.write_text(before + code, "utf-8")


def run_commands(shop, commands):
    """shop.duckdb holds what the page's SQL has made so far, unless the commands build it."""
    if not shutil.which("bash"):
        pytest.skip("the commands need bash")
    if re.search("sqlmine (shell|loader)", commands):
        require_shell()
    link_checkout()
    if BUILD.name not in commands and not Path("shop.duckdb").exists():
        shop.execute("ATTACH 'shop.duckdb' AS saved; COPY FROM DATABASE memory TO saved; DETACH saved")
    first = {"PATH": str(Path(sys.executable).parent), "PYTHONPATH": os.getcwd()}
    paths = {name: os.pathsep.join([folder, os.environ.get(name, "")]) for name, folder in first.items()}
    done = subprocess.run(
        ["bash", "-ec", SETTING_UP.sub("", commands)],
        env=os.environ | paths | {"XDG_CACHE_HOME": os.getcwd()},
        input="",
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run_on_the_demo_shop(demo_shop, page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in examples(page):
        if language == "sql":
            run_script(demo_shop, code, "csv")
        elif language == "sh":
            run_commands(demo_shop, code)
        elif file := re.match(r"# (sqlmine/\S+\.py)\n", code):
            add_to_file(Path(file[1]), code)
        else:
            exec(code, names)


def test_no_example_is_in_a_language_that_nothing_runs():
    """test_integrations.py runs those of the other tools. DMX, which is not parsed, is the one text."""
    others = {"integrations.md": ["yaml", "jinja", "ipython"], "dmx.md": ["text"]}
    for page in PAGES:
        languages = {language for language, _ in examples(page, r"\w*")}
        assert languages <= {"sql", "python", "sh", *others.get(page.name, [])}, page.name


def test_the_extras_and_targets_that_are_named_exist():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"]
    assert set(re.findall(r'pip install "\.\[(\w+)]"', text)) <= set(extras)
    targets = re.findall(r"^(\w+):", (ROOT / "Makefile").read_text("utf-8"), re.MULTILINE)
    assert set(re.findall(r"(?:`|^)make (\w+)(?=`|  |$)", text, re.MULTILINE)) <= set(targets)


@pytest.mark.parametrize("walkthrough", WALKTHROUGHS, ids=lambda path: path.name)
@pytest.mark.one_in(5)
def test_each_walkthrough_runs_by_itself(demo_shop, walkthrough, capsys):
    run_script(demo_shop, walkthrough.read_text("utf-8"), "json")
    assert "[]" not in capsys.readouterr().out.splitlines()  # every query has something to show


def test_every_function_has_an_example():
    code = "".join(code for page in PAGES for _, code in examples(page))
    variants = {f"predict_{function.fixed.get('algorithm')}" for function in FUNCTIONS}
    assert [f.name for f in FUNCTIONS if f"{f.name}(" not in code and f.name not in variants] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
            target = page.parent / (file or page.name)
            assert target.exists() and (not anchor or anchor in anchors(target)), f"{page.name}: {file}#{anchor}"


def test_the_tour_leads_to_every_walkthrough():
    tour = (ROOT / "docs" / "demo.md").read_text("utf-8")
    assert [walkthrough.name for walkthrough in WALKTHROUGHS if walkthrough.name not in tour] == []


def test_the_reference_is_current():
    written = runpy.run_path(str(ROOT / "docs" / "write_reference.py"))["reference"]()
    assert (ROOT / "docs" / "reference.md").read_text("utf-8") == written, "run docs/write_reference.py"
