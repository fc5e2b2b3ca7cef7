"""What every algorithm promises. Each registry entry joins by itself, once for each of its tasks and methods."""

import json
from dataclasses import dataclass

import duckdb
import pyarrow as pa
import pytest
from support import PEOPLE, column, one, refused, rows, run_python, said, train

import sqlmine
from sqlmine.catalog.cache import ModelCache
from sqlmine.hosts.python import _sessions
from sqlmine.learners import ALGORITHMS
from sqlmine.learners.base import Algorithm
from sqlmine.model import tables_of

FEATURES = "age, income, region"
# For each task: a source over `people`, the options that name its columns, and what the model says of a row.
TASKS = {
    "classification": (f"SELECT {FEATURES}, buys FROM people", {"target": "buys"}, "predict_histogram"),
    "regression": (f"SELECT {FEATURES}, spend FROM people", {"target": "spend"}, "predict"),
    "clustering": (f"SELECT {FEATURES} FROM people", {}, "predict"),
    "outliers": (f"SELECT {FEATURES} FROM people", {}, "outlier_score"),
    "reduction": (f"SELECT {FEATURES} FROM people", {}, "transform"),
    "association": (
        "SELECT id, unnest([region, band, buys::VARCHAR]) AS thing FROM people",
        {"basket": "id", "item": "thing"},
        None,
    ),
    "forecasting": (
        "SELECT DATE '2000-01-01' + ((id - 1) // 3)::INTEGER AS day, band, spend FROM people",
        {"time": "day", "value": "spend", "per": "band"},
        None,
    ),
}

# Methods that need more than their task's source.
GUIDED = {
    ("reducer", "lda"): (f"SELECT {FEATURES}, band FROM people", {"target": "band"}, "transform"),
    ("reducer", "cca"): (f"SELECT {FEATURES}, spend FROM people", {"against": "spend"}, "transform"),
}


@dataclass
class Case:
    algorithm: Algorithm
    task: str
    method: str | None

    def __str__(self):
        return "-".join(filter(None, [self.algorithm.name, self.method, self.task]))

    @property
    def recipe(self):
        return GUIDED.get((self.algorithm.name, self.method), TASKS[self.task])

    @property
    def columns(self):
        """The options that name columns."""
        return self.recipe[1] | ({"features": "age"} if self.algorithm.one_feature else {})

    def prepare(self, con):
        con.execute(f"CREATE TABLE people AS {PEOPLE}; CREATE TABLE source AS {self.recipe[0]}")
        return con

    def brief(self, **lengths):
        """Those of some options that apply."""
        declared = {option.name for option in self.algorithm.options}
        foreign = self.algorithm.name == "outlier" and self.method != "iforest"
        return {name: value for name, value in lengths.items() if name in declared and not foreign}

    def train(self, con, source="source", name="m", **options):
        options = self.brief(epochs=8, trees=8) | options
        options = self.columns | ({"method": self.method} if self.method else {}) | options
        if self.algorithm.reads:  # age and income are the image's pixels, or the sequence's steps
            options = {"shape": [2]} | options
        return train(con, source, name, self.algorithm.name, **options)

    def queries(self, table="source"):
        """Statements that show all that the model `$1` does."""
        scalar = self.recipe[2]
        content = "SELECT * EXCLUDE (caption, rule) FROM model_content($1) ORDER BY node"
        if self.task == "forecasting":
            return [content, "SELECT forecast, lower, upper FROM forecast($1, 9)"]
        return [content, f"SELECT {scalar}($1, t) FROM {table} t"] if scalar else [content]

    def behaviour(self, con, name="m", table="source"):
        return [rows(con, query, name) for query in self.queries(table)]


def cases():
    for algorithm in ALGORITHMS.values():
        methods = next((option.accepts.choices for option in algorithm.options if option.name == "method"), [None])
        for task in algorithm.tasks:
            yield from (Case(algorithm, task, m) for m in methods if task in algorithm.method_tasks.get(m, [task]))


def contract(applies=lambda case: True):
    return pytest.mark.parametrize("case", [case for case in cases() if applies(case)], ids=str)


# Methods that store just what another method of theirs does.
SHARING = {"cluster": ("kmodes", "affinity", "birch", "grid", "spectral"), "reducer": ("pca", "lda", "ica", "lle")}


def is_first(case):
    """Of its algorithm's."""
    return case == next(each for each in cases() if each.algorithm == case.algorithm)


def stores_its_own_way(case):
    """An algorithm's tasks and methods share one form, but for clusters and outliers."""
    if case.method in SHARING.get(case.algorithm.name, ()):
        return False
    return case.task in ("clustering", "outliers", "reduction") or is_first(case)


def has_several_features(case):
    return case.algorithm.family == "rows" and not case.algorithm.one_feature


every_algorithm = contract()
every_form = contract(stores_its_own_way)  # for the slower tests
row_algorithms = contract(lambda case: case.algorithm.family == "rows")
classifiers = contract(lambda case: case.task == "classification")


