"""train_auto."""

import json
import threading
import time
from types import SimpleNamespace

import numpy as np
import pytest
from support import column, one, records, refused, rows, said, train

from sqlmine.assess.survey import Metric
from sqlmine.learners import ALGORITHMS
from sqlmine.options import checked
from sqlmine.training import auto
from sqlmine.training.budget import OutOfTimeError
from sqlmine.training.repertoire import GRIDS, first_options, other_values, suitable
from sqlmine.training.trials import Verdict
from sqlmine.training.validating import NO_SKILL

BUYS = "SELECT id, age, region, buys FROM people"
NOISE = "SELECT hash(i, 1) % 100 AS a, hash(i, 2) % 100 AS b, hash(i, {0}, 3) % 1000 < 500 AS y FROM range(300) r(i)"


def search(con, source=BUYS, **options):
    return train(con, source, "m", "auto", **{"target": "buys", "algorithms": ["tree"], "seconds": 600} | options)


def test_the_winner_is_an_ordinary_model_of_its_algorithm(people):
    row = search(people, algorithms=["adaboost", "tree"])  # stumps cannot learn an exclusive or
    assert (row["algorithm"], row["holdout_rows"], row["metrics"]["accuracy"]) == ("tree", 120, 1)
    assert said(row, "It chose tree") and said(row, "Left out", "'id'") and not said(row, "Time")
    options = json.loads(one(people, "SELECT options FROM mining.models"))
    scores = "SELECT predict_probability(?, p, true) FROM people p"
    assert train(people, BUYS, "same", "tree", **options)["metrics"] == row["metrics"]
    assert column(people, scores, "same") == column(people, scores, "m")
    assert records(people, "CALL retrain('m')")[0]["metrics"] == row["metrics"]


def test_options_are_varied_and_the_choice_is_the_same_at_any_thread_count(people):
    source = "SELECT age, income, (age > 40) <> (hash(id) % 4 = 0) AS buys FROM people"
    found = [search(people.execute(f"SET threads = {n}"), source, algorithms=["forest"]) for n in (1, 3)]
    assert said(found[0], "It chose forest(min_leaf := ")
    assert (found[0]["notes"], found[0]["metrics"]) == (found[1]["notes"], found[1]["metrics"])


def test_on_few_rows_the_finalists_meet_on_other_folds_and_all_folds_decide(people, monkeypatch):
    deals = []

    def verdicts(trials, _):
        """The tree is a little ahead on the first deal, and behind on the others by its log loss alone."""
        deals.extend(trial.folds.dealt.tobytes() for trial in trials)
        losses = [0.4 if t.candidate.name != "tree" else 0.39 if len(trials) < 10 else 0.42 for t in trials]
        return [Verdict({"auc": Metric(0.9, 0.5, 96), "log_loss": Metric(loss, 0.7, 96)}, False, 0) for loss in losses]

    monkeypatch.setattr(auto, "attempt_all", verdicts)
    monkeypatch.setattr(auto, "other_values", lambda *_: {})
    row = search(people, algorithms=["tree", "naive_bayes"])
    assert row["algorithm"] == "naive_bayes" and said(row, "auc less log_loss", "naive_bayes 0.5, tree 0.49")
    assert len(set(deals)) == 3


@pytest.mark.parametrize("holdout", [None, 0])
@pytest.mark.one_in(2)
def test_noise_shows_no_skill(con, holdout):
    found = [search(con, NOISE.format(seed), target="y", holdout=holdout) for seed in range(5)]
    assert np.mean([row["metrics"]["auc"] for row in found]) == pytest.approx(0.5, abs=0.06)
    assert sum(NO_SKILL in row["notes"] for row in found) >= 4
    assert found[0]["training_rows"] == (300 if holdout == 0 else 240)


def test_a_regression_is_chosen_for_all_groups_at_once(people):
    source = "SELECT income, region, if(id < 3, 'rare', band) AS band, spend FROM people"
    row = search(people, source, target="spend", per="band")
    assert row["task"] == "regression" and row["metrics"]["r2"] > 0.5
    assert said(row, "No model where band = 'rare'")
    assert rows(people, "SELECT DISTINCT band FROM evaluate('m') ORDER BY ALL") == [("high",), ("low",), ("middle",)]


