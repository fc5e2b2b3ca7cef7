"""Kills, threads and leaks. `pytest --soak` runs these at full size, and with -s prints their figures."""

import gc
import itertools
import json
import os
import random
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import Future

import duckdb
import pyarrow as pa
import pytest
from support import ROOT, column, one, rows, train

import sqlmine

psutil = pytest.importorskip("psutil")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="the killed processes are forks")
def test_a_killed_process_leaves_each_model_whole_or_absent(tmp_path, soak):
    kills, models = (200, []) if soak else (3, ["tree"])
    command = [sys.executable, ROOT / "tests" / "kills_support.py", str(kills), *models]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300 + 30 * kills)
    assert done.returncode == 0, done.stderr
    tally = json.loads(done.stdout)
    print(f"\nKills, by call and stage: {tally}")
    assert sum(tally.values()) == kills
    if soak:
        calls = ("train", "retrain", "import_model", "drop_model", "drop_version")
        assert {f"{call} write" for call in calls} | {"checkpoint checkpoint"} <= set(tally)
        assert sum(kills for where, kills in tally.items() if where.endswith("commit")) >= 20


# A version answers with the number that it was trained on, by any route.
TRAINING = """
    SELECT version FROM train_linear('{0}', 'SELECT i % 7 AS x, x + {1} AS y FROM range(50) t(i)', target := 'y')"""
SCORING = """
    SELECT DISTINCT round(unnest([prediction - x, predict('{0}', t) - x, predict_linear('Shop.{0}', t) - x,
                                  (SELECT estimate FROM coefficients('{0}') WHERE term = '(intercept)')]))
    FROM predict('{0}', 'points') t"""
PUBLISHED = "SELECT DISTINCT round(mining.predict_m(t) - x) FROM points t"
GONE = ("has no version", "dropped a moment ago", "there is no model 'n'", "there is no model 'Shop.n'")


def test_eight_threads_train_import_score_and_drop(tmp_path, soak):
    """The model m loses single versions but never its first, so no number may come again. n is dropped whole."""
    con, file = sqlmine.connect(tmp_path / "shop.duckdb"), str(tmp_path / "m.parquet")
    con.execute(f"CREATE TABLE points AS SELECT i % 7 AS x FROM range({130_000 if soak else 5000}) t(i)")
    con.execute(f"{TRAINING.format('m', 0)}; CALL publish_model('m'); COPY (FROM export_model('m')) TO '{file}'")
    marks, added, dropped, lives, seen, tally = itertools.count(1), {"m": [(1, 0)], "n": []}, [], [], [], []

    def act(cursor, kind, name, chance):
        version, mark = chance.choice(added["m"][-3:])
        if kind == "train":
            added[name].append((one(cursor, TRAINING.format(name, mark := next(marks))), mark))
        elif kind == "import":
            added[name].append((one(cursor, "SELECT version FROM import_model(?, ?)", name, file), 0))
        elif kind == "score":  # a statement that mixed versions would give two rows
            seen.append((name, one(cursor, SCORING.format(name))))
        elif kind == "score the macro":
            seen.append((name, one(cursor, PUBLISHED)))
        elif kind == "score a version":
            assert one(cursor, f"SELECT round(predict('m@{version}', {{x: 0}}))") == mark
        elif kind == "activate":
            rows(cursor, f"CALL use_version('m', {version})")
        elif name == "n":
            lives.append(column(cursor, "SELECT version FROM drop_model('n')"))
        elif version > 1:
            dropped.extend(column(cursor, f"SELECT version FROM drop_model('m@{version}')"))

    acts = [(kind, name) for name in "mn" for kind in ("train", "score", "import", "score", "drop")]
    acts += [(kind, "m") for kind in ("score a version", "activate", "score the macro")]

    def work(seed, ended):
        chance = random.Random(seed)
        try:
            with sqlmine.register(con.cursor()) as cursor:
                for turn in itertools.count():
                    if turn >= 3 and time.monotonic() > end:
                        return ended.set_result(None)
                    kind, name = chance.choice(acts) if turn >= 3 else acts[(3 * seed + turn) % len(acts)]
                    try:
                        act(cursor, kind, name, chance)
                        tally.append(f"{kind} {name}")
                    except duckdb.InvalidInputException as error:
                        assert any(words in str(error) for words in GONE), error
                        tally.append("too late")
        except BaseException as error:
            ended.set_exception(error)

    end, endings = time.monotonic() + 60 * soak, [Future() for _ in range(8)]
    for arguments in enumerate(endings):
        threading.Thread(target=work, args=arguments, daemon=True).start()  # a pool would wait for a thread that hangs
    for ended in endings:
        ended.result(timeout=300)
    print(f"\n{len(tally)} statements of eight threads: {dict(sorted(Counter(tally).items()))}")
    kept = {name: column(con, "SELECT version FROM mining.models WHERE name = ?", name) for name in added}
    for name, histories in {"m": [kept["m"] + dropped], "n": [*lives, kept["n"]]}.items():
        assert all(sorted(versions) == list(range(1, len(versions) + 1)) for versions in histories)
        assert sorted(itertools.chain(*histories)) == sorted(version for version, _ in added[name])
    assert set(seen) <= {(name, mark) for name in added for _, mark in added[name]}
    assert column(con, "SELECT name FROM mining.models WHERE active ORDER BY 1") == [n for n in kept if kept[n]]
    assert rows(con, "SELECT model_id FROM mining.heads ORDER BY 1") == rows(
        con, "SELECT model_id FROM mining.models ORDER BY 1"
    )
    assert one(con, PUBLISHED) == one(con, SCORING.format("m"))
    con.close()


