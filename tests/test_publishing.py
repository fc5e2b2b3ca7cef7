"""A published model's macros follow its versions, and what has no SQL is refused by name."""

import duckdb
import pytest
from export_support import plain_duckdb
from support import PEOPLE, column, one, records, refused, rows, said, train
from test_contract import cases, stores_its_own_way

import sqlmine
from sqlmine.export.forms import FORMS
from sqlmine.sql import literal, quoted


def tree(con, name="m", **options):
    return train(con, "people", name, "tree", **{"target": "spend", "features": ["age", "region"]} | options)


def answers(con, model, macro="mining.predict_m"):
    return one(con, f"SELECT bool_and({macro}(p) = predict({literal(model)}, p)) FROM people p")


def macros(con):
    return column(con, "SELECT function_name FROM duckdb_functions() WHERE schema_name = 'mining' ORDER BY 1")


@pytest.fixture
def published(people):
    tree(people, max_depth=1)
    people.execute("CALL publish_model('m')")
    return people


# Backwards, so that this file and the contract's, which run side by side, compile different kernels.
@pytest.mark.parametrize("case", [*filter(stores_its_own_way, cases())][::-1], ids=str)
@pytest.mark.one_in(2)
def test_each_algorithm_is_published_or_refused_by_name(con, case):
    case.train(case.prepare(con))
    form = one(con, "SELECT form FROM mining.models")
    if form not in FORMS or case.task == "reduction":
        for statement in ("CALL publish_model('m')", "FROM model_sql('m', 'source')"):
            with refused("'m@1' cannot be written as SQL", "reducer" if form in FORMS else f"'{form}'"):
                rows(con, statement)
        assert macros(con) == []
        return
    con.execute("CALL publish_model('m')")
    found, expected = zip(*rows(con, "SELECT mining.predict_m(s), predict('m', s) FROM source s"), strict=True)
    assert found == pytest.approx(expected, rel=1e-5)


def test_the_macros_follow_the_active_version(published):
    con = published.execute("CREATE VIEW scored AS SELECT id, mining.predict_m(p) AS spend FROM people p")

    def assert_answers_with(number):
        assert rows(con, "SELECT name, version, problem FROM mining.publications") == [("m", number, None)]
        assert answers(con, f"m@{number}")
        assert column(con, "SELECT spend FROM scored") == column(con, "SELECT predict('m', p) FROM people p")

    assert said(tree(con, "M", max_depth=2), "mining.predict_m", "now answers")
    assert_answers_with(2)
    assert not answers(con, "m@1")
    assert not said(tree(con, max_depth=3, activate=False), "mining.predict_m")
    assert_answers_with(2)
    for statement, number in [
        ("CALL use_version('m', 3)", 3),
        ("CALL retrain('m', 'FROM people WHERE id < 99')", 4),
        ("CALL import_model('m', 'FROM export_model(''m@1'')')", 5),
        ("CALL drop_model('m@2')", 5),
        ("CALL drop_model('m@5')", 4),
        ("CALL publish_model('M')", 4),
    ]:
        con.execute(statement)
        assert_answers_with(number)


@pytest.mark.parametrize("statement", ["drop_model('m')", "drop_model('m@1')", "unpublish_model('M')"])
def test_the_macros_go_and_do_not_come_back(published, statement):
    assert macros(published) == ["predict_m", "score_m"]
    published.execute(f"CALL {statement}")
    tree(published)
    assert macros(published) == rows(published, "FROM mining.publications") == []


def test_a_version_without_sql_makes_the_macros_fail_until_another_is_active(published):
    assert said(train(published, "people", algorithm="outlier", method="zscore"), "now raises an error", "'zscores'")
    assert "'m@2' cannot be written" in one(published, "SELECT problem FROM mining.publications")
    for call in ("predict_m(p)", "predict_m(p) + 1", "score_m(p)", "score_m(p).prediction"):
        with refused("'m@2' cannot be written as SQL"):
            rows(published, f"SELECT mining.{call} FROM people p")
    published.execute("CALL use_version('m', 1)")
    assert answers(published, "m@1")


def test_prepared_statements_and_other_connections_follow(published):
    other = published.cursor().execute("PREPARE total AS SELECT sum(mining.predict_m(p)) FROM people p WHERE id < 9")
    before = one(other, "EXECUTE total")
    tree(published, max_depth=5)
    assert (
        before
        != one(other, "EXECUTE total")
        == one(published, "SELECT sum(predict('m', p)) FROM people p WHERE id < 9")
    )


def test_mistakes(people):
    tree(people)
    tree(people)
    for statement, *words in [
        ("CALL publish_model('m@1')", "'m@1' is not the active version"),
        ("CALL publish_model('n')", "there is no model 'n'"),
        ("CALL unpublish_model('m')", "'m' is not published"),
        ("FROM model_sql('m', 'people', dialect := 'oracle')", "dialect", "postgres"),
        ("FROM model_sql('m', NULL)", "source cannot be"),
        ("FROM model_sql('m', 'people.csv', dialect := 'postgres')", "PostgreSQL cannot read 'people.csv'"),
    ]:
        with refused(*words):
            rows(people, statement)
    people.execute("EXPLAIN FROM publish_model('m')")
    assert macros(people) == []


