"""DuckDB's settings change how a user's SQL is read, and must not change what sqlmine's own does."""

import duckdb
from support import PEOPLE, rows

import sqlmine

UNUSUAL = """
    SET default_order = 'desc'; SET default_null_order = 'nulls_first'; SET integer_division = true;
    SET ieee_floating_point_ops = false; SET immediate_transaction_mode = true;
    SET enable_view_dependencies = true; SET enable_macro_dependencies = true;
    SET scalar_subquery_error_on_multiple_rows = false; SET disable_timestamptz_casts = true;
    SET GLOBAL preserve_identifier_case = 'uppercase'; SET default_collation = 'nocase.noaccent'"""
TABLES = f"""
    CREATE TABLE people AS
    SELECT *, ['AA', 'Aa', 'é', 'e'][1 + id % 4] AS gene, [region] AS tags, region COLLATE nocase AS home, -age AS agé
    FROM ({PEOPLE});
    CREATE TABLE lines AS SELECT gene AS shop, id // 9 AS basket, region AS item FROM people;
    COPY people TO 'people.parquet'"""
SCRIPT = """
    SELECT training_rows FROM create_structure(
        'base', 'FROM people UNION ALL FROM people', discretize := {income: {method: 'equal_width', buckets: 3}});
    SELECT id FROM structure_cases('base') WHERE is_holdout;
    SELECT metrics FROM train_linear('m', 'base', target := 'spend', features := ['age', 'income', 'gene']);
    SELECT version FROM publish_model('m');
    SELECT predict('m', p), mining.predict_m(p) FROM people p LIMIT 9;
    SELECT metrics FROM train_tree('g', 'people', target := 'buys', max_depth := 3, per := 'gene');
    SELECT version FROM train_tree('ḿ', 'people', target := 'band', max_depth := 3);
    SELECT predict_histogram('g', p)[1].probability, predict('ḿ', p) FROM people p LIMIT 9;
    FROM evaluate('g'); FROM model_content('ḿ'); SELECT id FROM model_cases('ḿ', 'people', 1);
    SELECT metrics FROM train_apriori('b', 'lines', basket := 'basket', item := 'item', per := 'shop');
    FROM rules('b');
    SELECT metrics FROM train_trend('s', 'people', time := 'id', value := 'agé'); FROM forecast('s', 2);
    SELECT "rows" FROM predict_files('m', 'people.parquet', 'scored');
    CALL drop_model('ḿ'); SELECT name FROM mining.models ORDER BY trained_at ASC; SELECT count(*) FROM mining.heads"""


def results(settings, folder, monkeypatch):
    folder.mkdir()
    monkeypatch.chdir(folder)
    with sqlmine.register(duckdb.connect().execute(f"{TABLES}; {settings}")) as con:
        return {statement: rows(con, statement) for statement in SCRIPT.split(";")}


def test_unusual_settings_change_no_result(tmp_path, monkeypatch):
    assert results(UNUSUAL, tmp_path / "unusual", monkeypatch) == results("", tmp_path / "usual", monkeypatch)
