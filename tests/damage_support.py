"""Damages stored models at random, and asks every function about them.

The suite takes a few edits. For many, each batch in a child process with a memory cap:
python tests/damage_support.py EDITS [SEED]
"""

import faulthandler
import random
import re
import resource
import subprocess
import sys
import warnings
from importlib.util import find_spec
from itertools import islice
from typing import NamedTuple

import duckdb
import pyarrow as pa
from support import PEOPLE, ROOT, column, rows

import sqlmine
from sqlmine.catalog.cache import ModelCache
from sqlmine.catalog.names import pick
from sqlmine.catalog.schema import ALL_TABLES, EVIDENCE, FORMAT_VERSION, sql_type
from sqlmine.errors import SqlmineError
from sqlmine.export.forms import FORMS
from sqlmine.hosts.python import session_of
from sqlmine.model.members import stored_tables
from sqlmine.sql import literal, quoted

SOURCE = f"""
    SELECT *, DATE '2000-01-01' + ((id - 1) // 3)::INTEGER AS day, region AS thing, [region, band] AS things,
           [age, id % 7, id % 3, 1] AS four, range(1 + id % 5) AS steps, id % 3 AS kind
    FROM ({PEOPLE}) WHERE id <= 90"""
# What the fixtures lack: holdouts, structures, groups, lists, dates, regressors, and more than two classes.
TRAINED = """
    CALL create_structure('base', 'source', key := 'id', holdout := 0.3, discretize := {age: 3});
    CALL train_naive_bayes('structured', 'base', target := 'kind', features := ['age', 'buys', 'day']);
    CALL train_linear('margins', 'source', target := 'spend', features := ['four', 'income', 'region'],
                      holdout := 0.4, weight := 'id');
    CALL train_logistic('members', 'source', target := 'buys', features := 'age', per := 'kind', holdout := 0.3);
    CALL train_kmeans('dated', 'source', features := ['day', 'buys', 'four', 'region'], k := 3, holdout := 0.3);
    CALL train_rnn('sequences', 'source', target := 'band', features := ['age', 'steps'], epochs := 1, hidden := 2);
    CALL train_cnn('images', 'source', target := 'band', features := 'four', shape := [2, 2], epochs := 1,
                   filters := 2, hidden := 2);
    CALL train_apriori('lists', 'source', item := 'things', per := 'buys');
    CALL train_arima('regressors', 'source', time := 'id', value := 'spend', pdq := [1, 0, 1], regressors := 'age',
                     holdout := 5)"""

_OF_ALL = [
    "FROM model_content($1)",
    "FROM model_cases($1, 'some', 1)",
    "FROM evaluate($1)",
    "FROM evaluate($1, source := 'some')",
    "FROM training_log($1)",
    "FROM compare_models([$1])",
    "FROM coefficients($1)",
    "SELECT count(*) FROM export_model($1)",
]
_OF_ROWS = [
    "SELECT explain_prediction($1, t), predict($1, t) FROM some t",
    "SELECT transform($1, t) FROM some t",
    "SELECT predict_node($1, t) FROM some t",
    "FROM predict($1, 'some')",
    "FROM check_data($1, 'some')",
    "FROM feature_importance($1)",
]
_OF_CLASSES = ["SELECT predict_histogram($1, t) FROM some t", "FROM discrimination($1)"]
_SCORE, _LABELLED = "SELECT outlier_score($1, t) FROM some t", "FROM evaluate($1, label := 'kind')"
_OF_TASK = {
    "classification": [*_OF_CLASSES, "FROM confusion_matrix($1)", "FROM roc_curve($1)", "FROM lift_chart($1)"],
    "regression": ["SELECT predict_interval($1, t) FROM some t"],
    "clustering": [*_OF_CLASSES, _SCORE, _LABELLED, "FROM cluster_profiles($1)"],
    "outliers": [_SCORE, _LABELLED],
    "reduction": [],
    "association": ["FROM itemsets($1)", "FROM rules($1)", "SELECT recommend($1, things) FROM some"],
    "forecasting": [
        *("FROM series_summary($1)", "FROM series_anomalies($1)"),
        *("FROM forecast($1, 3)", "FROM forecast($1, 1, source := 'source')"),
    ],
}
_EXPORTS = [
    "FROM model_sql($1, 'some')",
    "FROM model_sql($1, 'some', dialect := 'postgres')",
    "FROM publish_model($1); FROM unpublish_model($1)",
]
_REFITTING = ["FROM retrain($1, activate := false)", "FROM backtest($1, 'source', 1, folds := 1)"]
_RECIPES = ("models", "features", "categories", "heads", "classes", "series_layouts", "baskets", "group_columns")
_GRAFTS = (("heads", "classes"), ("features", "categories", "profiles"), ("group_columns", "groups"))

