"""Mining structures: one holdout and one set of content types for many models."""

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import KBinsDiscretizer
from support import PEOPLE, column, one, records, refused, rows, said, train

import sqlmine
from sqlmine.data.bands import Bands
from sqlmine.data.vocabulary import learn_vocabulary
from sqlmine.training.discretize import edges_of


def create(con, source="people", name="s", **options):
    named = "".join(f', "{option}" := ?' for option in options)
    [row] = records(con, f"CALL create_structure(?, ?{named})", name, source, *options.values())
    return row


def held(con, name="s"):
    return column(con, "SELECT id FROM structure_cases(?) WHERE is_holdout ORDER BY id", name)


def judged_on(con, model):
    """The places in the source of a model's holdout rows."""
    return column(
        con,
        "SELECT source_row FROM mining.assessed_rows JOIN mining.models USING (model_id) WHERE name = ? ORDER BY 1",
        model,
    )


def contents(con):
    return dict(rows(con, "SELECT name, content FROM mining.structure_columns ORDER BY position"))


@pytest.mark.parametrize("key", [None, "ID", ["region", "id"]])
def test_all_models_share_the_holdout_whatever_their_target_and_seed(people, key):
    row = create(people, key=key, holdout=0.3)
    assert (row["structure"], row["training_rows"], row["holdout_rows"]) == ("s", 420, 180)
    train(people, "s", "a", "tree", target="buys", seed=1)
    train(people, "S", "b", "tree", target="spend", seed=2)
    train(people, "memory.s", "c", "kmeans", k=2)
    assert judged_on(people, "a") == judged_on(people, "b") == judged_on(people, "c") == held(people)


@pytest.mark.parametrize("key", [None, "id"])
def test_no_row_changes_sides_when_the_source_changes(people, key):
    create(people, key=key)
    before = held(people)
    people.execute("""
        CREATE OR REPLACE TABLE people AS
        SELECT 'new' AS added, *
        FROM (FROM people WHERE id > 100 UNION ALL SELECT * REPLACE (id + 600 AS id) FROM people)
        ORDER BY hash(id)""")
    after = held(people)
    assert [id for id in after if id <= 600] == [id for id in before if id > 100]
    assert 90 < len([id for id in after if id > 600]) < 150
    assert "added" not in column(people, "SELECT column_name FROM (DESCRIBE FROM structure_cases('s'))")


def test_equal_rows_are_spread_over_both_sides(people):
    assert create(people, "SELECT region, band, buys FROM people", holdout=0.25)["holdout_rows"] == 150
    shares = column(people, "SELECT avg(is_holdout::INT) FROM structure_cases('s') GROUP BY region, band")
    assert shares == pytest.approx([0.25] * 9, abs=0.04)
    assert rows(people, "SELECT region, band FROM structure_cases('s')") == rows(
        people, "SELECT region, band FROM people"
    )
    assert train(people, "s", algorithm="tree", target="buys")["holdout_rows"] == 150


def test_a_column_can_mark_the_holdout(people):
    create(people, "SELECT *, id % 4 = 0 AS is_holdout FROM people", holdout="is_holdout")
    train(people, "s", algorithm="tree", target="buys")
    assert judged_on(people, "m") == held(people) == list(range(4, 601, 4))
    assert "is_holdout" not in column(people, "SELECT name FROM mining.features")


def test_content_types(people):
    source = "SELECT *, 'c' || id AS email, id % 30 AS shop, age::VARCHAR AS years, [age, id] AS pair FROM people"
    create(people, source, key="id", categorical="shop", discretize="income", exclude="spend")
    assert contents(people) == {
        "id": "key",
        "income": "discretized",
        "email": "detail",
        "spend": "detail",
        **dict.fromkeys(["age", "years", "pair"], "continuous"),
        **dict.fromkeys(["region", "buys", "band", "shop"], "discrete"),
    }
    train(people, "s", algorithm="tree", target="buys")
    kinds = dict(rows(people, "SELECT name, kind FROM mining.features"))
    assert kinds == dict.fromkeys(["income", "region", "band", "shop"], "category") | {
        "age": "number",
        "years": "number",
        "pair": "list",
    }
    assert train(people, "s", algorithm="tree", target="shop")["task"] == "classification"
    assert train(people, "s", algorithm="tree", target="spend")["task"] == "regression"
    assert one(people, "SELECT count(email) FROM model_cases('m', 's', 0)") == 600


def test_a_filter_narrows_a_model_within_the_shared_holdout(people):
    create(people, key="id")
    row = train(people, "s", algorithm="tree", target="buys", filter="region = 'North' -- only there")
    north = "SELECT count(*) FROM structure_cases('s') WHERE region = 'North' AND is_holdout = ?"
    expected = one(people, north, False), one(people, north, True)
    assert (row["training_rows"], row["holdout_rows"]) == expected
    assert rows(people, "SELECT training_rows, holdout_rows FROM retrain('m')") == [expected]
    assert one(people, "SELECT training_rows FROM retrain('m', filter := 'true')") == 480
    train(people, "s", "k", "kmeans", k=3, exclude="band", filter="id > 300")
    assert one(people, "SELECT value FROM evaluate('k', label := 'band') WHERE metric = 'purity'") > 0.6


