"""cross_validate, tune and compare_models."""

import json
import pickle

import numpy as np
import pytest
from support import column, one, records, refused, rows, train

from sqlmine.data.spill import Spill
from sqlmine.training import folds, trials
from sqlmine.training.validating import NO_SKILL

SHOP = "SELECT id, age, income, region, band, buys <> (hash(id, 9) % 8 = 0) AS buys FROM people"
NOISE = "SELECT hash(i, 1) % 100 AS a, hash(i, 2) % 100 AS b, hash(i, {0}, 3) % 1000 < 500 AS y FROM range({1}) r(i)"


@pytest.fixture
def shop(people):
    people.execute(f"CREATE TABLE shop AS {SHOP}")
    train(people, "shop", "m", "tree", target="buys", max_depth=3, prune=False)
    return people


def values(con, call, metric):
    return column(con, f"SELECT value FROM {call} WHERE metric = ?", metric)


def test_leaving_each_key_out_equals_training_without_it(people):
    people.execute("CREATE TABLE t AS SELECT id % 3 AS part, income, region, spend FROM people")
    options = {"target": "spend", "key": "part", "max_depth": 2, "prune": False}
    train(people, "t", "m", "tree", **options)
    expected = []
    for part in range(3):  # each has incomes of its own, so bins learned from all rows would give other thresholds
        train(people, f"FROM t WHERE part <> {part}", "rest", "tree", holdout=0, **options)
        expected += values(people, f"evaluate('rest', 'FROM t WHERE part = {part}')", "rmse")
    assert sorted(values(people, "cross_validate('m', 't', folds := 3)", "rmse")) == pytest.approx(sorted(expected))
    with refused("4 folds", "different keys"):
        values(people, "cross_validate('m', folds := 4)", "rmse")


def test_folds_are_even_stratified_and_the_same_at_any_thread_count(shop):
    found = records(shop, "FROM cross_validate('m')")
    accuracies = [row for row in found if row["metric"] == "accuracy"]
    assert [(row["fold"], row["rows"]) for row in accuracies] == [(fold, 120) for fold in range(1, 6)]
    assert np.ptp([row["baseline"] for row in accuracies]) < 1.5 / 120
    assert all(row["value"] > 0.75 for row in accuracies)
    assert records(shop.execute("SET threads = 1"), "FROM cross_validate('m', 'shop')") == found
    assert one(shop, "SELECT count(*) FROM mining.models") == 1


def test_copies_of_a_row_help_only_without_a_key(con):
    con.execute(f"CREATE TABLE t AS SELECT a * 100 + b AS person, * FROM ({NOISE.format(0, 200)}), range(5)")
    for name, key in (("loose", None), ("keyed", "person")):
        train(con, "t", name, "tree", target="y", features=["a", "b"], key=key, prune=False)
    assert np.mean(values(con, "cross_validate('loose')", "auc")) > 0.9
    assert np.mean(values(con, "cross_validate('keyed')", "auc")) < 0.62


def test_folds_by_lot_keep_keys_together_and_thin_the_judged_rows(con, monkeypatch):
    monkeypatch.setattr(folds, "MOST_DEALT", 100)
    con.execute(f"CREATE TABLE t AS SELECT a * 100 + b AS person, * FROM ({NOISE.format(0, 600)}), range(5)")
    train(con, "t", "m", "tree", target="y", features=["a", "b"], key="person", prune=False)
    judged = "SELECT sum(rows), min(rows), avg(value) FROM cross_validate('m') WHERE metric = 'auc'"
    [(total, fewest, auc)] = rows(con, judged)
    assert total == 3000 and fewest > 450 and auc < 0.58
    monkeypatch.setattr(folds, "MOST_JUDGED", 200)
    assert rows(con, judged)[0][0] == pytest.approx(1000, abs=5)


def test_rows_on_disk_give_the_same_folds(shop, monkeypatch, tmp_path):
    calls = "FROM cross_validate('m')", "SELECT * EXCLUDE seconds FROM tune('m', grid := {max_depth: [1, 3]})"
    expected = [rows(shop, call) for call in calls]
    monkeypatch.setattr(Spill, "fits", lambda _, size, share=1.0: share == 1.0)  # no rows do; a learner's arrays may
    shop.execute("SET temp_directory = ?", [str(tmp_path)])
    assert [rows(shop, call) for call in calls] == expected
    with refused("spill"):  # so they did go to disk
        rows(shop.execute("SET temp_directory = ''"), calls[0])


def test_trials_can_be_sent_to_another_process(shop, monkeypatch):
    expected, separately = rows(shop, "FROM cross_validate('m')"), trials.separately
    monkeypatch.setattr(trials, "separately", lambda *a: separately(*pickle.loads(pickle.dumps(a[:2])), *a[2:]))
    assert rows(shop, "FROM cross_validate('m')") == expected


