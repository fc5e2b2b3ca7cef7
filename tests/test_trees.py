"""train_tree, train_forest, train_boost and train_adaboost against published results and other libraries."""

import re

import lightgbm
import numpy as np
import pyarrow as pa
import pytest
from sklearn.ensemble import AdaBoostClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from support import column, one, refused, rows, said, shared, train

from sqlmine.learners.trees import limits

ALGORITHMS = ["tree", "forest", "boost", "adaboost"]


def made_up(con, count, classes, values=None, seed=0):
    """The table t with features x0 to x3, a target y and weights w; returned as arrays too."""
    random = np.random.default_rng(seed)
    x = random.standard_normal((count, 4)).astype(np.float32).astype(float)
    x = x if values is None else np.round(x * values / 8)
    y = np.sin(x[:, 0] / x.std()) + x[:, 1] * x[:, 2] / x.var() + 0.5 * random.standard_normal(count)
    y = np.searchsorted(np.quantile(y, np.arange(1, classes) / classes), y) if classes else y
    w = random.uniform(0.2, 3, count)
    con.from_arrow(pa.table({f"x{i}": x[:, i] for i in range(4)} | {"y": y, "w": w})).create("t")
    return x, y, w / w.mean()


def outputs(con, classes):
    scored = ", ".join(f"predict_probability('m', t, {k})" for k in range(classes)) or "predict('m', t)"
    return np.squeeze(rows(con, f"SELECT {scored} FROM t"))


def test_id3_on_the_textbooks_sales(con):
    row = train(con, shared("textbook/sales_data.csv"), algorithm="tree", target="销量", method="id3")
    first = rows(con, "SELECT caption, support FROM model_content('m') WHERE parent = 0 ORDER BY support")
    assert first == [("是否周末 = 是", 14), ("是否周末 = 否 or unknown", 20)]
    assert row["metrics"]["accuracy"] == pytest.approx(26 / 34)
    assert one(con, "SELECT gain FROM mining.tree_nodes WHERE node = 0") == pytest.approx(0.139394, abs=1e-6)


def test_defaults_on_adult(con):
    source = f"SELECT * REPLACE (split = 'test' AS split) FROM '{shared('tabular/adult.parquet')}'"
    c45 = train(con, source, algorithm="tree", target="income", holdout="split", method="c45")
    assert 1 - c45["metrics"]["accuracy"] <= 0.155
    boost = train(con, source, algorithm="boost", target="income", holdout="split")
    assert boost["metrics"]["auc"] >= 0.925 and said(boost, "early stopping")
    log = column(con, "SELECT value FROM training_log('m') WHERE metric = 'validation_loss' ORDER BY step")
    assert one(con, "SELECT count(*) FROM model_content('m') WHERE parent = 0") == pytest.approx(
        np.argmin(log) + 1, abs=2
    )
    forest = train(con, source, algorithm="forest", target="income", holdout="split", trees=50)
    assert forest["metrics"]["oob_error"] == pytest.approx(1 - forest["metrics"]["accuracy"], abs=0.01)


def test_boosting_on_california_housing(con):
    row = train(con, shared("tabular/california_housing.parquet"), algorithm="boost", target="median_house_value")
    assert row["metrics"]["r2"] >= 0.82


