"""Kills processes that change one database's models, and checks what each next one finds.

    python kills_support.py KILLS [MODEL...]

It runs in the current folder, and prints how many kills fell into each stage of each kind of call. The processes are
forks of this one, which has loaded all that they need.
"""

import json
import os
import random
import signal
import sys
import time
import traceback
from collections import Counter
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path

from support import PEOPLE, one, rows

import sqlmine
from sqlmine.catalog.catalog import Catalog
from sqlmine.catalog.schema import MODEL_TABLES, MODELS, PUBLICATIONS
from sqlmine.hosts.python import PythonCursor

SCORES = "SELECT list(predict('{0}', p) ORDER BY id) FROM people p"
# Each model's algorithm and options, and the statement that shows its answers.
RECIPES = {
    "tree": ("tree", "target := 'spend'", SCORES),
    "grouped": ("linear", "target := 'spend', per := 'band'", SCORES),
    "network": ("nn", "target := 'spend', epochs := 1", SCORES),
    "rules": ("apriori", "basket := 'age', item := 'region'", "SELECT list(r) FROM itemsets('{0}') r"),
    "series": ("trend", "time := 'id', value := 'spend'", "SELECT list(forecast) FROM forecast('{0}', 3)"),
}
SOURCES = ["people", "FROM people WHERE id <= 40", "base"]
STRUCTURE = "create_structure('{0}', 'people', key := 'id', replace := true)"
OWNED = [table.name for table in MODEL_TABLES if table not in (MODELS, PUBLICATIONS)]
ROWS = " UNION ALL ".join(
    f"SELECT model_id, hash(struct_pack(*COLUMNS(* EXCLUDE model_id))) FROM mining.{t}" for t in OWNED
)
DIGESTS = f"SELECT model_id::VARCHAR, sum(digest) FROM ({ROWS}) t(model_id, digest) GROUP BY ALL"
VERSIONS = "SELECT model_id::VARCHAR, name, version, active FROM mining.models ORDER BY name, version"
STAGES = ["work", "write", "write", "commit", "commit", "checkpoint"]


def training(name, source):
    algorithm, options, _ = RECIPES[name]
    return f"train_{algorithm}('{name}', '{source}', {options})"


def sources_of(name):
    return SOURCES if RECIPES[name][2] == SCORES else SOURCES[:2]


def prepare():
    """Writes the files to import. Returns the answers of each model that can come about, by its stored rows."""
    with sqlmine.connect("shop.duckdb") as con:
        con.execute(f"CREATE TABLE people AS {PEOPLE}; CALL {STRUCTURE.format('base')}")
        for name in RECIPES:
            for source in sources_of(name):
                rows(con, f"CALL {training(name, source)}; CALL retrain('{name}', 'people')")
            con.execute(f"COPY (FROM export_model('{name}')) TO '{name}.parquet'")
            rows(con, f"CALL import_model('{name}', '{name}.parquet')")
        con.execute("CALL publish_model('tree'); EXPORT DATABASE 'dump' (FORMAT parquet)")
        digests = dict(rows(con, DIGESTS))
        answers = {digests[key]: answer(con, name, number) for key, name, number, _ in rows(con, VERSIONS)}
        return answers, digests


def answer(con, name, number):
    return one(con, RECIPES[name][2].format(f"{name}@{number}"))


def state(con):
    """Each model's versions, with the active one first."""
    found = {name: [] for name in RECIPES}
    for _, name, number, active in rows(con, VERSIONS):
        found[name].insert(0 if active else len(found[name]), number)
    return found


def verify(con, answers, last):
    """`last` is the call that was killed, with the state before it."""
    versions, digests, now = rows(con, VERSIONS), dict(rows(con, DIGESTS)), state(con)
    assert sorted(digests) == sorted(key for key, *_ in versions), "rows without a version, or the reverse"
    assert set(digests.values()) <= set(answers), "a version with other rows than it should have"
    assert sorted(name for _, name, _, active in versions if active) == sorted(name for name in now if now[name])
    for name, numbers in now.items():
        before = last["before"][name]
        assert len(set(numbers)) == len(numbers)
        if numbers != before:
            assert name == last["name"] and is_result(last["kind"], before, numbers), (last, now)
    published = dict(rows(con, "SELECT name, model_id::VARCHAR FROM mining.publications"))
    macros = rows(con, "SELECT function_name FROM duckdb_functions() WHERE schema_name = 'mining' ORDER BY 1")
    assert macros == [("predict_tree",), ("score_tree",)] * len(published)
    for key, name, number, active in versions:
        if active and name in (last["name"], "tree"):
            assert answer(con, name, number) == answers[digests[key]]
        if active and name in published:
            assert published[name] == key
            assert one(con, "SELECT list(mining.predict_tree(p) ORDER BY id) FROM people p") == answers[digests[key]]
    assert rows(con, "SELECT structure, count(*) FROM mining.structure_columns GROUP BY 1 ORDER BY 1") == rows(
        con, "SELECT structure, columns FROM mining.structures ORDER BY 1"
    )
    return now