@every_algorithm
def test_a_model_is_trained_retrained_exported_imported_and_dropped(con, tmp_path, case):
    row = case.train(case.prepare(con))
    assert " ".join(row) == "model version algorithm task training_rows holdout_rows metrics notes seconds"
    assert (row["model"], row["version"], row["algorithm"], row["task"]) == ("m", 1, case.algorithm.name, case.task)
    assert row["training_rows"] > 0
    assert one(con, "SELECT version FROM retrain('m')") == 2
    expected = case.behaviour(con, "m@1")
    assert case.behaviour(con, "m@2") == expected

    con.execute(f"COPY (FROM export_model('m')) TO '{tmp_path}/m.parquet'; CALL drop_model('m')").fetchall()
    tables = column(con, "SELECT table_name FROM duckdb_tables() WHERE schema_name = 'mining'")
    assert column(con, " UNION ALL ".join(f"SELECT '{table}' FROM mining.{table}" for table in tables)) == []
    rows(con, "CALL import_model('copy', ?)", f"{tmp_path}/m.parquet")
    assert case.behaviour(con, "copy") == expected


@every_algorithm
@pytest.mark.one_in(2)
def test_no_rows_are_refused_and_one_gives_a_working_model_or_a_clear_error(con, case):
    with refused("no rows"):
        case.train(case.prepare(con), "FROM source LIMIT 0")
    assert one(con, "SELECT count(*) FROM mining.models") == 0
    try:
        case.train(con, "FROM source LIMIT 1")
    except duckdb.Error as error:
        assert str(error).startswith("Invalid Input Error: sqlmine: ")
    else:
        assert all(case.behaviour(con))


@classifiers
def test_one_class_is_refused(con, case):
    with refused("'buys'", "one class"):
        case.train(case.prepare(con), "FROM source WHERE buys")


@contract(lambda case: stores_its_own_way(case) and has_several_features(case))
@pytest.mark.one_in(3)
def test_constant_and_null_columns_are_left_out(con, case):
    case.train(case.prepare(con), name="clean")
    row = case.train(con, "SELECT 7 AS seven, NULL::DOUBLE AS void, *, 'x' AS ex, NULL::VARCHAR AS blank FROM source")
    assert said(row, "'seven'", "'void'", "'ex'", "'blank'")
    assert case.behaviour(con) == case.behaviour(con, "clean")


@row_algorithms
@pytest.mark.one_in(2)
def test_unknown_values_train_and_score(con, case):
    case.prepare(con).execute("""
        UPDATE source SET age = NULL WHERE rowid % 7 = 0;
        UPDATE source SET income = 'nan' WHERE rowid % 11 = 0;
        UPDATE source SET region = ' ' WHERE rowid % 13 = 0;
        CREATE TABLE odd AS
        FROM (VALUES (NULL, NULL, NULL), (NULL, 'inf'::DOUBLE, 'Mars')) AS t(age, income, region)""")
    case.train(con)
    [(unknown,), (unseen,)] = case.behaviour(con, table="odd")[1]
    assert unknown is not None and "nan" not in repr(unknown) and "inf" not in repr(unknown)
    assert unseen == unknown or case.task == "outliers"  # to an outlier model, a new value is itself strange


@contract(has_several_features)
@pytest.mark.one_in(2)
def test_contributions_add_up_to_the_same_baseline_and_importance_to_one(con, case):
    case.train(case.prepare(con))
    explained = column(con, "SELECT explain_prediction('m', t, top := 2) FROM source t LIMIT 20")
    for entries in explained:
        assert len(entries) == 2 and {entry["feature"] for entry in entries} < {"age", "income", "region"}
        assert abs(entries[0]["contribution"]) >= abs(entries[1]["contribution"])
    assert one(con, "SELECT sum(importance) FROM feature_importance('m')") == pytest.approx(1)
    if case.task == "regression":
        sums = "list_sum([entry.contribution FOR entry IN explain_prediction('m', t, top := 99)])"
        baselines = column(con, f"SELECT predict('m', t) - {sums} FROM source t LIMIT 100")
        assert baselines == pytest.approx(
            [one(con, "SELECT score FROM model_content('m') WHERE node = 0")] * 100, rel=1e-5
        )


@every_form
@pytest.mark.one_in(2)
def test_quotes_and_chinese_in_names_and_values(con, case):
    case.train(case.prepare(con), name="clean")
    names = {name: f"""{name} "列"; --'""" for name in column(con, "SELECT column_name FROM (DESCRIBE source)")}
    table = con.sql("FROM source").to_arrow_table().rename_columns(names)
    odd = [pa.array([f"""{text}'s "值" \\""" for text in c.to_pylist()]) if c.type == pa.string() else c for c in table]
    con.from_arrow(pa.table(odd, table.column_names)).create("odd")
    options = {option: names[name] for option, name in case.columns.items()}
    model = """it's "模型" """.strip()
    assert case.train(con, "odd", model, **options)["model"] == model
    ours, clean = case.behaviour(con, model, "odd"), case.behaviour(con, "clean")
    assert len(ours[0]) == len(clean[0]) and ours[1:] == clean[1:]


