"""Damaged tables and files give errors, never a crash. test_contract.py edits each column; this asks each function."""

import random
import re
from itertools import islice

import duckdb
import pytest
from damage_support import Museum
from support import column, one, refused, rows, train

from sqlmine.catalog.cache import ModelCache
from sqlmine.hosts.python import session_of

LISTS = "SELECT [age, income] AS pair, range(1 + id % 3) AS steps, buys, band, id % 2 AS odd FROM people"


def test_every_function_answers_or_refuses_after_random_edits():
    museum = Museum()
    with museum.con:
        edits = enumerate(islice(museum.edits(seed=0), 30))
        assert [(edit, fault) for seed, edit in edits for fault in museum.faults(edit, seed, most=4)] == []


@pytest.mark.parametrize(
    ("algorithm", "options", "edit", "words"),
    [
        # Kernels would get more numbers than they have room for.
        ("knn", {"features": "pair"}, "features SET tolerant = true", "features.tolerant"),
        ("naive_bayes", {}, "features SET name = name || chr(0)", "features.name"),
        ("naive_bayes", {}, "heads SET target = ''", "heads.target"),
        ("naive_bayes", {}, "classes SET value = value || 'ish'", "'BOOLEAN'"),
        ("naive_bayes", {}, "heads SET type = 'DATE'", "'DATE'"),
        ("naive_bayes", {}, "models SET form = 'rules'", "'rules'"),
        ("naive_bayes", {}, "models SET algorithm = 'kmeans'", "train_kmeans"),
        ("naive_bayes", {}, "models SET training_rows = NULL", "models.training_rows"),
        ("naive_bayes", {}, "models SET options = repeat('[', 9999)", "options"),
        ("naive_bayes", {}, "models SET format_version = NULL", "format_version"),
        ("naive_bayes", {}, "models SET model_id = NULL", "cannot be read"),
        ("naive_bayes", {}, "profiles SET quantiles = list_reverse(quantiles)", "profiles.quantiles"),
        ("naive_bayes", {"per": "odd"}, "groups SET values = ['n' || values[1]]", "'BIGINT'"),
        ("naive_bayes", {"per": "odd"}, "heads SET type = 'VARCHAR' WHERE member = 1", "members do not agree"),
    ],
)
def test_rows_that_are_wrong_only_together_are_refused_and_can_be_dropped(people, algorithm, options, edit, words):
    train(people, LISTS, algorithm=algorithm, target="buys", **{"features": ["pair", "band"]} | options)
    people.execute(f"UPDATE mining.{edit}")
    session_of(people).instance.models = ModelCache()
    with refused("damaged", words):
        rows(people, "FROM evaluate('m')")
    rows(people, "CALL drop_model('m')")
    assert one(people, "SELECT count(*) FROM mining.models") == 0


@pytest.mark.parametrize(
    "edit",
    ["heads DROP model_id", "heads ALTER model_id TYPE VARCHAR", "models ALTER active TYPE BOOLEAN[] USING [active]"],
)
def test_a_model_is_dropped_whatever_became_of_the_columns(people, edit):
    train(people, "people", algorithm="naive_bayes", target="buys")
    people.execute(f"ALTER TABLE mining.{edit}")
    rows(people, "CALL drop_model('m')")
    assert column(people, "SELECT name FROM mining.models UNION ALL SELECT name FROM mining.features") == []


def test_a_lost_tie_changes_no_answer_but_importance_and_a_lost_margin_narrows_no_interval(people):
    """A model may have any number of these rows, so loading cannot miss one."""

    def answers():
        session_of(people).instance.models = ModelCache()
        scores = rows(people, "SELECT predict('m', p), explain_prediction('m', p) FROM people p LIMIT 5")
        width = one(people, "SELECT i.upper - i.lower FROM (SELECT predict_interval('m', p) i FROM people p LIMIT 1)")
        assert one(people, "SELECT sum(importance) FROM feature_importance('m')") == pytest.approx(1)
        return scores + rows(people, "FROM evaluate('m', 'people')"), width

    people.execute("ALTER TABLE people ADD months DOUBLE; UPDATE people SET months = 12 * age + id % 12")
    train(people, "people", target="spend", features=["age", "months", "income"], epochs=1)
    whole, width = answers()
    assert one(people, "DELETE FROM mining.ties") and one(
        people, "DELETE FROM mining.margins WHERE level BETWEEN 0.9 AND 0.92"
    )
    damaged, wider = answers()
    assert damaged == whole and wider > width


@pytest.mark.parametrize("same", [True, False], ids=["the same version", "another"])
def test_a_version_that_copying_doubled_is_named_with_a_way_out(people, same):
    train(people, "people", algorithm="naive_bayes", target="buys")
    people.execute("ATTACH ':memory:' AS other; COPY FROM DATABASE memory TO other")
    if not same:
        people.execute("CALL drop_model('other.m'); CALL train_naive_bayes('other.m', 'people', target := 'band')")
    people.execute("COPY FROM DATABASE other TO memory (DATA); DETACH other")
    with pytest.raises(duckdb.Error, match="sqlmine: the model 'm@1' is stored twice") as caught:
        rows(people, "FROM evaluate('m')")
    if same:
        rows(people, "CALL " + re.search(r"drop_model\(.*?\)", str(caught.value))[0])
        assert one(people, "SELECT count(*) FROM mining.features") == 0
    else:
        rows(people, re.search(r"UPDATE .*'", str(caught.value))[0])
        assert rows(people, "SELECT predict('m', p), predict('copy', p) FROM people p WHERE id = 2") == rows(
            people, "SELECT predict('m', p)::BOOLEAN, band FROM people p WHERE id = 2"
        )


def test_a_model_without_a_name_is_not_found(people):
    train(people, "people", algorithm="naive_bayes", target="buys")
    with refused("there is no model"):
        rows(people, "UPDATE mining.models SET name = NULL; FROM evaluate('m')")


def test_cut_and_garbled_files_are_refused_or_give_a_working_model(people, tmp_path):
    train(people, "people", algorithm="naive_bayes", target="buys")
    path, choose = tmp_path / "m.parquet", random.Random(0)
    people.execute(f"COPY (FROM export_model('m')) TO '{path}' (COMPRESSION uncompressed); CALL drop_model('m')")
    whole, refusals = path.read_bytes(), 0
    for turn in range(20):
        at, path = choose.randrange(len(whole)), tmp_path / f"{turn}.parquet"
        path.write_bytes(whole[:at] + (choose.randbytes(8) + whole[at + 8 :]) * (turn > 3))
        try:
            rows(people, "CALL import_model('copy', ?)", str(path))
        except duckdb.Error as error:
            assert str(error).startswith("Invalid Input Error: sqlmine: ") and "Export it again" in str(error)
            refusals += 1
        else:
            assert rows(people, "FROM model_content('copy')")
    assert refusals > 4


@pytest.mark.parametrize(
    "target", ["['infinity', '2020-01-01'][1 + i % 2]::DATE", "to_months(i % 2)", "(repeat('9', 50) || i % 2)::BIGNUM"]
)
def test_a_model_whose_classes_have_a_rare_type_is_sound(con, target):
    con.execute(f"CREATE TABLE cases AS SELECT i % 2 * 9 + i % 3 AS x, {target} AS y FROM range(20) t(i)")
    con.execute("CALL train_lda('m', 'cases', target := 'y')")
    assert con.execute("SELECT bool_and(predict('m', cases) = y) FROM cases").fetchall() == [(True,)]