@pytest.mark.parametrize("alpha", [0, 0.004])
@pytest.mark.parametrize(
    ("classes", "criterion"), [(0, "squared"), (2, "gini"), (2, "entropy"), (4, "gini"), (4, "entropy")]
)
def test_cart_is_scikit_learns(con, classes, criterion, alpha):
    x, y, w = made_up(con, 3000, classes)
    options = {"max_depth": 5, "min_leaf": 7, "prune": alpha, "criterion": criterion}
    train(con, "t", algorithm="tree", target="y", weight="w", holdout=0, **options)
    peer = DecisionTreeClassifier(criterion=criterion) if classes else DecisionTreeRegressor()
    peer.set_params(max_depth=5, min_samples_leaf=7, ccp_alpha=alpha).fit(x, y, w)
    assert outputs(con, classes) == pytest.approx(peer.predict_proba(x) if classes else peer.predict(x))
    importance = column(con, "SELECT importance FROM feature_importance('m') ORDER BY feature")
    assert importance == pytest.approx(peer.feature_importances_, abs=1e-5)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_boosting_is_lightgbms(con, classes):
    """On so few distinct values, both bin exactly. Two threads share 60,000 rows."""
    x, y, w = made_up(con, 60_000, classes, values=40)
    train(con, "t", algorithm="boost", target="y", weight="w", holdout=0, trees=5, max_depth=4, min_leaf=1, l2=2)
    objective = {0: {}, 2: {"objective": "binary"}, 3: {"objective": "multiclass", "num_class": 3}}[classes]
    options = {"max_depth": 4, "min_data_in_leaf": 0, "min_data_in_bin": 1, "lambda_l2": 2, "verbose": -1}
    peer = lightgbm.train(options | objective, lightgbm.Dataset(x, y, weight=w), 5).predict(x)
    assert (outputs(con, classes)[:, 1] if classes == 2 else outputs(con, classes)) == pytest.approx(peer, abs=1e-5)


@pytest.mark.parametrize("classes", [2, 3])
def test_adaboost_is_scikit_learns(con, classes):
    x, y, w = made_up(con, 800, classes)
    train(con, "t", algorithm="adaboost", target="y", weight="w", holdout=0, trees=15, max_depth=2, learning_rate=0.7)
    peer = AdaBoostClassifier(DecisionTreeClassifier(max_depth=2), n_estimators=15, learning_rate=0.7).fit(x, y, w)
    assert column(con, "SELECT predict('m', t) FROM t") == peer.predict(x).tolist()


def test_adaboost_ends_at_a_flawless_tree(people):
    row = train(people, "SELECT age, age > 40 AS old FROM people", algorithm="adaboost", target="old")
    assert said(row, "no error") and row["metrics"]["accuracy"] == 1


def test_c45_prefers_few_branches_where_id3_takes_many(con):
    source = """SELECT 'n' || i // 2 AS name, i // 2 % 2 = 0 AS y, y <> (i % 20 = 0) AS hint, 'k' || i % 3 AS noise
                FROM range(80) r(i)"""
    for method, feature, branches in [("id3", "name", 40), ("c45", "hint", 2)]:
        train(con, source, algorithm="tree", target="y", method=method)
        captions = column(con, "SELECT caption FROM model_content('m') WHERE parent = 0")
        assert len(captions) == branches and all(caption.startswith(feature) for caption in captions)


@pytest.mark.parametrize("method", ["cart", "c45"])
@pytest.mark.parametrize("count", [2000, 30_000])
def test_pruning_keeps_the_signal_and_drops_the_noise(con, method, count):
    source = f"""SELECT hash(i || 'x') % 100 AS x, hash(i || 'z') % 100 AS z, (x < 30) <> (hash(i) % 10 = 0) AS y
                 FROM range({count}) r(i)"""
    train(con, source, algorithm="tree", target="y", method=method, holdout=0)
    assert column(con, "SELECT support FROM model_content('m') ORDER BY node")[0] == count
    assert sorted(column(con, "SELECT caption FROM model_content('m') WHERE node > 0")) == [
        "x <= 29.5",
        "x > 29.5 or unknown",
    ]


@pytest.mark.parametrize("method", ["cart", "c45"])
@pytest.mark.parametrize("if_unknown", [True, False])
def test_a_split_learns_where_unknown_values_go(con, method, if_unknown):
    for x in ("i % 10", "'v' || (i % 10 < 3)"):
        source = f"SELECT if(i < 90, {x}, NULL) AS x, if(i < 90, i % 10 < 3, {if_unknown}) AS y FROM range(99) r(i)"
        row = train(con, source, algorithm="tree", target="y", method=method, max_depth=1)
        assert row["metrics"]["accuracy"] == 1 and one(con, "SELECT predict('m', {x: NULL})") is if_unknown


@pytest.mark.parametrize(("levels", "classes", "depth"), [(200, 2, 1), (700, 2, 4), (60, 12, 12)])
def test_categories_split_as_sets(con, levels, classes, depth):
    source = f"SELECT 'c' || i % {levels} AS c, (hash(c) % {classes})::INTEGER AS y FROM range(20 * {levels}) r(i)"
    assert train(con, source, algorithm="tree", target="y", max_depth=depth)["metrics"]["accuracy"] == 1


