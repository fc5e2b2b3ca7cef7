"""train_naive_bayes and train_bayes_net against scikit-learn, and against tables counted here."""

import numpy as np
import pytest
from linear_support import category, drawn_classes, numbers, probabilities, put
from scipy.special import softmax
from sklearn.metrics import mutual_info_score
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, GaussianNB
from support import column, one, refused, rows, said, shared, train


def fit(con, source="t", algorithm="naive_bayes", **options):
    return train(con, source, algorithm=algorithm, **{"target": "y", "holdout": 0} | options)


@pytest.mark.parametrize(("classes", "count"), [(2, 300), (4, 100_000)])
def test_mixed_scores_equal_the_librarys(con, classes, count):
    (x, z), (c, levels) = numbers(count), category(count)
    y, w = drawn_classes(np.column_stack([z, levels]), classes), 1.0 + np.arange(count) % 3
    flag, codes = z[:, 1:2] > 0.5, levels @ [[1], [2], [3]]
    put(con, "t", x, c=c, flag=flag[:, 0], y=y, w=w)
    fit(con, f"FROM t LIMIT {count - 50}", weight="w", smoothing=2)
    parts = (GaussianNB(var_smoothing=0), x), (CategoricalNB(alpha=2), codes), (BernoulliNB(alpha=2), flag)
    w = w[:-50]
    logs = sum(model.fit(own[:-50], y[:-50], w).predict_joint_log_proba(own[-50:]) for model, own in parts)
    expected = softmax(logs - 2 * np.log(np.bincount(y[:-50], w)), axis=1)
    assert probabilities(con, classes, f"(FROM t OFFSET {count - 50})") == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("algorithm", ["naive_bayes", "bayes_net"])
def test_a_table_of_counts_gives_the_model_of_its_rows(people, algorithm):
    people.execute(
        "CREATE TABLE t AS SELECT band, region, buys::INT AS y FROM people UNION ALL VALUES ('low', 'Up', 1)"
    )
    fit(people, "t", algorithm)
    expected = probabilities(people, 2, "t")
    fit(people, "SELECT *, count(*) AS n FROM t GROUP BY ALL", algorithm, weight="n")
    assert probabilities(people, 2, "t") == pytest.approx(expected)


@pytest.mark.parametrize("algorithm", ["naive_bayes", "bayes_net"])
def test_unknown_features_count_for_no_class_and_contributions_add_up(people, algorithm):
    fit(people, "SELECT age, income, region, buys AS y FROM people", algorithm)
    prior = one(people, "SELECT avg(buys::INTEGER) FROM people")
    unknown = "{age: NULL, income: NULL, region: 'Mars'}"
    assert one(people, f"SELECT predict_probability('m', {unknown}, true)") == pytest.approx(prior)
    sums = "list_sum([entry.contribution FOR entry IN explain_prediction('m', p)])"
    shares, totals = np.array(rows(people, f"SELECT predict_probability('m', p, true), {sums} FROM people p")).T
    assert shares == pytest.approx(1 / (1 + (1 - prior) / prior * np.exp(-totals)))


def test_a_number_that_is_constant_in_a_class_or_has_a_wild_value(con):
    x, z = numbers(400, 1)
    put(con, "t", x, y=z[:, 0] > 0)
    row = fit(con, "SELECT if(y, x0, 0) AS x0, y FROM t")
    assert said(row, "Constant in some class", "'x0'") and row["metrics"]["accuracy"] > 0.9
    assert not said(fit(con, "FROM t UNION ALL SELECT 1e12, true"), "Constant")
    found = one(con, "SELECT distribution FROM model_content('m') WHERE caption = 'x0 | y = false'")
    assert found == pytest.approx({"mean": x[x <= 0].mean(), "std": x[x <= 0].std()})


def test_bins_follow_a_number_that_is_no_bell_curve(con):
    x = np.random.default_rng(0).uniform(0, 6, (3000, 1))
    put(con, "t", x, y=x[:, 0] % 2 < 1)
    assert fit(con, bins=60)["metrics"]["accuracy"] > 0.97 > 0.7 > fit(con)["metrics"]["accuracy"]


def test_the_network_finds_a_chain_and_counts_its_tables(con):
    random = np.random.default_rng(0)
    y, a = random.integers(0, 2, 4000), random.integers(0, 3, 4000)
    b = (a + y + (random.random(4000) < 0.1)) % 3
    c = (b + (random.random(4000) < 0.2)) % 3
    put(con, "t", np.empty((4000, 0)), a=a, c=c, b=b, y=y)
    naive, net = (fit(con, algorithm=name, categorical=list("abc")) for name in ("naive_bayes", "bayes_net"))
    assert naive["metrics"]["accuracy"] < 0.7 and net["metrics"]["accuracy"] > 0.9
    edges = dict(rows(con, "SELECT caption, score FROM model_content('m') WHERE node_type = 'edge'"))

    def information(u, v):
        return sum(np.mean(y == k) * mutual_info_score(u[y == k], v[y == k]) for k in (0, 1))

    def table(values, parents, k):
        alone = (np.bincount(values[y == k]) + 1) / (np.sum(y == k) + 3)
        counts = np.histogram2d(parents[y == k], values[y == k], [np.arange(4)] * 2)[0] + 5 * alone
        return counts / counts.sum(axis=1, keepdims=True)

    assert edges == pytest.approx({"a -> b": information(a, b), "b -> c": information(b, c)})
    shown = one(con, "SELECT distribution FROM model_content('m') WHERE caption = 'b | y = 1, a: 2'")
    assert [shown[state] for state in "012"] == pytest.approx(table(b, a, 1)[2])
    roots = [np.mean(y == k) * (np.bincount(a[y == k]) + 1) / (np.sum(y == k) + 3) for k in (0, 1)]
    joint = np.array([roots[k][a] * table(b, a, k)[a, b] * table(c, b, k)[b, c] for k in (0, 1)])
    assert probabilities(con, 2, "t") == pytest.approx((joint / joint.sum(axis=0)).T)


def test_adult(con):
    """UCI's notes give naive Bayes an error of 16.12%."""
    source = f"SELECT * EXCLUDE (split), split = 'test' AS held FROM '{shared('tabular/adult.parquet')}'"
    naive, net = (fit(con, source, name, target="income", holdout="held") for name in ("naive_bayes", "bayes_net"))
    assert naive["metrics"]["accuracy"] > 0.825 and net["metrics"]["accuracy"] > 1 - 0.1612


def test_bins_of_dates_read_as_dates(con):
    fit(con, "SELECT DATE '2024-01-01' + i::INTEGER AS day, i < 5 AS y FROM range(10) t(i)", bins=2)
    [table, _] = column(con, "SELECT distribution FROM model_content('m') WHERE node_type = 'table'")
    assert list(table) == ["< 2024-01-06", ">= 2024-01-06"]


def test_the_network_refuses_too_many_inputs(con):
    with refused("1,001 inputs", "train_naive_bayes"):
        fit(con, "SELECT range(i, i + 1001) AS v, i < 2 AS y FROM range(4) t(i)", "bayes_net")
