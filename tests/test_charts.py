"""roc_curve, lift_chart and profit_chart."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from support import column, one, refused, rows, train

from sqlmine.assess.curves import Ranking

# A shallow tree of a noisy class gives a few scores, each shared by many rows.
NOISY = "SELECT age, income, region, band, buys <> (hash(id, 9) % 5 = 0) AS buys FROM people"
ROC = "SELECT false_positive_rate, true_positive_rate, threshold FROM roc_curve"
labelled_scores = st.lists(st.tuples(st.booleans(), st.integers(0, 5)), min_size=2, max_size=40).filter(
    lambda pairs: len({label for label, _ in pairs}) == 2
)


@pytest.fixture
def shop(people):
    people.execute(f"CREATE TABLE shop AS {NOISY}")
    train(people, "shop", "small", "tree", target="buys", max_depth=2, prune=False)
    train(people, "shop", "big", "tree", target="buys", max_depth=5, prune=False)
    return people


def scored(con, model):
    return np.array(rows(con, "SELECT buys, predict_probability(?, s, true) FROM shop s", model), float).T


@given(labelled_scores)
def test_a_ranking_has_the_roc_curve_of_scikit_learn(pairs):
    labels, scores = np.array(pairs, float).T
    ranking = Ranking.of(labels == 1, scores)
    expected = metrics.roc_curve(labels, scores, drop_intermediate=False)
    assert np.array_equal([*ranking.roc(), ranking.thresholds], expected)


@given(labelled_scores, st.integers(1, 12))
def test_gains_give_tied_rows_equal_parts_of_their_positives(pairs, steps):
    labels, scores = np.array(pairs, float).T
    ordered = np.repeat(np.sort(scores)[::-1], steps)  # each row in `steps` slices, so that every share is whole
    worth = np.cumsum([labels[scores == score].mean() for score in ordered]) / len(ordered)
    gains, ends = Ranking.of(labels == 1, scores).gains(steps), np.arange(1, steps + 1) * len(pairs) - 1
    assert gains.found == pytest.approx(worth[ends])
    assert np.array_equal(gains.threshold, ordered[ends])


def test_roc_curves_of_a_source_equal_those_of_scikit_learn(shop):
    for model in ("small", "big"):
        found = rows(shop, f"{ROC}(['small', 'big'], 'shop') WHERE model = ?", model)
        assert np.array_equal(np.transpose(found), metrics.roc_curve(*scored(shop, model), drop_intermediate=False))


def test_a_source_of_many_batches_counts_each_row_once(shop):
    shop.execute("CREATE OR REPLACE TABLE shop AS SELECT s.* REPLACE (age + i % 7 AS age) FROM shop s, range(250) r(i)")
    found = rows(shop, f"{ROC}('big', 'shop')")
    assert np.array_equal(np.transpose(found), metrics.roc_curve(*scored(shop, "big"), drop_intermediate=False))
    assert one(shop, "SELECT sum(count) FROM confusion_matrix('big', 'shop')") == one(shop, "SELECT count(*) FROM shop")


def test_the_area_under_the_holdouts_curve_is_the_auc(shop):
    false, true, _ = np.transpose(rows(shop, f"{ROC}('big')"))
    assert metrics.auc(false, true) == pytest.approx(
        one(shop, "SELECT value FROM evaluate('big') WHERE metric = 'auc'")
    )
    assert rows(shop, "SELECT DISTINCT model, data, rows FROM roc_curve('big@1')") == [("big@1", "holdout", 120)]


def test_lift_and_profit_follow_from_the_best_rows(shop):
    labels, scores = scored(shop, "small")
    best = scores == scores.max()
    lift = rows(shop, "SELECT share, threshold, captured, lift FROM lift_chart('small', 'shop', steps := 600)")
    captured = labels[best].sum() / labels.sum()
    assert lift[best.sum() - 1] == pytest.approx((best.mean(), scores.max(), captured, captured / best.mean()))
    assert lift[-1] == pytest.approx((1, scores.min(), 1, 1))
    money = "population := 6000, fixed_cost := 50, cost := 3, revenue := 15"
    profit = column(shop, f"SELECT profit FROM profit_chart('small', 'shop', steps := 600, {money})")
    assert profit[best.sum() - 1] == pytest.approx(10 * (15 * labels[best].sum() - 3 * best.sum()) - 50)
    assert column(shop, "SELECT share FROM lift_chart('small')") == [i / 100 for i in range(1, 101)]


def test_one_class_of_many_is_ranked_against_the_rest(shop):
    train(shop, "SELECT band, region, income + hash(age) % 50000 AS x FROM shop", "m", "tree", target="band")
    with refused("positive :=", "'middle'"):
        shop.execute("FROM roc_curve('m')")
    source = "SELECT band, region, income AS x FROM shop"
    labels, scores = zip(*rows(shop, f"SELECT band, predict_probability('m', s, 'low') FROM ({source}) s"), strict=True)
    expected = metrics.roc_curve(labels, scores, pos_label="low", drop_intermediate=False)
    assert np.array_equal(np.transpose(rows(shop, f"{ROC}('m', ?, positive := 'LOW')", source)), expected)


def test_groups_lead_and_are_null_for_a_model_without_them(shop):
    train(shop, "shop", "each", "tree", target="buys", per="band", holdout=0.3)
    found = rows(shop, "SELECT #1, #2, rows FROM lift_chart(['small', 'each'], 'shop', steps := 1)")
    assert found == [(None, "small", 600), *((band, "each", 200) for band in ("high", "low", "middle"))]
    assert column(shop, "SELECT rows FROM lift_chart('each', steps := 1)") == [60] * 3


def test_outlier_scores_are_ranked_against_a_label(shop):
    for name, trees in (("few", 3), ("many", 20)):
        train(shop, "shop", name, "outlier", exclude=["buys"], trees=trees)
    labels, scores = zip(*rows(shop, "SELECT buys, outlier_score('few', s) FROM shop s"), strict=True)
    found = rows(shop, f"{ROC}(['many', 'few'], label := 'buys') WHERE model = 'few'")
    assert np.array_equal(np.transpose(found), metrics.roc_curve(labels, scores, drop_intermediate=False))
    with refused("'few'", "label :="):
        shop.execute("FROM lift_chart('few')")


def test_rates_are_null_without_positives(shop):
    assert one(shop, "SELECT count(lift) FROM lift_chart('small', 'FROM shop WHERE NOT buys')") == 0


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("lift_chart('spend')", ["'spend'", "regression"]),
        ("roc_curve([])", ["models must"]),
        ("roc_curve(['small', 'smal'])", ["no model 'smal'"]),
        ("roc_curve('small', positive := 'maybe')", ["'maybe' is not a class"]),
        ("profit_chart('small', cost := 1)", ["revenue"]),
        ("profit_chart('small', revenue := 1, population := 0)", ["population"]),
        ("lift_chart('small', 'SELECT age FROM shop')", ["lacks 'buys'"]),
    ],
)
def test_charts_refuse(shop, call, words):
    train(shop, "SELECT age, spend FROM people", "spend", "tree", target="spend")
    with refused(*words):
        shop.execute(f"FROM {call}").fetchall()