@pytest.mark.parametrize(("target", "metric"), [("signal", "r2"), ("signal > 0.5", "auc")])
def test_boosting_tells_a_category_of_many_values_from_luck(con, target, metric):
    source = f"""SELECT x, shop, zip, {target} AS y FROM (
        SELECT hash(i || 'x') % 100 AS x, hash(i || 's') % 200 AS s, 's' || s AS shop, 'z' || hash(i) % 500 AS zip,
               x / 100 + (s % 2 - 0.5) / 2 + hash(i || 'e') % 100 / 50 - 1 AS signal
        FROM range(8000) r(i))"""
    plain, with_shop, with_both = (
        train(con, source, algorithm="boost", target="y", features=features)["metrics"][metric]
        for features in (["x"], ["x", "shop"], ["x", "shop", "zip"])
    )
    assert with_shop > plain + 0.02 and with_both == pytest.approx(with_shop, abs=0.015)


def test_a_category_of_rare_values_is_left_out_only_if_it_harms_the_tree(con):
    source = """SELECT hash(i || 'x') % 100 AS x, hash(i || 't') % {} AS t, 't' || t AS ticket, {} AS y
                FROM range(1000) r(i)"""
    options = {"algorithm": "tree", "target": "y", "exclude": ["t"]}
    row = train(con, source.format(900, "(x > 50) <> (hash(i) % 4 = 0)"), **options)
    assert row["metrics"]["auc"] > 0.68 and said(row, "Left out", "'ticket'")
    assert one(con, "SELECT predict('m', {x: 90})") is True
    assert train(con, source.format(120, "t % 2 = 0"), **options)["metrics"]["auc"] > 0.95


def noisy_rows(con, count):
    """`t` has so many rows, and `fresh` more. Only x0 tells anything about the class."""
    random = np.random.default_rng(count)
    x = random.standard_normal((8, count + 2000))
    columns = {f"x{i}": each for i, each in enumerate(x)} | {"y": x[0] + random.logistic(size=x.shape[1]) > 1.6}
    con.from_arrow(pa.table(columns)[:count]).create("t")
    con.from_arrow(pa.table(columns)[count:]).create("fresh")


def test_boosting_on_few_noisy_rows_beats_a_constant(con):
    noisy_rows(con, 300)
    train(con, "t", algorithm="boost", target="y")
    [(loss, baseline)] = rows(con, "SELECT value, baseline FROM evaluate('m', 'fresh') WHERE metric = 'log_loss'")
    assert loss < baseline


def test_boosting_fits_all_of_a_small_table_for_the_rounds_that_it_names(con):
    noisy_rows(con, 150)
    rounds = int(re.search(r"trees := (\d+)", " ".join(train(con, "t", algorithm="boost", target="y")["notes"]))[1])
    train(con, "t", algorithm="boost", target="y", trees=rounds)
    scores = "SELECT predict_probability('m@1', f, true) = predict_probability('m@2', f, true) AS same FROM fresh f"
    assert one(con, f"SELECT bool_and(same) FROM ({scores})")


def test_a_forest_is_never_certain(con):
    train(con, "SELECT i % 2 AS x, x = 1 AS y FROM range(99) r(i)", algorithm="forest", target="y")
    chances = one(con, "SELECT [p.probability FOR p IN predict_histogram('m', {x: 1})]")
    assert chances == pytest.approx([0.995, 0.005], abs=5e-4) and sum(chances) == pytest.approx(1)


def test_boosting_stops_once_the_classes_are_apart(con):
    row = train(con, "SELECT i % 100 AS x, x > 30 AS y FROM range(1000) r(i)", algorithm="boost", target="y")
    assert row["metrics"]["accuracy"] == 1 and not said(row, "did not converge")