def test_a_large_table_is_searched_on_a_sample_and_trained_on_whole(people, monkeypatch):
    monkeypatch.setattr(auto, "_TRIAL_ROWS", 150)
    monkeypatch.setattr(auto, "_QUALIFYING_ROWS", 37)
    monkeypatch.setattr(auto, "_FINALISTS", 1)
    monkeypatch.setattr(auto, "other_values", lambda *_: {})
    row = search(people, algorithms=["naive_bayes", "tree"])
    assert (row["algorithm"], row["training_rows"]) == ("tree", 480)
    assert said(row, "candidates of 1,", "150 training rows")


def test_a_fixed_cost_does_not_keep_the_winner_from_the_other_rows(people, monkeypatch):
    clock, finished = SimpleNamespace(monotonic=lambda: sum(costs)), auto._finished
    costs = [time.monotonic()]
    monkeypatch.setattr(auto, "time", clock)
    monkeypatch.setattr(
        auto, "_finished", lambda share, *rest: costs.append(150 + 20 * share) or finished(share, *rest)
    )
    monkeypatch.setattr(auto, "_TRIAL_ROWS", 60)
    monkeypatch.setattr(auto, "other_values", lambda *_: {})
    assert search(people)["training_rows"] == 480


def test_a_candidate_that_is_far_behind_or_out_of_time_is_judged_by_its_first_folds(people, monkeypatch):
    attempt_all, runs = auto.attempt_all, []

    def counted(trials, executor):
        runs.append((str(trials[0].candidate), len(trials)))
        if runs[-1] == ("tree", 3):
            raise OutOfTimeError
        return attempt_all(trials, executor)

    monkeypatch.setattr(auto, "attempt_all", counted)
    monkeypatch.setattr(auto, "other_values", lambda *_: {})
    monkeypatch.setattr(auto, "_TELLING_ROWS", 50)
    monkeypatch.setattr(auto, "_FEW_ROWS", 0)
    row = search(people, algorithms=["naive_bayes", "tree", "adaboost"])
    assert runs == [("naive_bayes", 2), ("naive_bayes", 3), ("tree", 2), ("tree", 3), ("adaboost", 2)]
    assert row["algorithm"] == "tree" and said(row, "Time cut the search short")


def test_the_model_in_hand_is_kept_when_a_fit_will_not_stop(people, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(auto, "attempt_all", lambda *_: released.wait(60) and ["stuck"])
    row = search(people, seconds=0.1)
    released.set()
    assert row["algorithm"] == "tree" and said(row, "Time cut the search short")


def test_a_search_in_which_every_algorithm_fails_names_the_fault(people):
    source = "SELECT age, spend * 1e200 AS spend FROM people"
    with refused("no algorithm", "tree", "past 1e+150"):
        search(people, source, target="spend")


def test_the_repertoire_agrees_with_the_registry():
    firsts = [(name, {k: [v] for k, v in first_options(name, True).items()}) for name in ALGORITHMS]
    for name, grid in [*GRIDS.items(), *firsts, *((name, other_values(name, True)) for name in ALGORITHMS)]:
        for option, values in grid.items():
            assert all(checked(ALGORITHMS[name].options, {option: value}) for value in values if value is not None)
    names = [algorithm.name for algorithm in suitable("regression", 10**6, 784)]
    assert names[0] == "nn" and "boost" in names and not {"svm", "logistic"} & set(names)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"target": None}, ["train_auto", "target :="]),
        ({"seconds": 0}, ["seconds"]),
        ({"algorithms": ["kmeans"]}, ["algorithms"]),
        ({"algorithms": []}, ["algorithms"]),
        ({"algorithms": ["adaboost"], "task": "regression", "target": "age"}, ["train_adaboost", "regression"]),
        ({"source": f"{BUYS} LIMIT 4"}, ["at least 5 rows"]),
        ({"metric": "r2"}, ["metric cannot be 'r2'"]),
        ({"source": "SELECT age, true AS buys FROM people"}, ["only one class"]),
    ],
)
def test_train_auto_refuses(people, options, words):
    with refused(*words):
        search(people, **options)
    assert one(people, "SELECT count(*) FROM mining.models") == 0