def test_a_structure_lends_its_key_and_holdout(shop):
    shop.execute("CALL create_structure('s', 'shop', key := 'id', holdout := 0.3, discretize := ['income'])")
    held = train(shop, "s", "a", "tree", target="buys")["holdout_rows"]
    train(shop, "s", "b", "tree", target="buys", max_depth=1, seed=5)
    assert sum(column(shop, "SELECT rows FROM cross_validate('a') WHERE metric = 'auc'")) == 600
    assert column(shop, "SELECT rows FROM tune('a', grid := {max_depth: [2]})") == [held]
    assert rows(shop, "SELECT model, rows FROM compare_models(['b', 'a'])") == [("a", held), ("b", held)]
    for model, source in (("a", "shop"), ("m", "s")):
        assert "trained on" in one(shop, "SELECT note FROM compare_models(?, ?)", model, source)


def test_a_model_keeps_its_structures_key_on_another_source(con):
    con.execute("""
        CREATE TABLE t AS SELECT i % 60 AS who, hash(who, 1) % 999 AS a, hash(who, 2) % 2 = 0 AS y FROM range(600) r(i);
        CALL create_structure('s', 't', key := 'who')""")
    train(con, "s", algorithm="tree", target="y", prune=False)
    own = values(con, "cross_validate('m')", "accuracy")
    con.execute("CALL drop_structure('s')").fetchall()
    assert values(con, "cross_validate('m', 't')", "accuracy") == own and sum(own) / 5 < 0.7


def test_thresholds_are_ranked_by_a_metric_that_sees_them(shop):
    found = rows(shop, "SELECT rank, threshold, metric FROM tune('m', grid := {threshold: [0, 0.5]}, folds := 2)")
    assert found == [(1, 0.5, "f1"), (2, 0, "f1")]


def test_each_group_is_validated_by_itself(shop):
    train(shop, "shop", "each", "tree", target="buys", per="band")
    source = "FROM shop WHERE band <> 'low' OR id < 8"
    found = rows(
        shop,
        """SELECT band, sum(rows), max(note) FROM cross_validate('each', ?)
           WHERE metric = 'auc' OR fold IS NULL GROUP BY ALL ORDER BY ALL""",
        source,
    )
    assert [row[:2] for row in found] == [("high", 200), ("low", None), ("middle", 200)]
    assert "5 folds" in found[1][2]
    ranks = rows(shop, "SELECT #1, rank FROM tune('each', grid := {max_depth: [1]}, metric := 'accuracy')")
    assert ranks == [("high", 1), ("low", 1), ("middle", 1)]


def test_clusters_and_outliers_are_judged_by_shape_or_by_a_label(shop):
    train(shop, "shop", "k", "kmeans", features=["age", "income"], k=3)
    assert values(shop, "cross_validate('k', label := 'band')", "adjusted_rand_index") == [1] * 5
    assert one(shop, "SELECT k FROM tune('k', grid := {k: [2, 3, 6]}) WHERE rank = 1") == 3
    with refused("'age' is a feature"):
        shop.execute("FROM cross_validate('k', label := 'age')")
    shop.execute("CREATE TABLE odd AS SELECT id % 30 = 0 AS odd, if(odd, 99 + id, age) AS age FROM shop")
    train(shop, "odd", "o", "outlier", exclude=["odd"], method="zscore")
    assert one(shop, "SELECT max(value) FROM tune('o', grid := {robust: [true, false]}, label := 'odd')") == 1
    assert len(values(shop, "cross_validate('o')", "outlier_share")) == 5
    assert one(shop, "SELECT value FROM compare_models('o', label := 'odd')") == 1
    with refused("label :="):
        shop.execute("FROM tune('o', grid := {robust: [true]})")


def test_tune_ranks_by_folds_and_reports_the_holdout(shop):
    found = records(shop, "FROM tune('m', 'shop', grid := {MAX_DEPTH: [1, 3, NULL], criterion: ['gini', 'squared']})")
    assert [row["rank"] for row in found] == [1, 2, 3, None, None, None]
    assert [row["cv_value"] for row in found[:3]] == sorted((row["cv_value"] for row in found[:3]), reverse=True)
    assert "squared" in found[-1]["note"]
    for row in found[:3]:
        assert json.loads(row["options"]) == {"max_depth": row["max_depth"], "criterion": "gini"}
        trained = train(shop, "shop", "again", "tree", target="buys", prune=False, max_depth=row["max_depth"])
        assert (row["metrics"], row["value"]) == (trained["metrics"], trained["metrics"]["auc"])


def test_tune_never_sees_the_holdout(shop):
    ranked = "SELECT max_depth, cv_value FROM tune('m', ?, grid := {max_depth: [1, 2, 5]})"
    marked = "SELECT age, region, id % 4 = 0 AS held, {} AS buys FROM shop"
    train(shop, marked.format("buys"), "m", "tree", target="buys", holdout="held")
    assert rows(shop, ranked, marked.format("buys <> held")) == rows(shop, ranked, None)