def is_result(kind, before, after):
    if kind in ("train", "retrain", "import_model"):
        return sorted(after[1:]) == sorted(before) and after[0] > max(before, default=0)
    if kind == "use_version":
        return sorted(after) == sorted(before) and after[0] == before[-1]
    return sorted(after) == {"drop_model": [], "drop_version": sorted(before[1:])}.get(kind)


def verify_copy(con, exported):
    if Path("copy.duckdb").exists():
        con.execute("ATTACH 'copy.duckdb' AS copy; USE copy")
        if one(con, "SELECT count(*) FROM duckdb_tables() WHERE database_name = 'copy'"):
            assert dict(rows(con, DIGESTS)) == exported and one(con, "SELECT count(*) FROM people") == 600
        con.execute("USE shop; DETACH copy")
        os.remove("copy.duckdb")


def choose(chance, now):
    """A kind of call that can succeed, its model and its SQL."""
    name = chance.choice([*RECIPES, "tree"])
    calls = {
        "train": training(name, chance.choice(sources_of(name))),
        "import_model": f"import_model('{name}', '{name}.parquet')",
    }
    if now[name]:
        calls["retrain"] = f"retrain('{name}', 'people')"
        calls["drop_model"] = f"drop_model('{name}')"
        calls["drop_version"] = f"drop_model('{name}@{now[name][0]}')"
    if chance.random() < 0.3:
        calls = {"structure": STRUCTURE.format("spare")}
        calls |= {"use_version": f"use_version('{name}', {now[name][-1]})"} if now[name] else {}
        calls |= {"publish": "publish_model('tree')"} if now["tree"] else {}
        calls |= {} if Path("copy.duckdb").exists() else {"import_database": "import_database('dump')"}
    kind = chance.choice(sorted(calls))
    return kind, name, calls[kind]


def announcing(say):
    """Makes the catalog say when a write and its commit begin and end."""
    writing, run = Catalog.writing, PythonCursor.run

    @contextmanager
    def announced_writing(self, database):
        say("write")
        with writing(self, database) as transaction:
            yield transaction
        say("return")

    def announced_run(self, sql, *parameters):
        if sql == "COMMIT":
            say("commit")
        return run(self, sql, *parameters)

    Catalog.writing, PythonCursor.run = announced_writing, announced_run


def live(seed, answers, exported, last, pipe):
    """Checks what the last process left, and then changes the models until it is killed."""

    def say(stage, **facts):
        os.write(pipe, json.dumps({"stage": stage, "at": time.monotonic(), **facts}).encode() + b"\n")

    chance, con = random.Random(seed), sqlmine.connect("shop.duckdb")
    now = verify(con, answers, last or {"before": state(con), "name": None})
    verify_copy(con, exported)
    con.execute(f"SET checkpoint_threshold = '{chance.choice(['1KB', '16MB'])}'")  # so that some commits checkpoint
    announcing(say)
    while True:
        kind, name, call = choose(chance, now)
        say("work", call={"kind": kind, "name": name, "before": now})
        if kind == "import_database":
            con.execute(f"ATTACH 'copy.duckdb' AS copy; USE copy; CALL {call}; USE shop; DETACH copy")
        else:
            rows(con, f"CALL {call}")
        now = state(con)
        if chance.random() < 0.5:
            say("checkpoint", call={"kind": "checkpoint", "name": None, "before": now})
            con.execute("CHECKPOINT")


def kill_one(chance, child, lasted):
    """Kills a fork at a random moment of a stage, by how long that `lasted` before. Returns its last stage and call."""
    reading, writing = os.pipe()
    if not (process := os.fork()):
        try:
            child(writing)
        except BaseException:
            traceback.print_exc()
        os._exit(1)
    os.close(writing)
    wanted, passing, latest, call = chance.choice(STAGES), count(chance.randrange(2), -1), None, None
    with open(reading) as pipe:
        for event in map(json.loads, pipe):
            if latest:
                lasted[latest["stage"], call["kind"]] = event["at"] - latest["at"]
            latest, call = event, event.get("call", call)
            if event["stage"] == wanted and next(passing) == 0:
                moment = event["at"] + chance.random() * lasted.get((wanted, call["kind"]), 0.005)
                time.sleep(max(0, moment - time.monotonic()))
                os.kill(process, signal.SIGKILL)
    assert os.waitstatus_to_exitcode(os.waitpid(process, 0)[1]) == -signal.SIGKILL, call
    return latest["stage"], call


def main(kills):
    answers, exported = prepare()
    chance, lasted, last, tally = random.Random(0), {}, None, Counter()
    for seed in range(kills):
        stage, last = kill_one(chance, partial(live, seed, answers, exported, last), lasted)
        tally[f"{last['kind']} {stage}"] += 1
    with sqlmine.connect("shop.duckdb") as con:
        verify(con, answers, last)
        verify_copy(con, exported)
    print(json.dumps(dict(sorted(tally.items()))))


if __name__ == "__main__":
    RECIPES = {name: RECIPES[name] for name in sys.argv[2:] or RECIPES}
    main(int(sys.argv[1]))