def holdings(con):
    """What the process holds, once the threads of finished jobs have ended."""
    rows(con, "FROM mining_functions() LIMIT 0")  # frees the last statement's rows
    in_arrow = pa.total_allocated_bytes()  # rows must go without the collector, which knows nothing of their size
    gc.collect()
    for thread in threading.enumerate():
        if thread.name.startswith("sqlmine"):
            thread.join(10)
    process = psutil.Process()
    return {
        "threads": threading.active_count(),
        "handles": process.num_handles() if os.name == "nt" else process.num_fds(),
        "Python's blocks": sys.getallocatedblocks(),
        "Arrow's kB": in_arrow >> 10,
        "resident MB": process.memory_info().rss >> 20,
    }


def assert_flat(con, one_round, rounds, warming):
    for turn in range(warming):
        one_round(turn)
    gc.collect()
    before = holdings(con)
    for turn in range(rounds):
        one_round(turn)
    after = holdings(con)
    print(f"\nBefore and after {rounds} rounds: { {name: (before[name], after[name]) for name in before} }")
    slack = {"threads": 0, "handles": 1, "Python's blocks": 2000, "Arrow's kB": 64, "resident MB": 64}  # one is a WAL
    assert all(after[name] <= before[name] + slack[name] for name in before), (before, after)


SALES = "SELECT i, i % 50 AS x, 'c' || hash(i) % 9 AS c, {} AS y FROM range({}) t(i)"
FAMILIES = [
    ("tree", {"target": "y", "prune": 0}, "SELECT predict('m', {x: 1, c: 'c1'})"),
    ("linear", {"target": "y", "per": "c"}, "FROM evaluate('m')"),
    ("apriori", {"basket": "y", "item": "c"}, "SELECT recommend('m', ['c1'])"),
    ("trend", {"time": "i", "value": "y"}, "FROM forecast('m', 2)"),
]


@pytest.mark.parametrize("on_disk", [False, pytest.param(True, marks=pytest.mark.soak)], ids=["in memory", "on disk"])
def test_training_and_dropping_leaves_memory_flat(tmp_path, soak, on_disk):
    def one_round(turn):
        algorithm, options, use = FAMILIES[turn % len(FAMILIES) if soak else 0]
        train(con, SALES.format("hash(i, 1) % 500", 2000), algorithm=algorithm, **options)
        rows(con, use)
        rows(con, "CALL drop_model('m')")

    with sqlmine.connect(tmp_path / "shop.duckdb" if on_disk else ":memory:") as con:
        assert_flat(con, one_round, *((1000, 40) if soak else (4, 2)))


@pytest.mark.parametrize("on_disk", [False, True], ids=["in memory", "on disk"])
def test_the_rows_of_dropped_models_are_freed(tmp_path, monkeypatch, on_disk):
    monkeypatch.setattr("sqlmine.catalog.reclaiming.WORTH_A_CHECKPOINT", 1)
    with sqlmine.connect(tmp_path / "shop.duckdb" if on_disk else ":memory:") as con:
        for _ in range(2):
            train(con, SALES.format("hash(i, 1) % 500", 500), algorithm="tree", target="y", prune=0)
            stored = one(con, "SELECT estimated_size FROM duckdb_tables() WHERE table_name = 'tree_nodes'")
            assert stored == one(con, "SELECT count(*) FROM mining.tree_nodes") > 0
            rows(con, "CALL drop_model('m')")


def test_sources_that_fail_half_way_leave_memory_flat(tmp_path, soak):
    def one_round(turn):
        algorithm, options, _ = FAMILIES[turn % len(FAMILIES)]
        source = SALES.format("if(i < 200000, hash(i, 1) % 500, error('half-way'))", 400_000)
        with pytest.raises(duckdb.Error, match="half-way"):
            if turn % 5:
                train(con, source, algorithm=algorithm, **options)
            else:
                rows(con, "CALL create_structure('base', ?)", source)

    with sqlmine.connect(config={"temp_directory": str(tmp_path)}) as con:
        assert_flat(con, one_round, *((1000, 40) if soak else (5, 5)))