def test_a_macro_of_the_users_own_stays(people):
    tree(people)
    people.execute("CREATE MACRO mining.score_m(x) AS 7")
    with refused("score_m", "already exists"):
        people.execute("CALL publish_model('m')")
    people.execute("CALL drop_model('m')")
    assert macros(people) == ["score_m"]


def test_a_large_model_is_refused(people):
    train(people, "people", target="buys", hidden=[300, 300], epochs=1)
    with refused("'m@1' cannot be written as SQL", "too large", "50,000"):
        people.execute("CALL publish_model('m')")


@pytest.mark.parametrize("name", ["it's", 'a "b"; --', "客户", "nn"])
def test_any_name_in_any_database(people, name):
    people.execute("ATTACH ':memory:' AS \"my shop\"")
    tree(people, f"my shop.{name}")
    [row] = records(people, "CALL publish_model(?)", name)
    assert answers(people, name, row["macro"])
    assert answers(people, name, quoted("my shop", "mining", f"predict_{name}"))


def test_a_database_called_mining_and_one_that_is_read_only(tmp_path):
    with sqlmine.connect(tmp_path / "mining.duckdb") as con:
        tree(con.execute(f"CREATE TABLE people AS {PEOPLE}"))
        [row] = records(con, "CALL publish_model('m')")
    with sqlmine.connect(tmp_path / "mining.duckdb", read_only=True) as con:
        assert answers(con, "m", row["macro"])
        assert len(rows(con, one(con, "FROM model_sql('m', 'people')"))) == 600
        with refused("read-only"):
            con.execute("CALL publish_model('m')")


def test_a_file_in_an_old_storage_format(people, tmp_path):
    attach = f"ATTACH {literal(str(tmp_path / 'old.duckdb'))} (STORAGE_VERSION 'v1.0.0')"
    tree(people.execute(attach), "old.m")
    people.execute(f"CALL publish_model('m'); DETACH old; {attach}")
    assert answers(people, "m", "old.mining.predict_m")
    train(people, "people", "old.m", "outlier", method="zscore")
    people.execute(f"DETACH old; {attach}")
    with refused("'m@2' cannot be written as SQL"):
        answers(people, "m@1", "old.mining.predict_m")


def test_the_macros_survive_export_database(tmp_path):
    odd = "['it''s', 'a\\b', 'say \"x\"', e'x\\r\\ny', '北'][1 + id % 5]"
    with sqlmine.connect(tmp_path / "first.duckdb") as con:
        con.execute(f'CREATE TABLE people AS SELECT age::VARCHAR AS "it\'s", {odd} AS odd, spend FROM ({PEOPLE})')
        train(con, "people", target="spend", epochs=2)
        con.execute("CALL publish_model('m')")
        expected = column(con, "SELECT predict('m', p) FROM people p")
    folder = literal(str(tmp_path / "dump"))
    plain_duckdb(tmp_path / "first.duckdb", f"EXPORT DATABASE {folder} (FORMAT parquet);")
    script = f"IMPORT DATABASE {folder}; SELECT mining.predict_m(p) AS spend FROM people p;"
    assert [row["spend"] for row in plain_duckdb(tmp_path / "second.duckdb", script)] == pytest.approx(expected, 1e-5)
    with sqlmine.connect() as con:
        con.execute(f"CALL import_database({folder})")
        assert column(con, "SELECT mining.predict_m(p) FROM people p") == pytest.approx(expected, 1e-5)
        train(con, "people", algorithm="tree", target="spend")
        assert answers(con, "m@2")


def test_a_macro_stands_wherever_an_expression_can(published):
    for query in [
        "SELECT rank() OVER (ORDER BY {}) FROM people p ORDER BY id",
        "SELECT {}, count(*) FROM people p GROUP BY ALL ORDER BY ALL",
        "SELECT id FROM people p WHERE {} > 150 ORDER BY id",
        "SELECT {} FROM range(598, 603) r(id) LEFT JOIN people p USING (id) ORDER BY id",
        "SELECT {} FROM (SELECT {{REGION: 'north ', Age: 70}} AS p)",
        "SELECT list_transform([{{region: 'East', age: 70}}], lambda p: {})",
    ]:
        assert rows(published, query.format("mining.predict_m(p)")) == rows(published, query.format("predict('m', p)"))
    with pytest.raises(duckdb.BinderException, match="age"):
        rows(published, "SELECT mining.predict_m({region: 'East'})")


def test_model_sql_is_the_prediction_join(people, tmp_path):
    tree(people, target="buys")
    people.execute(f"COPY people TO '{tmp_path}/people.parquet'")
    for source in ["people", f"{tmp_path}/*.parquet", "SELECT *, 'it''s' AS Prediction FROM people -- all"]:
        assert records(people, one(people, "FROM model_sql('m', ?)", source)) == records(
            people, "FROM predict('m', ?)", source
        )
