"""A model meets a later source, whose classes, types, columns or row order have changed."""

import pytest
from support import one, records, refused, rows, said, train

TREE = {"algorithm": "tree", "max_depth": 2, "prune": False}
BAND = {"target": "band", "features": ["age"], **TREE}
TWO_BANDS = "FROM people WHERE band <> 'low'"


def retrain(con, source):
    [row] = records(con, "CALL retrain('m', ?)", source)
    return row


def test_an_inferred_positive_class_lasts_as_long_as_it_can(people):
    assert said(train(people, f"{TWO_BANDS} AND (band = 'middle' OR id < 300)", **BAND), "positive class is 'high'")
    retrain(people, f"{TWO_BANDS} AND (band = 'high' OR id < 300)")
    assert one(people, "SELECT probability FROM predict('m', 'SELECT 65 AS age')") == 1
    assert one(people, "SELECT min(value) FROM cross_validate('m', 'people', folds := 2) WHERE metric = 'f1'") > 0.9
    assert said(retrain(people, "FROM people WHERE band = 'middle' OR band = 'low' AND id < 300"), "class is 'low'")
    retrain(people, "people")
    assert one(people, "SELECT count(DISTINCT predict('m', p)) FROM people p") == 3


def test_an_option_that_no_longer_fits_is_blamed_on_its_model(people):
    train(people, TWO_BANDS, threshold=0.3, key="id", **BAND)
    with refused("threshold does not apply", "The model 'm@1' has it"):
        retrain(people, "people")
    for name, option in (("id", "key"), ("age", "features")):
        with refused(f"lacks '{name}', which the model 'm@1' has in its {option}"):
            retrain(people, f"SELECT * EXCLUDE ({name}) {TWO_BANDS}")
    with refused("'low' is not a class", "Leave the rows of other classes out"):
        people.execute("FROM evaluate('m', 'people')")


@pytest.mark.parametrize(
    ("target", "later"),
    [("DATE '2024-05-01' + (id % 3)::INTEGER", "TIMESTAMP"), ("(id % 3 / 10)::FLOAT", "DOUBLE")],
)
def test_classes_match_across_types(people, target, later):
    people.execute(f"CREATE TABLE t AS SELECT age // 15 AS x, {target} AS y FROM people")
    train(people, "t", target="y", task="classification", **TREE)
    source = f"SELECT x, y::{later} AS y FROM t"
    accuracy = one(people, "SELECT avg((predict('m', t) = y)::INTEGER) FROM t")
    assert one(people, "SELECT value FROM evaluate('m', ?) WHERE metric = 'accuracy'", source) == accuracy
    assert one(
        people, f"SELECT bool_and(predict_probability('m', t, y) = predict_probability('m', t, y::{later})) FROM t"
    )


def test_versions_compare_however_the_positive_class_is_spelled(people):
    train(people, "people", target="buys", features=["age", "region"], **TREE)
    retrain(people, "SELECT * REPLACE (if(buys, 'Yes', 'No') AS buys) FROM people")
    [(first,), (second,)] = rows(people, "SELECT value FROM compare_models(['m@1', 'm@2'])")
    assert first == second
    train(people, "people", target="buys", features=["age", "region"], positive=False, **TREE)
    with refused("cannot be compared", "positive class 'false'"):
        people.execute("FROM compare_models(['m@2', 'm@3'], 'people')")


@pytest.mark.parametrize(("source", "options"), [("s", {}), ("t", {"key": "id"})])
def test_a_holdout_that_ignores_row_order_stays_comparable(people, source, options):
    people.execute("CREATE TABLE t AS FROM people; CALL create_structure('s', 't', key := 'id')")
    train(people, source, target="spend", features=["age"], **options, **TREE)
    people.execute("CREATE OR REPLACE TABLE t AS FROM people ORDER BY income; CALL retrain('m')")
    [(first,), (second,)] = rows(people, "SELECT value FROM compare_models(['m@1', 'm@2'])")
    assert first == pytest.approx(second)
    people.execute("UPDATE t SET id = id + 1000; CALL retrain('m')")
    with refused("same holdout"):
        people.execute("FROM compare_models(['m@1', 'm@3'])")


def test_a_full_name_is_read_again_from_any_schema(people):
    people.execute("CREATE SCHEMA s; CREATE TABLE s.people AS FROM people LIMIT 50; USE s")
    train(people, "people", **BAND)
    for schema in ("main", "s"):  # the first retraining stores the full name
        people.execute(f"USE memory.{schema}")
        assert one(people, "SELECT training_rows FROM retrain('m')") == 50


def test_the_query_for_a_structure_reads_its_source(people):
    people.execute("CALL create_structure('s', 'FROM people WHERE id > 10', discretize := ['age'])")
    train(people, "s", **BAND)
    assert rows(people, one(people, "FROM model_sql('m', 's')")) == rows(people, "FROM predict('m', 's')")


def test_a_date_finds_a_category_that_was_a_timestamp(people):
    people.execute("CREATE TABLE t AS SELECT DATE '2024-05-01' + (id % 3)::INTEGER AS day, band FROM people")
    train(people, "SELECT day::TIMESTAMP_NS AS day, band FROM t", target="band", categorical=["day"], **TREE)
    for scored in ("FROM predict('m', 't')", one(people, "FROM model_sql('m', 't')")):
        assert one(people, f"SELECT bool_and(prediction = band) FROM ({scored})")


def test_a_group_without_known_targets_is_left_out(people):
    train(people, "people", per="region", **BAND)
    for region in ("East", "South"):  # the first group, and the last
        source = f"SELECT * REPLACE (if(region = '{region}', band, NULL) AS band) FROM people"
        assert rows(people, "SELECT DISTINCT region FROM evaluate('m', ?)", source) == [(region,)]
    with refused("no rows in which the target 'band' is known"):
        people.execute("FROM evaluate('m', 'SELECT * REPLACE (NULL::VARCHAR AS band) FROM people')")


def test_each_group_reads_its_text_as_it_did(people):
    source = "SELECT id <= 300 AS named, if(named, band, age::VARCHAR) AS x, spend FROM people"
    first = train(people, source, target="spend", per="named", **TREE)
    assert retrain(people, None)["metrics"] == first["metrics"]
    kinds = "SELECT list(kind ORDER BY member) FROM mining.features GROUP BY model_id"
    assert rows(people, kinds) == [(["number", "category"],)] * 2
