"""Large tables are kept in less memory, and no learner can tell."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import one, records, train

from sqlmine.data.narrowing import narrowed

RANDOM = np.random.default_rng(0)


@given(st.integers(1, 999_999), st.integers(-15, 15), st.sampled_from([-1, 1]))
def test_no_value_crosses_a_short_decimal(digits, exponent, sign):
    threshold = float(f"{sign * digits}e{exponent}")
    near = threshold * (1 + np.arange(-5, 6) * 2e-8)
    values = np.concatenate([near, np.nextafter(threshold, [-np.inf, np.inf]), np.linspace(-9, 9, 4000)])
    singles = narrowed(pa.array(values))
    assert singles.type == pa.float32()
    assert np.array_equal(singles.to_numpy().astype(float) <= threshold, values <= threshold)
    assert singles.to_numpy() == pytest.approx(values, rel=3e-7)


@pytest.mark.parametrize(
    ("values", "narrows"),
    [
        (RANDOM.standard_normal(9000), True),
        (RANDOM.lognormal(0, 5, 9000) * (RANDOM.random(9000) < 0.1), True),
        (RANDOM.choice([0.1, 19.99, np.nan, np.inf], 9000), True),
        (1e9 + RANDOM.random(9000) * 1000, False),
        (RANDOM.choice([1, 1 + 1e-12], 9000), False),
        (np.append(RANDOM.random(9000), 1e300), False),
        (RANDOM.random(9000) * 1e-60, False),
        (RANDOM.integers(-(2**31), 2**31, 9000), True),
        (np.array([0, 2**31]), False),
    ],
)
def test_only_what_loses_nothing_is_narrowed(values, narrows):
    column = narrowed(pa.array(values))
    assert column.type.bit_width == (32 if narrows else 64)
    assert np.array_equal(np.isfinite(column), np.isfinite(values))


def test_a_large_tables_rules_select_their_support(con):
    con.execute("""
        CREATE TABLE t AS
        SELECT if(i % 50 = 0, NULL, hash(i || 'x') % 100000 / 1000) AS x, 1e12 + hash(i || 'z') % 1000 / 8 AS late,
               'c' || hash(i) % 200 AS c, i % 1000 AS n, sin(coalesce(x, 0)) + (late > 1e12 + 50)::INTEGER AS y
        FROM range(140000) AS r(i)""")
    row = train(con, "t", algorithm="tree", target="y", holdout=0, max_depth=7, prune=False)
    assert row["metrics"]["r2"] > 0.3
    assert one(con, "SELECT importance FROM feature_importance('m') WHERE feature = 'late'") > 0.2
    counted = "SELECT predict_node('m', t) AS node, count(*) AS support FROM t GROUP BY 1 ORDER BY 1"
    leaves = "SELECT node, support FROM model_content('m') WHERE node_type = 'leaf' ORDER BY 1"
    assert records(con, counted) == records(con, leaves)
