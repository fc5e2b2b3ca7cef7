"""Prints a fixture of today's storage format: python tests/formats/record.py > tests/formats/<version>_<what>.sql

Arguments name the algorithms to record, or `weighted` for a model with weights and tied numbers; by default all.
A fixture is never changed once it is released.
"""

import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import duckdb
from support import PEOPLE, column, one, rows
from test_contract import cases

import sqlmine
from sqlmine.sql import literal

SMALL = {"hidden": [3], "epochs": 5, "trees": 2, "max_depth": 2, "k": 3, "min_support": 0.2}


def dump(con, table, where="true"):
    texts = rows(con, f"SELECT COLUMNS(*)::VARCHAR FROM {table} WHERE {where}")
    values = ["(" + ", ".join("NULL" if text is None else literal(text) for text in row) + ")" for row in texts]
    return f"INSERT INTO {table} VALUES\n" + ",\n".join(values) + ";" if values else ""


with sqlmine.connect() as con:
    expected = []
    for case in cases():
        if case.algorithm.name in (sys.argv[1:] or [case.algorithm.name]):
            case.prepare(con.execute("DROP TABLE IF EXISTS people; DROP TABLE IF EXISTS source"))
            declared = {option.name for option in case.algorithm.options}
            options = {name: value for name, value in SMALL.items() if name in declared}
            for given in (options, {}):  # some methods do not take them all
                try:
                    case.train(con, "FROM source LIMIT 24", str(case), **given)
                    break
                except duckdb.Error:
                    assert given
            queries = case.queries("(FROM people LIMIT 4)")
            expected += [(str(case), query, json.dumps(rows(con, query, str(case)))) for query in queries]
    if not sys.argv[1:]:
        con.execute(
            "CALL train_tree('grouped', 'people', target := 'buys', max_depth := 1, per := 'band', holdout := 0.02)"
        )
        for query in ("SELECT predict_histogram($1, p) FROM people p LIMIT 4", "FROM evaluate($1)"):
            expected.append(("grouped", query, json.dumps(rows(con, query, "grouped"))))
    if "weighted" in (sys.argv[1:] or ["weighted"]):
        con.execute(f"CREATE OR REPLACE TABLE people AS {PEOPLE}")
        source = "SELECT age, income, spend, age + id % 2 AS twin, 1 + id % 4 AS n FROM people LIMIT 60"
        con.execute(
            f"CALL train_linear('weighted', {literal(source)}, target := 'spend', weight := 'n', holdout := 0.4)"
        )
        bounds = "SELECT predict_interval($1, p, level := 0.6) FROM (SELECT *, age AS twin FROM people) p LIMIT 4"
        for query in ("FROM evaluate($1)", "FROM feature_importance($1)", bounds):
            expected.append(("weighted", query, json.dumps(rows(con, query, "weighted"))))
    print("CREATE SCHEMA mining;")
    for table in column(con, "SELECT table_name FROM duckdb_tables() WHERE schema_name = 'mining' ORDER BY 1"):
        print(one(con, "SELECT sql FROM duckdb_tables() WHERE schema_name = 'mining' AND table_name = ?", table))
        print(dump(con, f"mining.{table}"))
    print(one(con, "SELECT sql FROM duckdb_tables() WHERE table_name = 'people'"))
    print(dump(con, "people", "id <= 4"))
    con.execute("CREATE TABLE expected (model VARCHAR, query VARCHAR, result VARCHAR)")
    con.executemany("INSERT INTO expected VALUES (?, ?, ?)", expected)
    print(one(con, "SELECT sql FROM duckdb_tables() WHERE table_name = 'expected'"))
    print(dump(con, "expected"))