_INTEGERS = ["NULL", "-1", "-7", "0", "{0} + 1", "{0} - 1", "2147483647"]
_NUMBERS = ["NULL", "'nan'", "'inf'", "'-inf'", "0", "-{0}", "0.5", "1e-38", "3e38", "-3e38"]
_VALUES = {
    pa.bool_(): ["NULL", "NOT {0}"],
    pa.int32(): _INTEGERS,
    pa.int64(): [*_INTEGERS, "9223372036854775807", "-9223372036854775807"],
    pa.float32(): _NUMBERS,
    pa.float64(): [*_NUMBERS, "1e308", "-1e308", "1e-320"],
    pa.string(): ["NULL", "''", "'x'", """'''"; {{}} %s --'""", "chr(0)"],
    pa.timestamp("us", "UTC"): ["NULL", "'infinity'"],
    pa.map_(pa.string(), pa.float64()): ["NULL", "MAP {{}}", "MAP {{'x': NULL}}", "MAP {{'rmse': 'nan'}}"],
}
_OPTIONS = ["[]", "null", "{", '{"seed": -1}', '{"filter": 7}', '{"hidden": [1e30]}', '{"per": [[]]}', "[" * 9999]


class Edit(NamedTuple):
    model: str
    tables: tuple[str, ...]
    sql: str


