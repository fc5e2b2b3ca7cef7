"""sqlmine inside the stock `duckdb` program."""

import csv
import io
import os
import re
import subprocess
import sys
import sysconfig
from importlib.resources import files

import duckdb
import pytest
from support import PEOPLE, ROOT, one, require_shell, rows, train

import sqlmine
from sqlmine.cli import main
from sqlmine.cli.demo import BUILD, WALKTHROUGHS
from sqlmine.cli.script import run_script

require_shell()
pexpect = pytest.importorskip("pexpect")

SHELL = [sys.executable, "-m", "sqlmine", "shell"]
PLAIN = ["-list", "-noheader"]
# The cheapest call that goes through a macro to Python: the others wait for the kernels to be imported.
CALLED = "sqlmine_sql('session.check', {}) IS NOT NULL"
STATE = f"SELECT current_database(), current_setting('allow_unsigned_extensions'), {CALLED};"
SCORES = "SELECT list(predict_probability('m', p, true) ORDER BY id)::VARCHAR FROM people p"
TRAIN = "CALL train_nn('m', 'people', target := 'buys', epochs := 2);"
ENDLESS = (
    "CALL train_nn('m', 'people', target := 'spend', hidden := [256], epochs := 1000000, early_stopping := false);"
)
# What differs from run to run, and what only Python shows of a change.
INCOMPARABLE = {"seconds", "trained_at", "model_id", "Count", "Success"}


