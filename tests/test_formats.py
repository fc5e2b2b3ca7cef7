"""Models stored by any released version still open and give the same answers."""

import json

import duckdb
import pytest
from support import PEOPLE, ROOT, column, records, rows, said

import sqlmine
from sqlmine.catalog.schema import FORMAT_VERSION
from sqlmine.forms import FORM_TABLES

FIXTURES = sorted((ROOT / "tests" / "formats").glob("*.sql"))


def leaves(value):
    items = list(value.items()) if isinstance(value, dict) else value
    return [leaf for item in items for leaf in leaves(item)] if isinstance(items, list | tuple) else [value]


@pytest.mark.parametrize("read_only", [False, True], ids=["writable", "read-only"])
@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.stem)
def test_stored_models_give_their_recorded_answers(tmp_path, fixture, read_only):
    with duckdb.connect(tmp_path / "old.duckdb") as con:
        con.execute(fixture.read_text("utf-8"))
    with sqlmine.connect(tmp_path / "old.duckdb", read_only=read_only) as con:
        for model, query, result in rows(con, "FROM expected"):
            recorded = [
                pytest.approx(x, rel=1e-4, abs=1e-6) if isinstance(x, float) else x for x in leaves(json.loads(result))
            ]
            assert leaves(rows(con, query, model)) == recorded, model


def test_a_stored_detector_with_another_methods_option_can_be_refitted(tmp_path):
    with duckdb.connect(tmp_path / "old.duckdb") as con:
        con.execute((ROOT / "tests" / "formats" / "1_isolation.sql").read_text("utf-8"))
    with sqlmine.connect(tmp_path / "old.duckdb") as con:
        con.execute(f"CREATE TABLE source AS {PEOPLE}")
        [row] = records(con, "CALL retrain('outlier-lof-outliers')")
        assert row["version"] == 2 and said(row, "trees does not apply")
        assert len(set(column(con, "SELECT fold FROM cross_validate('outlier-lof-outliers', folds := 2)"))) >= 2


@pytest.mark.parametrize("released", [False, True], ids=["empty", "first release"])
def test_an_attached_database_gains_the_tables_that_it_lacks(people, tmp_path, released):
    with duckdb.connect(tmp_path / "old.duckdb") as con:
        con.execute((ROOT / "tests" / "formats" / "1_first_algorithms.sql").read_text("utf-8") if released else "")
    people.execute(f"""ATTACH '{tmp_path}/old.duckdb'; CALL create_structure('old.base', 'people', key := 'id');
                       CALL train_naive_bayes('old.m', 'old.base', target := 'buys'); CALL publish_model('m')""")
    assert column(people, "SELECT bool_and(old.mining.predict_m(p) = predict('m', p)) FROM people p") == [True]


def test_every_form_has_a_fixture_of_the_current_format():
    recorded = set()
    for fixture in FIXTURES:
        with duckdb.connect().execute(fixture.read_text("utf-8")) as con:
            recorded.update(column(con, "SELECT form FROM mining.models WHERE format_version = ?", FORMAT_VERSION))
    assert recorded == set(FORM_TABLES), "record one with tests/formats/record.py"
