"""Data as people keep it gives the same result as clean data, or a message that names the cause."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import column, one, refused, rows, run_python, said, shared, train

from sqlmine.data import text
from sqlmine.data.encoding import Encoding, Feature
from sqlmine.data.reader import Reader
from sqlmine.data.vocabulary import count_spellings, learn_vocabulary

BASE = """SELECT (i % 97)::INTEGER AS x, ['red', 'green', 'blue'][1 + i % 3] AS c, x + 40.5 * (c = 'red')::INT AS y
          FROM range(600) t(i)"""


@pytest.fixture
def base(con):
    """The table `base`, and the model `clean` of it."""
    con.execute(f"CREATE TABLE base AS {BASE}")
    train(con, "base", "clean", target="y", epochs=5)
    return con


def scores(con, source, name="clean", options=""):
    return column(con, f"SELECT predict('{name}', t{options}) FROM ({source}) t")


def assert_like_clean(con, source, tolerance=0):
    """Rows spelled this way score like the clean rows, and train the same model."""
    expected = pytest.approx(scores(con, "FROM base"), abs=tolerance, rel=0)
    assert scores(con, source) == expected
    row = train(con, source, target="y", epochs=5)
    assert scores(con, source, "m") == expected
    return row


NUMERIC_TYPES = "TINYINT SMALLINT BIGINT HUGEINT UTINYINT USMALLINT UINTEGER UBIGINT UHUGEINT BIGNUM FLOAT DOUBLE"


@pytest.mark.parametrize("kind", [*NUMERIC_TYPES.split(), "DECIMAL(4, 1)", "DECIMAL(18, 3)", "DECIMAL(38, 10)"])
def test_every_numeric_type(base, kind):
    assert_like_clean(base, f"SELECT x::{kind} AS x, c, y FROM base")


@pytest.mark.parametrize(
    "columns",
    [
        "x::VARCHAR AS x, c, y",
        "' ' || x || '.0 ' AS x, c, y",
        "printf('%+e', x::DOUBLE) AS x, c, y::VARCHAR AS y",
        "x, c::ENUM('blue', 'red', 'green', 'unused') AS c, y",
        "x, CASE x % 4 WHEN 0 THEN upper(c) WHEN 1 THEN c || chr(9) WHEN 2 THEN chr(160) || c ELSE c END AS c, y",
        'x AS "X", c AS " c ", y AS "Y"',
    ],
)
def test_other_spellings(base, columns):
    assert_like_clean(base, f"SELECT {columns} FROM base")


@pytest.mark.parametrize(
    "setting",
    [
        "arrow_output_version = '1.5'; SET produce_arrow_string_view = true; SET arrow_output_list_view = true",
        "arrow_lossless_conversion = true",
        "arrow_large_buffer_size = true",
    ],
)
def test_arrow_settings_change_nothing(con, setting):
    source = f"""SELECT x::DECIMAL(5, 1) AS x, c, x % 2 = 0 AS even, [x % 5, x % 7] AS list, x::VARCHAR AS digits,
                        (x % 11)::HUGEINT AS huge, y > 60 AS y FROM ({BASE})"""
    results = []
    for name in ("before", "after"):
        train(con, source, name, target="y", epochs=3)
        con.execute(f"CALL import_model('copy', 'FROM export_model(''{name}'')')").fetchall()
        results.append([rows(con, "FROM predict('copy', ?)", source), rows(con, f"FROM evaluate('{name}')")])
        con.execute(f"SET {setting}")
    assert results[0] == results[1]


def test_the_largest_integers_keep_their_sign(con):
    source = f"SELECT (i % 2)::UHUGEINT * {2**128 - 1}::UHUGEINT AS x, i % 2 AS y FROM range(20) t(i)"
    train(con, source, target="y")
    assert rows(con, "SELECT predict('m', {x: 3e38}), predict('m', {x: 0})") == [(1, 0)]


@pytest.mark.parametrize(
    "x",
    [
        "x + 1700000000000000",
        "x / 100 + 1e9",
        "x * 1e-200",
        "x * 1e200",
        "DATE '2024-01-01' + x",
        "(DATE '2024-01-01' + x)::VARCHAR",
        "TIMESTAMP '2024-01-01' + to_milliseconds(x * 250)",
        "(TIMESTAMP '2024-01-01' + to_seconds(x))::TIMESTAMP_NS",
        "(TIMESTAMP '2024-01-01' + to_seconds(x))::TIMESTAMP_S",
        "TIMESTAMPTZ '2024-01-01 00:00:00+02' + to_hours(x)",
        "TIME '08:00' + to_minutes(x)",
        "to_days(x)",
        "[x]",
        "[x]::DECIMAL(5, 1)[1]",
    ],
)
def test_offsets_scales_dates_and_lists_lose_nothing(base, x):
    source = f"SELECT {x} AS x, c, y FROM base"
    train(base, source, target="y", epochs=5)
    assert scores(base, source, "m") == pytest.approx(scores(base, "FROM base"), abs=0.02)


def test_a_date_may_be_scored_as_a_timestamp_or_as_text(base):
    train(base, "SELECT DATE '2024-01-01' + x AS day, y FROM base", target="y", epochs=5)
    days = ["DATE '2024-02-01'", "TIMESTAMP '2024-02-01'", "'2024-02-01'", "'2024-02-01T02:00:00+02:00'"]
    assert len({one(base, f"SELECT predict('m', {{day: {day}}})") for day in days}) == 1
    unknown = ["NULL", "''", "'infinity'::DATE", "'-infinity'::TIMESTAMP"]
    assert len({one(base, f"SELECT predict('m', {{day: {day}}})") for day in unknown}) == 1
    with refused("'day'", "'2024-02-30'", in_a_row=True):
        base.execute("SELECT predict('m', {day: '2024-02-30'})").fetchall()
    with refused("'day'", "INTEGER", "DATE"):
        base.execute("SELECT predict('m', {day: 20240201})")


def test_lists(con):
    con.execute(
        "CREATE TABLE t AS SELECT [i % 7, i % 5, NULLIF(i % 3, 0)] AS v, i % 7 * 2.5 - i % 5 AS y FROM range(300) t(i)"
    )
    train(con, "t", "listed", target="y", epochs=5)
    train(con, "SELECT v[1] AS a, v[2] AS b, v[3] AS c, y FROM t", target="y", epochs=5)
    assert scores(con, "FROM t", "listed") == scores(con, "SELECT v[1] AS a, v[2] AS b, v[3] AS c FROM t", "m")
    mixed = scores(con, "FROM (VALUES (NULL), ([1, 2, 1]), ([]), ([NULL, NULL, NULL])) t(v)", "listed")
    assert (
        mixed[0] == mixed[2] == mixed[3] != mixed[1] == one(con, "SELECT predict('listed', {v: [1, 2, 1]::FLOAT[3]})")
    )
    assert one(con, "SELECT predict('listed', {v: NULL})") == mixed[0]
    with refused("'v'", "list of 2", "lists of 3", in_a_row=True):
        con.execute("SELECT predict('listed', {v: [1, 2]})").fetchall()
    with refused("'v'", "1 to 3"):
        train(con, "FROM t UNION ALL SELECT [1], 0", target="y", holdout=0)


def test_every_way_to_be_unknown_is_the_same(base):
    values = ["NULL", "NULL::INTEGER", "'nan'::DOUBLE", "'-inf'::FLOAT", "''", "'  '", "'N/A'", "'inf'"]
    found = {one(base, f"SELECT predict('clean', {{x: {x}, c: 'red'}}, strict := true)") for x in values}
    assert found == {one(base, "SELECT predict('clean', {c: 'red'}, partial := ['X'])")}
    found = {one(base, f"SELECT predict('clean', {{x: 5, c: {c}}})") for c in ["NULL", "''", "' '", "'mauve'", "7"]}
    assert found == {one(base, "SELECT predict('clean', {x: 5}, partial := true)")}
    nothing = one(base, "SELECT predict('clean', {other: 1}, partial := true)")
    assert one(base, "SELECT predict('clean', b) FROM (SELECT 1) LEFT JOIN base b ON false") == nothing


def test_being_unknown_can_be_the_signal(con):
    source = "SELECT CASE WHEN i % 3 > 0 THEN 1 END AS flag, i % 3 > 0 AS y FROM range(60) t(i)"
    assert train(con, source, target="y")["metrics"]["accuracy"] == 1


def test_strict_and_partial(base):
    with refused("'c'", "'mauve'", "strict"):
        base.execute("FROM predict('clean', 'SELECT 1 AS x, ''mauve'' AS c', strict := true)").fetchall()
    with refused("'c'", "'mauve'", "strict", in_a_row=True):
        base.execute("SELECT predict('clean', {x: 1, c: 'mauve'}, strict := true)").fetchall()
    assert scores(base, "SELECT 1 AS x, unnest(['RED ', NULL, '']) AS c", options=", strict := true")
    with refused("'clean'", "needs 'c'", "partial"):
        base.execute("SELECT predict('clean', t) FROM (SELECT x FROM base LIMIT 0) t")
    with refused("needs 'c'"):
        base.execute("SELECT predict('clean', {z: 1}, partial := ['x'])")
    with refused("needs 'x', 'c'"):
        base.execute("FROM predict('clean', 'SELECT 1 AS z')")
    with refused("partial names 'cc'", "Did you mean 'c'?"):
        base.execute("SELECT predict('clean', {x: 1}, partial := ['cc'])")


def test_a_column_with_the_name_of_the_alias_is_caught(base):
    with refused("VARCHAR", "alias"):
        base.execute("SELECT predict('clean', c) FROM base c")


def test_text_among_numbers(base):
    with refused("'x'", "'12 kg'", "not a number", in_a_row=True):
        base.execute("SELECT predict('clean', {x: '12 kg', c: 'red'})").fetchall()
    source = "SELECT CASE WHEN x % 20 = 0 THEN 'withheld' ELSE x::VARCHAR END AS x, c, y FROM base"
    assert said(train(base, source, target="y", epochs=5), "'x'", "'withheld'")
    train(base, "SELECT CASE WHEN x % 20 > 0 THEN x END AS x, c, y FROM base", "nulls", target="y", epochs=5)
    assert scores(base, source, "m") == scores(base, "SELECT TRY_CAST(x AS INT) AS x, c FROM (" + source + ")", "nulls")


@pytest.mark.parametrize(
    ("x", "remedy"),
    [
        ("x || ',5'", "decimal_separator"),
        ("format('{:,}', x * 11)", "thousands"),
        ("'$' || x", "translate"),
        ("x || '%'", "translate"),
        ("strftime(DATE '2024-01-01' + x, '%d/%m/%Y')", "dateformat"),
    ],
)
def test_local_spellings_are_never_taken_for_categories(base, x, remedy):
    with refused("'x'", remedy, "categorical"):
        train(base, f"SELECT {x} AS x, c, y FROM base", target="y")
    train(base, f"SELECT {x} AS x, c, y FROM base", target="y", categorical=["x"], epochs=1)


def test_categories_match_across_types(con):
    source = """SELECT i % 4 AS zone, ['Yes', 'No'][1 + i % 3 % 2] AS member, i % 4 % 3 * 2.5 + i % 3 % 2 AS y
                FROM range(200) t(i)"""
    train(con, source, target="y", categorical=["ZONE"], epochs=5)
    spellings = [("2", "'Yes'"), ("2.0", "true"), ("'02'", "'y'"), ("2::DOUBLE", "1")]
    assert (
        len({one(con, f"SELECT predict('m', {{zone: {z}, member: {m}}}, strict := true)") for z, m in spellings}) == 1
    )


@pytest.mark.parametrize(
    ("values", "typed"),
    [
        (["Yes", "No", "Maybe"], "true"),
        (["F", "M", "X"], "false"),
        (["1", "2", "3+"], "1.0::DOUBLE"),
        (["2024-01-01", "2024-01-02", "2024-01-03"], "TIMESTAMP '2024-01-01'"),
    ],
)
def test_a_category_matches_where_its_new_column_was_given_another_type(con, values, typed):
    kind = "DATE" if "TIMESTAMP" in typed else "VARCHAR"
    train(
        con,
        f"SELECT ({values}[1 + i % 3])::{kind} AS c, i % 3 * 1.5 AS y FROM range(30) t(i)",
        target="y",
        categorical="c",
    )
    assert one(con, f"SELECT predict('m', {{c: {typed}}}, strict := true)") == one(
        con, "SELECT predict('m', {c: ?})", values[0]
    )


@pytest.mark.parametrize("values", [["AA", "Aa", "aa"], ["1.1", "1.10", "1.100"]])
def test_values_that_only_look_alike_stay_apart(con, values):
    source = f"SELECT {values}[1 + i % 3] AS code, i % 3 AS y FROM range(90) t(i)"
    assert train(con, source, target="y", categorical=["code"])["metrics"]["accuracy"] == 1


@pytest.mark.parametrize(("values", "kept"), [("AA BB aa", 3), ("AA Aa aa", 3), ("A a", 2), ("M F m", 2)])
def test_a_rare_gene_is_no_slip(values, kept):
    *common, rare = values.split()
    assert len(learn_vocabulary(pa.array([*common, rare]), np.array([500] * len(common) + [1]))) == kept


def test_telco_with_its_blank_numbers(con):
    row = train(con, shared("tabular/telco_churn.csv"), target="churn")
    assert said(row, "'customerID'", "near-unique") and said(row, "'TotalCharges'", "numbers")
    assert row["metrics"]["auc"] > 0.82


@pytest.mark.soak
def test_a_hundred_thousand_categories_in_bounded_memory():
    pytest.importorskip("resource")
    code = """if True:
        import resource, sys, sqlmine
        con = sqlmine.connect()
        con.execute('''CREATE TABLE t AS SELECT 'shop ' || i % 100000 AS shop, i % 7 AS x, hash(i % 100000) % 2 AS y
                       FROM range(1500000) t(i)''')
        [row] = con.execute("CALL train_nn('m', 't', target := 'y', epochs := 3)").fetchall()
        con.execute("SELECT count(predict('m', t, strict := true)) FROM t").fetchall()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**30 if sys.platform == 'darwin' else 2**20)
        print(row[6]['accuracy'], peak)"""
    accuracy, gigabytes = map(float, run_python(code).split())
    assert accuracy > 0.9 and gigabytes < 1.5  # one-hot columns would take 600 GB


words = st.text(st.sampled_from("abAB É é高'\t"), max_size=20)


@given(st.lists(words, max_size=40), st.lists(st.none() | words, max_size=40))
def test_a_vocabulary_agrees_with_a_dictionary(seen, asked):
    seen = [*seen, "three"]  # not all short codes
    vocabulary = learn_vocabulary(*count_spellings([pa.array(seen)]))

    def key(word):
        return (word or "").strip(" \t").lower()

    codes = {key(value): code for code, value in enumerate(vocabulary.values.to_pylist())} | {"": -1}
    assert set(codes) == set(map(key, seen)) | {""}
    assert vocabulary.counts.tolist() == [sum(key(word) == k for word in seen) for k in list(codes)[:-1]]
    assert vocabulary.encode(pa.array(["pad", *asked, *seen])[1:]).tolist() == [
        codes.get(key(w), -2) for w in asked + seen
    ]


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1), st.sampled_from(["{!r}", " {:+.17E}"]))
def test_numbers_as_text_are_read_exactly(numbers, layout):
    values, stray = text.parse(pa.array(map(layout.format, numbers)), "number")
    assert np.array_equal(values, numbers) and not stray.any()


@given(
    st.lists(st.sampled_from(["red", " RED", "green", "a colour of many letters", "new", "", None]), min_size=1),
    st.sampled_from([pa.int8(), pa.int16(), pa.int32()]),
    st.integers(0, 3),
    st.booleans(),
)
def test_a_dictionary_of_texts_reads_as_the_texts_do(texts, indices, skipped, tells_unseen):
    known = ["red", "green", "a colour of many letters"]
    vocabulary = learn_vocabulary(pa.array(known), np.array([3, 2, 1]))
    encoding = Encoding([Feature("c", "VARCHAR", "category", 0, vocabulary)], tells_unseen)
    codes = {name: code for code, name in enumerate(known)} | {" RED": 0, "new": -2 if tells_unseen else -1}
    spelled = pa.array(["other"] * skipped + texts, pa.string())
    for array in (spelled, spelled.dictionary_encode().cast(pa.dictionary(indices, pa.string()))):
        batch = pa.StructArray.from_arrays([array], ["c"])[skipped:]
        assert list(Reader(encoding, [array.type], [0]).read(batch).codes[0]) == [codes.get(t, -1) for t in texts]