def test_an_imported_filter_is_never_run(people):
    train(people, "people", algorithm="tree", target="buys", filter="id > 300")
    people.execute("CREATE TABLE file AS FROM export_model('m'); CALL import_model('copy', 'file')").fetchall()
    with refused("imported", "id > 300"):
        rows(people, "CALL retrain('copy', 'people')")
    assert one(people, "SELECT training_rows FROM retrain('copy', 'people', filter := 'id > 400')") == 200


@pytest.mark.parametrize(
    ("method", "strategy"), [("equal_width", "uniform"), ("equal_count", "quantile"), ("clusters", "kmeans")]
)
def test_buckets_equal_scikit_learns(method, strategy):
    random = np.random.default_rng(0)
    values = np.concatenate([random.normal(centre, 2, size) for centre, size in [(0, 900), (20, 2000), (50, 700)]])
    theirs = KBinsDiscretizer(3, encode="ordinal", strategy=strategy).fit_transform(values[:, None])[:, 0]
    assert np.mean(np.searchsorted(edges_of(values, method, 3), values, "right") == theirs) > 0.997


@given(st.lists(st.integers(0, 12), min_size=12, max_size=60), st.integers(2, 5))
def test_equal_counts_cut_at_the_change_of_value_nearest_to_each_rank(values, buckets):
    values = sorted(values)
    changes = [i for i in range(1, len(values)) if values[i] > values[i - 1]]
    if len(changes) >= buckets:
        ranks = [k * len(values) / buckets for k in range(1, buckets)]
        changes = sorted({min(changes, key=lambda i, rank=rank: abs(i - rank)) for rank in ranks})
    assert edges_of(np.array(values, float), "equal_count", buckets) == [values[i] for i in changes]


def test_each_column_can_have_its_own_cuts_and_the_holdout_has_no_say(people):
    people.execute("ALTER TABLE people ADD COLUMN test BOOLEAN; UPDATE people SET test = true, age = 999 WHERE id < 9")
    people.execute("""CALL create_structure('s', 'people', holdout := 'test', buckets := 4, discretize := {
        AGE: {method: 'equal_width', buckets: 2}, income: [60000, 30000], spend: 'clusters', id: 2})""")
    edges = dict(rows(people, "SELECT name, edges FROM mining.structure_columns WHERE edges NOT NULL"))
    assert (edges["age"], edges["income"], len(edges["spend"]), edges["id"]) == ([44.5], [30000, 60000], 3, [305])


def test_a_model_on_buckets_scores_raw_numbers_everywhere(people, tmp_path):
    create(people, "SELECT id, age, region, buys FROM people", key="id", discretize={"age": [35, 55.5]})
    train(people, "s", algorithm="tree", target="buys")
    assert set(column(people, "SELECT value FROM mining.categories WHERE feature = 0")) == {
        "< 35",
        "[35, 55.5)",
        ">= 55.5",
    }
    expected = column(people, "SELECT buys FROM people")
    for age in ("age", "age::DECIMAL(9, 2)", "' ' || age", "if(age > 55, '>= 55.5', '< 35')"):
        assert (
            column(people, f"SELECT predict('m', {{age: {age}, region: region}}, strict := true) FROM people")
            == expected
        )
    for node, rule in rows(people, "SELECT node, rule FROM model_content('m')"):
        inside = column(people, "SELECT id FROM model_cases('m', 'people', ?)", node)
        assert inside == column(people, f"SELECT id FROM people WHERE {rule}")
    people.execute("CALL retrain('m', 'people')").fetchall()
    people.execute(f"COPY (FROM export_model('m')) TO '{tmp_path}/m.parquet'")
    with sqlmine.connect() as other:
        other.execute("CALL import_model('m', ?)", [f"{tmp_path}/m.parquet"]).fetchall()
        assert one(other, "SELECT predict('m', {age: 55.5, region: 'East'}, strict := true)") is True


def test_a_discretized_target_is_a_class_unless_a_number_is_asked_for(people):
    create(people, discretize={"spend": [100, 200]})
    train(people, "s", algorithm="tree", target="spend")
    assert column(people, "SELECT predicted FROM confusion_matrix('m') LIMIT 3") == [
        "< 100",
        "[100, 200)",
        ">= 200",
    ]
    assert one(people, "SELECT value FROM evaluate('m', 'people') WHERE metric = 'accuracy'") > 0.9
    assert train(people, "s", algorithm="tree", target="spend", task="regression")["metrics"]["r2"] > 0.9


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=5),
    st.lists(st.floats() | st.none()),
    st.data(),
)
def test_bands_agree_in_sql_and_in_scoring(edges, numbers, data):
    every = Bands.between(edges)
    labels = data.draw(st.lists(st.sampled_from(every.labels), min_size=1, unique=True))
    vocabulary = learn_vocabulary(pa.array(labels), np.ones(len(labels), np.int64))
    table = pa.table({"x": pa.array([*edges, *numbers], pa.float64())})
    expected = [
        None if x is None or not np.isfinite(x) else every.labels[sum(x >= edge for edge in set(edges))]
        for x in table["x"].to_pylist()
    ]
    known = [label if label in labels else None for label in expected]
    codes = vocabulary.encode(table["x"].chunk(0))
    assert [vocabulary.values[code].as_py() if code >= 0 else None for code in codes] == known
    bands, plain = vocabulary.bands, duckdb.connect().register("t", table)
    found = column(plain, f"SELECT {bands.label_sql('x::VARCHAR')} FROM t")
    assert [label if label in labels else None for label in found] == known
    held = column(plain, f"SELECT {bands.holds_sql('x', range(len(labels)))} IS TRUE FROM t")
    assert held == [label is not None for label in known]