class Museum:
    """A database with a model of each form, task and method, and an intact copy of every table."""

    def __init__(self):
        self.con = con = sqlmine.connect()
        con.execute(f"CREATE TABLE source AS {SOURCE}; CREATE VIEW people AS FROM source; {TRAINED}").fetchall()
        con.execute("""CREATE TABLE "some" AS FROM source LIMIT 6;
                       UPDATE "some" SET age = NULL, region = 'Mars', steps = range(300) WHERE id = 2""")
        for fixture in sorted((ROOT / "tests" / "formats").glob("*.sql")):
            con.execute(f"ATTACH ':memory:' AS old; USE old; {fixture.read_text('utf-8')}; USE memory")
            con.execute(f"UPDATE old.mining.models SET name = '{fixture.stem} ' || name")
            for table in column(con, "SELECT table_name FROM duckdb_tables() WHERE database_name = 'old'"):
                if table not in ("people", "expected"):
                    con.execute(f"INSERT INTO mining.{table} BY NAME FROM old.mining.{table}")
            con.execute("DETACH old")
        self.ids = dict(rows(con, "SELECT name, model_id::VARCHAR FROM mining.models ORDER BY 1"))
        kinds = rows(con, "SELECT name, algorithm, form, members, task FROM mining.models")
        self._kinds = {name: kind for name, *kind in kinds}
        self.tables, self.owners = {table.name: table for table in ALL_TABLES}, {}
        con.execute("CREATE SCHEMA intact")
        for table in ALL_TABLES:
            con.execute(f"CREATE TABLE intact.{table.name} AS FROM mining.{table.name}")
            owned = f"model_id IN (SELECT model_id FROM mining.{table.name})" if table.of_models else "source = 'base'"
            if owners := column(con, f"SELECT name FROM mining.models WHERE {owned} ORDER BY 1"):
                self.owners[table.name] = owners

    def edits(self, seed):
        """Without end. The tables that all models share, and that must agree with every form, get half."""
        choose = random.Random(seed)
        widths = [len(self.tables[name].columns) for name in self.owners]
        while True:
            name = choose.choice(_RECIPES) if choose.random() < 0.35 else choose.choices([*self.owners], widths)[0]
            owners = self.owners[name]
            special = [owner for owner in owners if " " not in owner]
            yield self._edit(choose, choose.choice(choose.choice([owners, special or owners])), self.tables[name])

    def _edit(self, choose, model, table):
        target, lot = f"mining.{table.name}", choose.random()
        own = f"model_id = '{self.ids[model]}'" if table.of_models else "true"
        places = column(self.con, f"SELECT rowid FROM {target} WHERE {own} ORDER BY 1")
        one, other = choose.choice(places), choose.choice(places)
        name, kind = choose.choice([*table.columns.items(), *[("model_id", None)] * table.of_models])
        cell, key = quoted(name), quoted(next(iter(table.columns)))
        if lot < 0.06 and (graft := next((each for each in _GRAFTS if table.name in each), None)):
            donor = self.ids[choose.choice(self.owners[table.name])]
            taken = f"SELECT * REPLACE ('{self.ids[model]}' AS model_id) FROM intact.{{0}} WHERE model_id = '{donor}'"
            sql = f"DELETE FROM mining.{{0}} WHERE {own}; INSERT INTO mining.{{0}} {taken}"
            return Edit(model, graft, "; ".join(map(sql.format, graft)))
        if lot < 0.2 or kind is None:
            sql = choose.choice(
                [
                    f"DELETE FROM {target} WHERE rowid = {one}",
                    f"DELETE FROM {target} WHERE {own}",
                    f"INSERT INTO {target} FROM {target} WHERE rowid = {one}",
                    f"""UPDATE {target} t SET {key} = (SELECT {key} FROM {target} WHERE rowid + t.rowid = {one + other})
                        WHERE rowid IN ({one}, {other})""",
                    f"UPDATE {target} SET {cell} = NULL WHERE {own}",
                    f"ALTER TABLE {target} DROP {cell}",
                    f"ALTER TABLE {target} ALTER {cell} TYPE VARCHAR",
                    f"ALTER TABLE {target} ALTER {cell} TYPE VARCHAR USING 'x'",
                    f"ALTER TABLE {target} ALTER {cell} TYPE DOUBLE USING 1e30",
                    f"ALTER TABLE {target} ALTER {cell} TYPE INTEGER[] USING [1]",
                    f"DROP TABLE {target}",
                ]
            )
        else:
            value = self._value(choose, table, name, kind, key)
            where = own if lot > 0.8 else f"rowid = {one}"
            sql = f"UPDATE {target} SET {cell} = try(({value})::{sql_type(kind)}) WHERE {where}"
        return Edit(model, (table.name,), sql)

    def _value(self, choose, table, name, kind, key):
        cell = quoted(name)
        if name == "options":
            return literal(choose.choice(_OPTIONS))
        if choose.random() < (0.6 if kind == pa.string() else 0.15):  # what another row or model has
            others = f"SELECT DISTINCT {cell}::VARCHAR FROM intact.{table.name} WHERE {cell} IS NOT NULL ORDER BY 1"
            return literal(choose.choice(column(self.con, others) or [""]))
        if name in ("parent", "prefix", "a", "b") and choose.random() < 0.5:  # a cycle
            return f"{key} + {choose.randrange(3)}"
        if not pa.types.is_list(kind):
            return choose.choice(_VALUES[kind]).format(cell)
        item = f"({choose.choice(_VALUES[kind.value_type]).format('x')})::{sql_type(kind.value_type)}"
        resized = ["NULL", "[]", f"{cell}[2:]", f"{cell} || {cell}", f"list_reverse({cell})"]
        some = choose.choice(["i = 1", f"i = len({cell})", "true"])
        changed = f"list_transform({cell}, lambda x, i: CASE WHEN {some} THEN {item} ELSE x END)"
        return choose.choice(resized) if choose.random() < 0.35 else changed

    def faults(self, edit, seed, most):
        """Asks `most` questions, and gives those that get anything but a result or a clear error."""
        choose, questions = random.Random(seed), self._questions(edit.model)
        self.con.execute(edit.sql)
        session_of(self.con).instance.models = ModelCache()
        loads = not self._outcome(_load, edit.model)
        asked = [_load, *choose.sample(questions, min(len(questions), most if loads else 1))]
        retrains = loads and edit.tables[0] in (*_RECIPES, "structures", "structure_columns") and choose.random() < 0.5
        asked += _REFITTING * retrains + [_report] * (choose.random() < (most / 40 if loads else 0.02))
        if not edit.sql.startswith("DROP") and '"model_id"' not in edit.sql and choose.random() < 0.2:
            asked.append(self._import)
        outcomes = [(each, self._outcome(each, edit.model)) for each in asked]
        found = [(each, error) for each, error in outcomes if error and not _is_clear(error, edit)]
        restored = set(edit.tables)
        if retrains or "models" in edit.tables or not edit.sql.startswith("UPDATE") or '"model_id"' in edit.sql:
            restored |= {name for name, owners in self.owners.items() if edit.model in owners}
            error = self._outcome("FROM drop_model($1)", edit.model)
            found += [("drop_model", error)] * bool(error and not any(words in str(error) for words in _UNDROPPABLE))
        self.con.execute("; ".join(f"CREATE OR REPLACE TABLE mining.{t} AS FROM intact.{t}" for t in restored))
        return [(getattr(each, "__name__", each), f"{type(error).__name__}: {error}") for each, error in found]

    def _import(self, con, model):
        """An export of the damaged rows is refused, or else it gives a model that loads."""
        own = f"model_id = '{self.ids[model]}'"
        stack = " UNION ALL BY NAME ".join(
            f"""SELECT '{name}' AS part, COLUMNS(*) AS "{name}_\\0" FROM mining.{name} WHERE {own}"""
            for name in ["models", *(table.name for table in stored_tables(*self._kinds[model][:3], *EVIDENCE))]
        )
        try:
            rows(con, "CALL import_model('copy', ?)", stack)
        except duckdb.ConversionException:  # DuckDB reads the file, and says which value is not of its column's type
            return
        error = self._outcome(_load, "copy")
        rows(con, "CALL drop_model('copy')")
        assert not error, error

    def _questions(self, model):
        """Those that apply to it."""
        _, form, _, task = self._kinds[model]
        exports = [*_EXPORTS, *[_onnx] * bool(find_spec("onnx"))] * (form in FORMS)
        return [*_OF_ALL, *_OF_TASK[task], *_OF_ROWS * (model in self.owners["heads"]), *exports]

    def _outcome(self, question, model):
        try:
            with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # 1e308 may well overflow
                if callable(question):
                    question(self.con, model)
                else:
                    sql = question.replace("$1", literal(model)).replace("FROM some", 'FROM "some"')
                    self.con.execute(sql).fetchall()
        except Exception as error:
            return error
        return None


