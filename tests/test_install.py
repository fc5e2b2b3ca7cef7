"""The package works where the checkout is not."""

import os
import shutil
import subprocess
import sys

import pytest
from support import ROOT, run_python


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *map(str, arguments)], check=True)


def test_the_demo_runs_from_a_wheel_and_a_git_url_installs_the_same_files(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    pip("install", "--no-deps", "--no-compile", "--target", tmp_path / "git", f"git+{ROOT.as_uri()}")
    subprocess.run(["git", "clone", "--quiet", ROOT, tmp_path / "clone"], check=True)
    pip("wheel", "--no-deps", "--wheel-dir", tmp_path, tmp_path / "clone")
    pip("install", "--no-deps", "--no-compile", "--target", tmp_path / "wheel", *tmp_path.glob("*-none-any.whl"))
    from_git, from_wheel = (
        {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
        for folder in (tmp_path / "git" / "sqlmine", tmp_path / "wheel" / "sqlmine")
    )
    assert from_git == from_wheel
    assert {path.name for path in from_wheel} >= {"page.html", "page.css", "page.js"}  # the viewer's
    assert {path.name for path in from_wheel} >= {path.name for path in (ROOT / "sql").glob("*.sql")}

    for compiled in ROOT.glob("sqlmine/**/__pycache__/*.nb[ic]"):  # numba takes them if their source is the same
        (copy := tmp_path / "wheel" / compiled.relative_to(ROOT)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(compiled, copy)
    code = """if True:
        import sqlmine.cli
        print(sqlmine.__file__)
        del sqlmine.cli.demo.WALKTHROUGHS[1:]  # other tests run them
        raise SystemExit(sqlmine.cli.main(['demo']))"""
    output = run_python(code, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path / "wheel")})
    assert output.startswith(str(tmp_path / "wheel")) and "01_neural_network.sql" in output
    assert (tmp_path / "sqlmine_demo.duckdb").exists()


def test_kernels_compile_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "file").touch()
    nowhere = {
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
        "NUMBA_CACHE_DIR": str(tmp_path / "file" / "x"),
    }
    code = "import pyarrow; from sqlmine.data.arrow import fingerprints; print(len(fingerprints(pyarrow.array(['a']))))"
    assert run_python(code, env=os.environ | nowhere) == "1\n"
