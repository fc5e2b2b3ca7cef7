"""DuckDB's settings change how a user's SQL is read, and must not change what sqlmine's own does."""

from support import PEOPLE, rows

import sqlmine

UNUSUAL = """
    SET default_order = 'desc'; SET default_null_order = 'nulls_first'; SET integer_division = true;
    SET ieee_floating_point_ops = false; SET immediate_transaction_mode = true;
    SET enable_view_dependencies = true; SET enable_macro_dependencies = true;
    SET scalar_subquery_error_on_multiple_rows = false; SET disable_timestamptz_casts = true"""
SCRIPT = """
    SELECT training_rows FROM create_structure('base', 'FROM people UNION ALL FROM people');
    SELECT metrics FROM train_linear('m', 'base', target := 'spend', exclude := ['buys']);
    SELECT version FROM publish_model('m');
    SELECT predict('m', p), mining.predict_m(p) FROM people p LIMIT 9;
    SELECT metrics FROM train_tree('g', 'people', target := 'buys', max_depth := 3, per := 'band');
    SELECT version FROM train_tree('t', 'people', target := 'band', max_depth := 3);
    SELECT predict_histogram('g', p), predict('t', p) FROM people p LIMIT 9;
    FROM evaluate('g'); FROM model_content('t'); SELECT id FROM model_cases('t', 'people', 1);
    SELECT training_rows FROM train_apriori('b', 'lines', basket := 'basket', item := 'item', per := 'shop');
    FROM rules('b');
    SELECT metrics FROM train_trend('s', 'people', time := 'id', value := 'spend'); FROM forecast('s', 2);
    CALL drop_model('t'); SELECT name FROM mining.models ORDER BY trained_at ASC"""


def results(settings):
    with sqlmine.connect() as con:
        con.execute(f"""CREATE TABLE people AS {PEOPLE};
                        CREATE TABLE lines AS SELECT id % 2 AS shop, id // 9 AS basket, region AS item FROM people;
                        {settings}""")
        return {statement: rows(con, statement) for statement in SCRIPT.split(";")}


def test_unusual_settings_change_no_result():
    assert results(UNUSUAL) == results("")