@every_form
@pytest.mark.one_in(2)
def test_the_same_seed_gives_the_same_model_at_any_thread_count(con, monkeypatch, case):
    """Over several blocks. A learner that walks every row gets enough of them to share each step among threads."""
    walks = case.algorithm.can_distribute({"method": case.method}) or case.algorithm.name in ("nn", "apriori")
    walks = (walks or case.method in ("iforest", "zscore")) and case.task != "forecasting"
    monkeypatch.setattr("sqlmine.data.packing.BLOCK_ROWS", 65_536 if walks else 512)
    case.prepare(con).execute(f"""
        INSERT INTO people SELECT people.* REPLACE (id + 600 * copy AS id, income + copy AS income)
        FROM people, range(1, {130 if walks else 2}) AS copies(copy) ORDER BY 1""")
    con.execute(f"CREATE TABLE large AS {case.recipe[0]}")
    for threads in (1, 2):
        con.execute(f"SET threads = {threads}")
        case.train(con, "large", f"m{threads}", **case.brief(epochs=2, trees=5))
    con.execute("RESET threads")
    assert case.behaviour(con, "m1") == case.behaviour(con, "m2")


def test_every_form_reopens_in_a_new_process(tmp_path):
    asked, expected = [], []
    with sqlmine.connect(tmp_path / "shop.duckdb") as con:
        con.execute(f"CREATE TABLE people AS {PEOPLE}")
        for number, case in enumerate(filter(stores_its_own_way, cases())):
            case.train(con.execute(f"CREATE TABLE t{number} AS {case.recipe[0]}"), f"t{number}", str(case))
            asked += [(query, [str(case)]) for query in case.queries(f"t{number}")]
            expected += [json.dumps(found) for found in case.behaviour(con, str(case), f"t{number}")]
    code = """if True:
        import json, sys, sqlmine
        con = sqlmine.connect(sys.argv[1], read_only=True)
        for question in json.loads(sys.argv[2]):
            print(json.dumps(con.execute(*question).fetchall()))"""
    printed = run_python(code, tmp_path / "shop.duckdb", json.dumps(asked)).splitlines()
    assert [
        question for question, *answers in zip(asked, printed, expected, strict=True) if len(set(answers)) > 1
    ] == []


def edits(table):
    """Statements that tamper with a table, and whether the model must then be refused."""
    last = f"rowid = (SELECT max(rowid) FROM mining.{table.name})"
    yield f"DELETE FROM mining.{table.name} WHERE {last}", not table.optional  # an older model has none
    yield f"INSERT INTO mining.{table.name} FROM mining.{table.name} WHERE {last}", True
    for name, kind in table.columns.items():
        if pa.types.is_list(kind):
            far = ["list_transform({0}, lambda x: 2147483647)"] if pa.types.is_integer(kind.value_type) else []
            values = [value.format(f'"{name}"') for value in ["NULL", "{0}[2:]", "list_append({0}[2:], NULL)", *far]]
        elif pa.types.is_integer(kind):
            values = ["NULL", "-7", "2147483647" if kind.bit_width > 16 else "127"]
        else:
            values = {pa.string(): ["NULL", "'x'"], pa.bool_(): ["NULL"]}.get(kind, ["NULL", "'nan'"])
        yield from ((f'UPDATE mining.{table.name} SET "{name}" = {value} WHERE {last}', False) for value in values)


@pytest.fixture(scope="module")
def tampered():
    """The tables that have had their turn. Several forms share some, and a head differs with the task."""
    return set()


@every_form
@pytest.mark.one_in(5)
def test_tampered_tables_give_an_error_and_never_a_crash(con, tampered, case):
    case.train(case.prepare(con))
    con.execute("DELETE FROM source WHERE rowid >= 30")
    form = one(con, "SELECT form FROM mining.models")
    for table in tables_of(case.algorithm.name, form):
        turn = table.name, case.task if table.name in ("heads", "classes") else None
        if turn in tampered or not one(con, f"SELECT count(*) FROM mining.{table.name}"):
            continue
        tampered.add(turn)
        con.execute(f"CREATE OR REPLACE TABLE intact AS FROM mining.{table.name}")
        for edit, fatal in edits(table):
            con.execute(edit)
            _sessions[con].instance.models = ModelCache()  # as in a new process
            try:
                case.behaviour(con)
                assert not fatal, f"not noticed: {edit}"
            except duckdb.Error as error:
                assert str(error).startswith("Invalid Input Error: sqlmine: "), f"{edit}: {error}"
            con.execute(f"DELETE FROM mining.{table.name}; INSERT INTO mining.{table.name} FROM intact")
