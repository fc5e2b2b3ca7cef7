"""predict_interval."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import column, one, refused, rows, shared, train

from sqlmine.assess.assessment import Assessment
from sqlmine.assess.margins import Margins

SPEND = "SELECT age, region, band, spend FROM people"
BOUNDS = "SELECT predict_interval(?, p) FROM people p"


@given(st.integers(1, 3000), st.integers(1, 999))
def test_a_margin_is_the_conformal_order_statistic(count, thousandths):
    errors = np.random.default_rng(count).normal(size=count)
    margins = Margins.of(Assessment(None, errors, np.zeros((1, count))))
    rank = -(thousandths * (count + 1) // -1000)
    assert margins.at(np.array(thousandths / 1000)) == [*np.sort(abs(errors)), math.inf][rank - 1]


@pytest.mark.parametrize("algorithm", ["boost", "tree"])
def test_intervals_cover_fresh_houses(con, algorithm):
    con.execute(f"CREATE TABLE houses AS FROM '{shared('tabular/california_housing.parquet')}'")
    train(con, "FROM houses WHERE rowid % 5 < 4", "m", algorithm, target="median_house_value")
    covered = """SELECT avg((median_house_value BETWEEN bounds.lower AND bounds.upper)::INTEGER)
                 FROM (SELECT *, predict_interval('m', h, level := ?) AS bounds FROM houses h WHERE rowid % 5 = 4)"""
    assert 0.87 <= one(con, covered, None) <= 0.93
    assert 0.47 <= one(con, covered, 0.5) <= 0.53


def test_the_level_may_differ_by_row_and_bounds_surround_the_prediction(people):
    train(people, SPEND, "m", "tree", target="spend")
    found = rows(
        people,
        """SELECT predict('m', p), unnest(predict_interval('m', p, level))
           FROM people p, unnest([0.5, 0.9, 0.999]) l(level) WHERE id = 1 ORDER BY level""",
    )
    (middle, *half), (_, *most), (_, *beyond) = found
    assert most[0] < half[0] < middle < half[1] < most[1]
    assert sum(most) / 2 == pytest.approx(middle)
    assert beyond == [-math.inf, math.inf]  # 120 rows cannot vouch for it
    with refused("level cannot be 90", in_a_row=True):
        people.execute("SELECT predict_interval('m', p, level := 90) FROM people p").fetchall()


def test_margins_travel_with_an_export_and_are_found_again_from_the_holdout(people):
    train(people, SPEND, "m", "tree", target="spend")
    expected = column(people, BOUNDS, "m")
    people.execute("CALL import_model('copy', 'FROM export_model(''m'')')")
    assert column(people, BOUNDS, "copy") == expected
    people.execute("DROP TABLE mining.margins")
    assert column(people, BOUNDS, "m") == expected
    with refused("'copy@1' has none"):
        column(people, BOUNDS, "copy")


def test_each_group_has_its_own_margin_or_none(people):
    source = (
        "SELECT age, band, spend * if(band = 'low', 100, 1) AS spend, id % 5 = 0 AND band <> 'high' AS held FROM people"
    )
    train(people, source, "m", "tree", target="spend", per="band", holdout="held")
    width = """SELECT band, max(b.upper - b.lower)
               FROM (SELECT band, predict_interval('m', p) AS b FROM people p) GROUP BY ALL"""
    widths = dict(rows(people, width))
    assert widths["high"] is None
    assert widths["low"] > 30 * widths["middle"]


def test_models_that_have_no_errors_to_go_by_are_refused(people):
    train(people, SPEND, "all", "tree", target="spend", holdout=0)
    train(people, SPEND, "classes", "tree", target="band")
    for model, advice in {"all": "holdout := 0.2", "classes": "predict_histogram"}.items():
        with refused("predict_interval", advice):
            column(people, BOUNDS, model)