@pytest.fixture(autouse=True)
def home(tmp_path, tmp_path_factory, monkeypatch):
    """An empty home to work in, and one cache for all tests, in a folder whose name needs quoting."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / 'it\'s a "缓存"'))
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
    monkeypatch.setenv("DUCKDB_AGENT_MODE", "0")
    return tmp_path


def shell(*arguments, input="", status=0, program=SHELL):
    done = subprocess.run([*program, *arguments], input=input, capture_output=True, text=True, timeout=600)
    assert done.returncode == status, done.stderr
    assert status or not done.stderr
    return done.stderr if status else done.stdout


def comparable(output):
    table = list(csv.reader(io.StringIO(output)))
    kept = [i for i, name in enumerate(table[0] if table else []) if name not in INCOMPARABLE]
    return [[row[i] for i in kept] for row in table if row and kept]


def assert_same_in_both_hosts(con, capsys, script, setup=""):
    statements = [statement.query for statement in con.extract_statements(script)]
    marked = setup + "".join(f"\n.print <next>\n{statement}\n;" for statement in statements)
    outputs = shell("-csv", "-nullvalue", "", "-bail", input=marked).split("<next>\n")[1:]
    con.execute(setup)
    differences = []
    for statement, output in zip(statements, outputs, strict=True):
        run_script(con, statement, "csv")
        if comparable(output) != comparable(in_python := capsys.readouterr().out):
            differences.append(f"{statement}\nIn the shell:\n{output}In Python:\n{in_python}")
    assert not differences, "\n".join(differences)


def test_every_walkthrough_gives_the_same_results_as_in_python(con, capsys):
    """In one shell, since each would load the kernels anew."""
    script = "\n".join(walkthrough.read_text("utf-8") for walkthrough in WALKTHROUGHS)
    script = re.sub(r"seconds := [\d.]+", "seconds := 600", script)  # only a search that finishes can be repeated
    assert_same_in_both_hosts(con, capsys, script, BUILD.read_text("utf-8"))


def test_a_model_from_either_host_scores_in_the_other_and_no_wal_is_left(home):
    *_, in_shell = shell("shop.duckdb", *PLAIN, f"CREATE TABLE people AS {PEOPLE}", TRAIN, SCORES).splitlines()
    assert [path.name for path in home.iterdir()] == ["shop.duckdb"]
    with sqlmine.connect("shop.duckdb") as con:
        assert one(con, SCORES) == in_shell
        train(con, "people", algorithm="tree", target="buys")
        in_python = one(con, SCORES)
        con.execute("CREATE VIEW scored AS " + SCORES + "; EXPORT DATABASE 'dump'")
    assert shell(*PLAIN, input="CALL import_database('dump'); FROM scored;").splitlines() == ["memory|[m]", in_python]
    before = (home / "shop.duckdb").read_bytes()
    assert shell("-readonly", "shop.duckdb", *PLAIN, "-c", SCORES).strip() == in_python != in_shell
    assert "sqlmine: the database 'shop' is read-only" in shell("-readonly", "shop.duckdb", TRAIN, status=1)
    assert (home / "shop.duckdb").read_bytes() == before


def test_many_rows_odd_types_and_attached_databases_behave_as_in_python(con, capsys):
    script = """
        CREATE TABLE t AS SELECT i % 977 AS "价格", nullif(hash(i) % 50, 7)::DECIMAL(9, 2) AS d, i % 3 = 0 AS flag,
            DATE '2020-01-01' + (i % 400)::INTEGER AS day, (i % 11)::HUGEINT AS huge, [i % 5, i % 7] AS pair,
            ['it''s', NULL, 'a long text, kept apart'][1 + i % 3] AS text, (i % 977 > 400) <> flag AS y
            FROM range(300000) t(i);
        ATTACH ':memory:' AS "my shop"; BEGIN;
        SELECT metrics FROM train_tree('my shop.模型', 't', target := 'y', max_depth := 4); ROLLBACK;
        SELECT sum(hash(predict('模型', t), predict_histogram('模型', t), predict_node('模型', t))) FROM t;
        SELECT explain_prediction('模型', t) FROM t LIMIT 3;
        FROM evaluate('模型');
        SELECT version FROM import_model('copy', 'FROM export_model(''模型'')');
        CALL drop_model('模型'); DETACH "my shop";
        SELECT count(*) FROM predict('copy', 't') WHERE prediction = y;
        SELECT count(*) FROM predict('copy', 'FROM t LIMIT 0');"""
    settings = "SET arrow_lossless_conversion = true; SET arrow_output_version = '1.4';"
    assert_same_in_both_hosts(con, capsys, script, settings)


def test_a_cluster_trains_and_files_are_scored(people, home):
    distributed = pytest.importorskip("distributed")
    people.execute("COPY people TO 'people.parquet'")
    train(people, "people.parquet", algorithm="tree", target="buys")
    script = f"""
        CREATE VIEW people AS FROM 'people.parquet';
        SELECT version FROM train_tree('m', 'people.parquet', target := 'buys', distributed := true); {SCORES};
        SELECT rows FROM predict_files('m', 'people.parquet', 'here');\n.open shop.duckdb
        SELECT rows FROM predict_files('m', 'people.parquet', 'there', distributed := true);"""
    local = {"host": "127.0.0.1", "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, processes=False, protocol="tcp", **local
    ) as cluster:
        output = shell("shop.duckdb", "--cluster", cluster.scheduler_address, *PLAIN, input=script)
        assert cluster.scheduler.n_tasks > 0
    assert output.splitlines() == ["1", one(people, SCORES), "600", "600"]
    for folder in ("here", "there"):
        assert rows(people, f"FROM '{folder}/*.parquet'") == rows(people, "FROM predict('m', 'people')")
    assert not list(home.glob("*.wal"))


def test_errors_and_exit_codes(home):
    faults = f"""CREATE TABLE people AS {PEOPLE}; {TRAIN}
        SELECT predict('nope', p) FROM people p;
        SELECT predict('m', p, strict := true) FROM (SELECT * REPLACE ('West' AS region) FROM people) p;
        CREATE TABLE late AS SELECT 1;"""
    messages = shell("shop.duckdb", input=faults, status=1)
    assert "Error: sqlmine: there is no model 'nope'" in messages and "Traceback" not in messages
    assert any("Error: sqlmine: " in line and "'West'" in line for line in messages.splitlines())
    shell("shop.duckdb", input="FROM late; DROP TABLE late;\n.exit 7\n", status=7)
    assert [path.name for path in home.iterdir()] == ["shop.duckdb"]
    assert "-bogus" in shell("-bogus", status=1)
    assert "absent.sql" in shell("-init", "absent.sql", status=1)
    assert "--cluster needs a value" in shell("--cluster", status=1)


def test_arguments_and_input_are_the_programs_own():
    stock = [str(files("duckdb_cli") / "duckdb")]
    for arguments, input in [
        (["-version"], ""),
        (["-echo", "--separator", "-safe", *PLAIN], "SELECT 1, 2;\n.mode json\nSELECT 3 AS n;"),
        (["-csv", "-c", "SELECT sum(a) FROM read_csv('/dev/stdin')"], "a\n1\n2\n"),
    ]:
        assert shell(*arguments, input=input) == shell(*arguments, input=input, program=stock)


@pytest.mark.parametrize("route", ["pipe", "-c", "-cmd", "arguments", "-f", "-init", ".read"])
@pytest.mark.one_in(2)
def test_open_keeps_the_functions_and_leaves_unsigned_loading_off(home, route):
    lines = [STATE, ".open b.duckdb", STATE, "CREATE TABLE t AS SELECT 7;", ".open b.duckdb", "FROM t;"]
    lines += [".open", ".shell ls *.duckdb*", STATE]
    (home / "script.sql").write_text("\n".join(lines))
    arguments, input = {
        "pipe": ([], "\n".join([*lines, STATE])),
        "-c": ([word for line in [*lines, STATE] for word in ("-c", line)], ""),
        "-cmd": ([word for line in lines for word in ("-cmd", line)], STATE),
        "arguments": ([*lines, STATE], ""),
        "-f": (["-f", "script.sql", "-c", STATE], ""),
        "-init": (["-init", "start.sql"], STATE),
        ".read": ([], f".read script.sql\n{STATE}"),
    }[route]
    (home / "start.sql").write_text("\n".join([".mode list", ".headers off", *lines]))
    assert sorted(shell("a.duckdb", *PLAIN, *arguments, input=input).split()) == sorted(
        ["a|false|true", "b|false|true", "7", "a.duckdb", "b.duckdb", "memory|false|true", "memory|false|true"]
    )


def test_the_users_start_up_file_and_choices_hold(home):
    (home / ".duckdbrc").write_text(f".mode list\n.headers off\n{STATE}\nSET lock_configuration = true;")
    assert shell("-c", "SELECT 1").split() == ["memory|false|true", "1"]
    assert shell("-no-init", "-unsigned", *PLAIN, "-c", ".open", "-c", STATE).split() == ["memory|true|true"]


def test_safe_mode_trains_and_keeps_files_out_of_reach(home):
    (home / "secret.csv").write_text("x,y\n1,2\n")
    script = f"CREATE TABLE people AS {PEOPLE}; {TRAIN}\nCALL train_nn('n', 'secret.csv', target := 'y');\n.shell ls"
    messages = shell("-safe", "shop.duckdb", input=script, status=1)
    assert "Permission Error" in messages and "safe mode" in messages
    with duckdb.connect("shop.duckdb") as con:
        assert rows(con, "SELECT name FROM mining.models") == [("m",)]


def test_a_session_at_a_terminal(home):
    with sqlmine.connect("shop.duckdb") as con:
        con.execute(f"CREATE TABLE people AS {PEOPLE}")
    arguments = [*SHELL[1:], "-dark-mode", "shop.duckdb"]
    terminal = os.environ | {"TERM": "xterm"}
    with pexpect.spawn(SHELL[0], arguments, env=terminal, timeout=20, encoding="utf-8", dimensions=(40, 200)) as child:

        def enter(line, *answers):
            child.expect(r" D (\x1b\[\d*[mK])*(\r\x1b\[\d+C)?$")
            child.send(line + "\r")
            for answer in answers:
                child.expect_exact(answer)

        def interrupt_training():
            enter(ENDLESS, "Training m")
            child.sendintr()

        enter(".pager off", "\n")
        enter(".mode list", "\n")
        interrupt_training()
        enter("SELECT count(*) || ' models' FROM mining.models;", "0 models")
        enter(TRAIN, "m|1|nn|classification")
        enter(".tables people", "income")
        enter(".open other.duckdb", "\n")
        enter(STATE, "other|false|true")
        assert not (home / "shop.duckdb.wal").exists()
        duckdb.connect("shop.duckdb").close()  # its lock is free
        enter(".open --readonly shop.duckdb", "\n")
        enter("SELECT count(predict('m', p)) || ' scored' FROM people p;", "600 scored")
        enter(TRAIN, "is read-only")
        enter(".open shop.duckdb", "\n")
        interrupt_training()
        enter(".exit 3")  # at once, while the job is still on its thread
        child.expect(pexpect.EOF)
    assert (child.exitstatus, child.signalstatus) == (3, None)
    assert not list(home.glob("*.wal"))


def test_the_loaders_two_lines_work_in_a_plain_duckdb_whatever_is_on_the_path(home, capsys, monkeypatch):
    assert main(["loader"]) == 0
    load, macros = capsys.readouterr().out.splitlines()
    for name in ("PATH", "PYTHONPATH", "LANG", "LC_ALL", "LC_CTYPE"):
        monkeypatch.delenv(name, raising=False)
    (home / "duckdb.py").write_text("raise SystemExit('the Python client was imported')")
    monkeypatch.setenv("PYTHONPATH", str(home))
    program = [str(files("duckdb_cli") / "duckdb"), "-unsigned", *PLAIN, "shop.duckdb"]
    script = f"{load}\n{macros}\nCREATE TABLE people AS {PEOPLE}; {TRAIN}\n{load}\n{macros}\nFROM evaluate('m');"
    assert "log_loss|" in shell(input=script, program=program)
    shell(input=f"{load}\nDROP TABLE people;", program=program)  # the first line alone
    assert not list(home.glob("*.wal"))


def test_the_loader_is_built_once_in_a_private_folder(home, capsys, monkeypatch):
    monkeypatch.delenv("XDG_CACHE_HOME")
    assert main(["loader"]) == 0
    monkeypatch.setenv("CC", "absent")
    assert main(["loader"]) == 0
    cache = home / ".cache" / "sqlmine"
    assert str(cache) in capsys.readouterr().out
    assert not any(path.stat().st_mode & 0o077 for path in (cache, *cache.rglob("*")))
    cache.chmod(0o777)
    assert main(["loader"]) == 1
    assert "other users can change" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("missing", "advice"),
    [
        ("compiler", "gcc"),
        ("working compiler", "libc6-dev"),
        ("libpython", "--enable-shared"),
        ("path", "UTF-8"),
        ("cli", '".[shell]"'),
    ],
)
def test_what_is_missing_is_named(home, capsys, monkeypatch, missing, advice):
    monkeypatch.delenv("XDG_CACHE_HOME")
    monkeypatch.delenv("CC", raising=False)
    if missing == "compiler":
        monkeypatch.setenv("PATH", str(home))
    elif missing == "working compiler":
        monkeypatch.setenv("CC", "false")
    elif missing == "libpython":
        monkeypatch.setitem(sysconfig.get_config_vars(), "LDVERSION", "0.0")
    elif missing == "path":
        monkeypatch.setattr(sys, "executable", os.fsdecode(b"/caf\xe9/bin/python"))
    else:
        monkeypatch.setitem(sys.modules, "duckdb_cli", None)
    monkeypatch.setattr(os, "execve", lambda *_: pytest.fail("the shell started"))
    assert main(["shell"]) == 1
    message = capsys.readouterr().err
    assert advice in message and "sqlmine run" in message