@pytest.mark.parametrize("algorithm", ["tree", "forest"])
def test_default_leaves_are_large_enough_for_the_model_to_fit(con, monkeypatch, algorithm):
    made_up(con, 3000, 20)
    monkeypatch.setattr(limits, "_MODEL_NUMBERS", 30_000 * (100 if algorithm == "forest" else 1))
    assert said(train(con, "t", algorithm=algorithm, target="y"), "min_leaf := 5")


@pytest.mark.parametrize("algorithm", ["tree", "forest", "boost"])
def test_targets_and_bins_past_their_limits_are_refused(con, monkeypatch, algorithm):
    source = "SELECT i % 500 AS x, x * {} AS y FROM range(1000) r(i)"
    for factor, advice in [("1e-200", "Multiply"), ("1e149", "Divide")]:
        with refused("target", advice):
            train(con, source.format(factor), algorithm=algorithm, target="y")
    monkeypatch.setattr(limits, "MAX_FINE_CELLS", 1000)
    with refused("bins := 5000", "exhaust memory"):
        train(con, source.format("1e-90"), algorithm=algorithm, target="y", bins=5000)
    assert train(con, source.format("1e-90"), algorithm=algorithm, target="y")["metrics"]["r2"] > 0.99


def test_adaboost_goes_on_at_a_tiny_learning_rate(people):
    assert said(train(people, "people", algorithm="adaboost", target="buys", learning_rate=1e-12), "100 rounds")


def test_a_tree_solves_xor_although_no_first_split_gains(con):
    source = "SELECT i % 2 AS a, i // 2 AS b, a <> b AS y FROM range(4) r(i)"
    assert train(con, source, algorithm="tree", target="y")["metrics"]["accuracy"] == 1


def test_a_rare_flag_in_a_large_table_can_be_split_on(con):
    source = "SELECT (i = 77777)::INTEGER AS flag, 1e9 + flag AS y FROM range(200000) r(i)"
    train(con, source, algorithm="tree", target="y", holdout=0, prune=False)
    assert one(con, "SELECT predict('m', {flag: 1})") == 1e9 + 1


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_row_and_class_weights_move_the_prediction(con, algorithm):
    con.execute(
        "CREATE TABLE t AS SELECT i % 2 AS x, i % 10 = 0 OR i % 50 = 1 AS y, 1 + 9 * y::INT AS w FROM range(2000) r(i)"
    )
    for options, predicted in [({}, False), ({"weight": "w"}, True), ({"class_weight": "balanced"}, True)]:
        train(con, "t", algorithm=algorithm, target="y", features=["x"], **options)
        assert rows(con, "SELECT predict('m', {x: 0}), predict('m', {x: 1})") == [(predicted, False)]


def test_growth_resumes_after_a_pause(con, monkeypatch):
    made_up(con, 60_000, 2)
    train(con, "t", algorithm="tree", target="y", max_depth=7)
    whole = outputs(con, 2)
    monkeypatch.setattr("sqlmine.learners.trees.resident.CALL_WORK", 1)
    train(con, "t", algorithm="tree", target="y", max_depth=7)
    assert (outputs(con, 2) == whole).all()


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_models_that_would_exhaust_memory_are_refused(con, monkeypatch, algorithm):
    with refused("50,000 different values"):
        train(con, "SELECT i % 9 AS x, 'v' || i AS y FROM range(50000) r(i)", algorithm=algorithm, target="y")
    made_up(con, 3000, 2)
    with refused("max_depth", "200"):
        train(con, "t", algorithm=algorithm, target="y", max_depth=10_000)
    if algorithm == "tree":
        monkeypatch.setattr(limits, "_MODEL_NUMBERS", 1000)
    with refused("exhaust memory", "max_depth", "min_leaf"):
        many = {} if algorithm == "tree" else {"trees": 100_000}
        train(con, "t", algorithm=algorithm, target="y", max_depth=50, min_leaf=2, **many)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"target": "spend", "method": "c45"}, ["needs classes", "'cart'"]),
        ({"target": "spend", "criterion": "gini"}, ["'gini'", "'squared'"]),
        ({"target": "buys", "method": "id3", "prune": 0.1}, ["prune", "true or false"]),
    ],
)
def test_options_that_do_not_fit_are_refused(people, options, words):
    with refused(*words):
        train(people, "people", algorithm="tree", **options)