def test_baskets_and_series_take_a_structure(people):
    people.execute("CREATE TABLE lines AS SELECT id, unnest([region, band]) AS item FROM people")
    create(people, "lines", "all", key="id")
    create(people, "lines", "most", key="id", holdout=0.3)
    options = {"algorithm": "apriori", "basket": "id", "item": "item"}
    assert said(train(people, "all", **options), "all its rows")
    assert one(people, "SELECT sum(count) FROM itemsets('m') WHERE size = 1") == 1200
    train(people, "most", **options)
    assert one(people, "SELECT sum(count) FROM itemsets('m') WHERE size = 1") == 840
    create(people)
    row = train(people, "s", algorithm="trend", time="id", value="spend", filter="id <= 50")
    assert row["training_rows"] == 50


def test_a_structure_outlives_the_connection_and_works_from_another_database(tmp_path):
    with sqlmine.connect(tmp_path / "shop.duckdb") as con:
        create(con.execute(f"CREATE TABLE people AS {PEOPLE}"), name="""it's "结构" x""", key="id")
        expected = held(con, """it's "结构" x""")
    with sqlmine.connect() as con:
        con.execute(f"ATTACH '{tmp_path}/shop.duckdb' (READ_ONLY)")
        train(con, """shop.it's "结构" x""", algorithm="tree", target="buys")
        assert judged_on(con, "m") == expected


def test_dropping_and_replacing(people):
    create(people, name="people", holdout=0.5)  # it may have the name of its own table
    assert train(people, "people", algorithm="tree", target="buys")["holdout_rows"] == 300
    with refused("already", "replace := true"):
        create(people, name="People")
    assert create(people, name="people", holdout=0.1, replace=True)["holdout_rows"] == 60
    assert rows(people, "CALL drop_structure('PEOPLE')") == [("people", ["m"])]
    assert one(people, "SELECT count(*) FROM mining.structure_columns") == 0
    assert one(people, "SELECT count(prediction) FROM predict('m', 'people')") == 600
    with refused("no structure 'people'"):
        rows(people, "CALL drop_structure('people')")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"key": "ids"}, ["key", "Did you mean 'id'"]),
        ({"discretize": "region"}, ["'region' cannot be discretized"]),
        ({"discretize": "age", "categorical": "age"}, ["'age' cannot be discretized"]),
        ({"discretize": {"age": "equal_cuont"}}, ["Did you mean 'equal_count'"]),
        ({"discretize": {"age": {"bins": 3}}}, ["cannot cut 'age'"]),
        ({"discretize": {"age": 1}}, ["buckets cannot be 1"]),
        ({"source": "FROM people LIMIT 0"}, ["no rows"]),
        ({"source": "SELECT *, true AS t FROM people", "holdout": "t"}, ["every row"]),
        ({"name": "select all"}, ["plain name"]),
        ({"name": "people", "source": "FROM people"}, ["cannot both be called 'people'"]),
    ],
)
def test_a_bad_structure_is_refused(people, options, words):
    with refused(*words):
        create(people, **options)
    assert one(people, "SELECT count(*) FROM mining.structures") == 0


def test_a_key_that_shrinks_the_holdout_is_noted(people):
    assert said(create(people, key="band"), "holds out 0 rows and not 120")


@pytest.mark.parametrize("edge", ["NULL", "'nan'::DOUBLE"])
def test_edited_edges_are_refused(people, edge):
    create(people, discretize="age")
    people.execute(f"UPDATE mining.structure_columns SET edges = [30, {edge}] WHERE name = 'age'")
    with refused("'s' is damaged"):
        train(people, "s", target="buys")


def test_a_bad_use_is_refused(people):
    create(people)
    with refused("fixes holdout"):
        train(people, "s", target="buys", holdout=0.1)
    with refused("'s' is a structure"):
        create(people, "s", "t")
    people.execute("CREATE VIEW s AS FROM people LIMIT 5")
    with refused("cannot both be called 's'"):
        train(people, "s", target="buys")
    people.execute("DROP VIEW s; DELETE FROM mining.structure_columns WHERE position = 7")
    with refused("'s' is damaged"):
        train(people, "s", target="buys")