# A model cannot be dropped by a name that it no longer has, and a newer format may have tables that would stay behind.
_UNDROPPABLE = ("there is no model", "is not the table that sqlmine keeps", f"formats up to {FORMAT_VERSION}")
_OF_SOURCES = r'(SET|ALTER) "(source\w*|name|\w+_column)"|DELETE FROM mining.(structures|group_columns)'


def _is_clear(error, edit):
    """DuckDB itself says so if a source is not there, or if an edited name picks a column of another type."""
    if isinstance(error, duckdb.CatalogException | duckdb.ConversionException) and re.search(_OF_SOURCES, edit.sql):
        return True
    said = str(error).replace("Python exception occurred while executing the UDF: ", "")
    return isinstance(error, SqlmineError) or (isinstance(error, duckdb.Error) and "Error: sqlmine: " in said[:40])


def _load(con, model):
    session = session_of(con)
    return session.instance.models.get(session.catalog, pick(*session.catalog.find(model)))


def _onnx(con, model):
    from sqlmine.export.onnx.writing import serialized

    serialized(_load(con, model), model)


def _report(con, model):
    sqlmine.report(con, model)


def _child(seed, first, last):
    """Prints each edit's number before it is tried, so that the parent can go on after a crash."""
    resource.setrlimit(resource.RLIMIT_DATA, (3 << 30,) * 2)
    museum = Museum()
    for number, edit in islice(enumerate(museum.edits(seed)), first, last):
        case = f"{number}\t{edit.model}\t{' '.join(edit.sql.split())[:300]!r}"
        print(case, file=sys.stderr, flush=True)
        faulthandler.dump_traceback_later(120, exit=True, file=sys.stdout)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        faults = museum.faults(edit, number, most=10)
        if (growth := resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - peak) > 200_000:
            faults.append(("memory", f"{growth // 1000} MB more"))
        for question, fault in faults:
            print(case, question, repr(fault), sep="\t", flush=True)


if __name__ == "__main__" and len(sys.argv) == 4:
    _child(*map(int, sys.argv[1:]))
elif __name__ == "__main__":
    first, last = 0, sys.argv[1]
    while first < int(last):
        command = [sys.executable, __file__, (*sys.argv, "0")[2], str(first), last]
        done = subprocess.run(command, stderr=subprocess.PIPE, text=True, check=False)
        tried = [line for line in done.stderr.splitlines() if line.partition("\t")[0].isdigit()]
        if done.returncode:
            print("crashed with", done.returncode, tried[-1:], done.stderr[-600:], flush=True)
        first = int(tried[-1].split()[0]) + 1