def test_tune_finds_no_skill_in_noise(con):
    winners = []
    for seed in range(8):
        train(con, NOISE.format(seed, 400), "m", "tree", target="y", prune=False)
        winners += records(
            con, "FROM tune('m', grid := {max_depth: [1, 2, 4, 8], min_leaf: [1, 30]}, folds := 3) LIMIT 1"
        )
    assert np.mean([row["cv_value"] for row in winners]) > 0.52  # what choosing alone gains
    assert np.mean([row["value"] for row in winners]) == pytest.approx(0.5, abs=0.04)
    assert sum(row["note"] == NO_SKILL for row in winners) >= 7


def test_values_of_any_kind_become_columns(shop):
    assert sorted(column(shop, "SELECT prune FROM tune('m', grid := {prune: [true, false]})")) == [False, True]
    assert len(rows(shop, "FROM tune('m', folds := 2)")) == 8
    train(shop, "shop", "net", target="buys", epochs=1)
    assert sorted(column(shop, "SELECT hidden FROM tune('net', grid := {hidden: [[], [2, 2]]})")) == [[], [2, 2]]


def test_compared_models_come_best_first_with_their_evaluations(shop):
    train(shop, "shop", "stump", "tree", target="buys", max_depth=1)
    for source, metric in ((None, "auc"), ("FROM shop LIMIT 99", "log_loss")):
        found = records(shop, "FROM compare_models(['stump', 'm', 'm@1'], ?, metric := ?)", source, metric)
        assert [(row["model"], row["rank"]) for row in found] == [("m", 1), ("m@1", 1), ("stump", 3)]
        for row in found:
            assert row["metrics"] == dict(rows(shop, "SELECT metric, value FROM evaluate(?, ?)", row["model"], source))
            assert (row["value"], row["note"]) == (row["metrics"][metric], None)
    assert "trained on" in one(shop, "SELECT note FROM compare_models('m', 'shop')")


@pytest.mark.parametrize("change", [{"seed": 1}, {"holdout": 0}, {"filter": "age > 25"}, {"per": "band"}], ids=str)
def test_models_with_other_holdouts_are_compared_only_on_a_source(shop, change):
    train(shop, "shop", "other", "tree", target="buys", **change)
    with refused("same holdout", "Give a source"):
        shop.execute("FROM compare_models(['m', 'other'])")
    found = dict(rows(shop, "SELECT model, value FROM compare_models(['m', 'other'], 'shop', metric := 'accuracy')"))
    assert found["other"] == one(shop, "SELECT avg((prediction = buys)::INTEGER) FROM predict('other', 'shop')")


def test_models_with_the_same_groups_are_ranked_in_each(shop):
    for name, depth in (("a", 1), ("b", 4)):
        train(shop, "shop", name, "tree", target="buys", per="band", max_depth=depth, prune=False)
    found = records(shop, "FROM compare_models(['a', 'b'])")
    assert [(row["band"], row["model"]) for row in found] == [(b, m) for b in ("high", "low", "middle") for m in "ba"]
    assert all(row["data"] == "training" and "cross_validate" in row["note"] for row in found)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("compare_models(['m', 'spend'], 'people')", ["classification of 'buys'", "regression of 'spend'"]),
        ("compare_models('m', metric := 'rmse')", ["metric cannot be 'rmse'"]),
        ("cross_validate('m', folds := 1)", ["folds"]),
        ("cross_validate('m', label := 'band')", ["label does not apply"]),
        ("cross_validate('m', 'FROM shop WHERE false')", ["no rows"]),
        ("tune('m', grid := {depth: [1]})", ["'depth'", "'max_depth'"]),
        ("tune('m', grid := {max_depth: [0]})", ["max_depth cannot be 0"]),
        ("tune('m', grid := {max_depth: []})", ["no value"]),
        ("tune('m', grid := [1])", ["struct"]),
        ("tune('m', grid := {max_depth: range(1, 30), min_leaf: range(1, 99)})", ["limit is 1,000"]),
        ("tune('m', grid := {criterion: 'squared'})", ["no candidate", "squared"]),
    ],
)
def test_validation_refuses(shop, call, words):
    train(shop, "SELECT age, spend FROM people", "spend", "tree", target="spend")
    with refused(*words):
        shop.execute(f"FROM {call}").fetchall()


def test_models_of_baskets_are_refused_by_name(people):
    train(people, "SELECT id, unnest([region, band]) AS item FROM people", "m", "apriori", basket="id", item="item")
    for call in (
        "cross_validate('m')",
        "tune('m')",
        "compare_models('m')",
        "lift_chart('m')",
        "check_data('m', 'people')",
    ):
        with refused("'m@1'", "train_apriori"):
            people.execute(f"FROM {call}")
