"""train_auto's search. From its first fit on it has a finished model in hand, so it can be stopped at any time."""

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from sqlmine.assess.assessment import Assessment
from sqlmine.assess.criteria import Criterion
from sqlmine.assess.survey import Metric
from sqlmine.data.executor import Executor
from sqlmine.data.reader import list_lengths
from sqlmine.errors import SqlmineError
from sqlmine.learners.base import Algorithm
from sqlmine.model.model import Model
from sqlmine.training.budget import OutOfTimeError, allowing, run_until
from sqlmine.training.folds import Folds
from sqlmine.training.outcome import Outcome
from sqlmine.training.repertoire import first_options, other_values, suitable
from sqlmine.training.trials import Candidate, Material, Trial, Verdict, attempt_all, run_all
from sqlmine.training.validating import NO_SKILL

# Candidates are tried on a sample of a larger table, and on the largest of many groups.
_TRIAL_ROWS, _TRIAL_CELLS, _FEWEST_TRIAL_ROWS, _TRIAL_GROUPS = 50_000, 10_000_000, 2000, 20
_QUALIFYING_ROWS = 5000
_FEW_ROWS, _REPEATS = 3000, 2  # under which folds are noisy, and how many more times they are dealt for the finalists
_FOLDS = 5
_ENOUGH_JUDGED = 12_000  # rows, past which further folds are not run
_HEAT, _TELLING_ROWS = 2, 800  # the first folds, and the rows that they need to rule a candidate out
_FINALISTS, _CLOSE = 3, 0.2  # whose options are varied, if their error is within this share of the leader's
_SAVING = 0.05  # the share of the time that is left for storing the model
# Shares of the searching time that is left. A heat that is cut off tells nothing, and the likeliest come first.
_HEAT_TIME, _REST_TIME = 0.9, 0.25
_GROWING = 0.5  # the largest share that is kept for training the winner on more rows
_GROWTH = 8  # how many times the rows may grow in one step
_SCALING = 0.8  # a fit's time grows as about this power of its rows, since some of it is fixed
_NAMED = 5  # candidates in the notes


_Fold = tuple[Material, Folds, int]


class Choice(NamedTuple):
    candidate: Candidate
    outcomes: list[Outcome | str]  # for each material
    share: float  # of the training rows that it learned from
    seconds: float


class _Standing(NamedTuple):
    trained: int  # trials of the heat that did not fail
    merit: float  # the higher the better
    early: float  # the merit in the heat


class Search:
    def __init__(
        self, materials: list[Material], algorithms: list[Algorithm] | None, metric: str | None, deadline: float
    ) -> None:
        """Without `algorithms` it picks those that suit the rows. `deadline` is a `time.monotonic`."""
        self._materials, self._started = materials, time.monotonic()
        self._deadline = deadline - _SAVING * (deadline - self._started)
        head, numbers = materials[0].division.head, _numbers(materials[0])
        sizes = [material.rows for material in materials]
        self._criterion = Criterion.of(head, metric)
        self._algorithms = algorithms or suitable(head.task, max(sizes), numbers)
        if unfit := [algorithm.name for algorithm in self._algorithms if head.task not in algorithm.tasks]:
            raise SqlmineError(f"train_{unfit[0]} cannot do a {head.task}. Take it out of algorithms, or give a task.")
        most = min(_TRIAL_ROWS, max(_FEWEST_TRIAL_ROWS, _TRIAL_CELLS // (numbers + 1)))
        self._share = min(1.0, most / max(sizes))
        largest = np.argsort(sizes, kind="stable")[::-1][:_TRIAL_GROUPS]
        self._tried_on = [materials[i] for i in largest]
        self._trial_rows = min(most, sum(sizes[i] for i in largest))
        self._trial_share = self._trial_rows / sum(sizes[i] for i in largest)
        self._few = self._trial_rows < _FEW_ROWS
        # Ranks and counts of few rows move in jumps, and the log loss steadies them.
        self._steadied = self._few and metric is None and head.task == "classification"
        self._standings: list[tuple[Candidate, _Standing]] = []
        self._judged_on, self._entered = 0, 0  # rows, and candidates
        self._faults: dict[str, str] = {}
        self._choice: Choice | None = None
        self._cut_short = False

    def run(self, executor: Executor) -> tuple[Choice, list[str]]:
        """The best candidate's finished model, and notes on the search."""

        def enough() -> bool:
            now = time.monotonic()
            share = (now - self._started) / max(self._deadline - self._started, 1e-9)
            executor.report(share, f"{len(self._standings)} candidates")
            return self._choice is not None and now > self._deadline

        ended = run_until(self._search, enough, executor)
        if (choice := self._choice) is None:
            name, fault = next(iter(self._faults.items()))
            raise SqlmineError(f"no algorithm can be trained on these rows. With {name}, {fault}")
        return choice, self._notes(choice, ended)

    def _search(self, executor: Executor) -> None:
        entrants = [Candidate(each.name, first_options(each.name, self._few)) for each in self._algorithms]
        if self._trial_rows >= 4 * _QUALIFYING_ROWS:  # so that a slow algorithm gets a standing in a short time too
            self._race(entrants, _QUALIFYING_ROWS / self._trial_rows, executor)
            entrants = [candidate for candidate, _ in self._ranked()[:_FINALISTS]] or entrants
        self._race(chain(entrants, self._variations()), 1, executor)
        if self._few and len(self._standings) > 1:
            self._settle(executor)
        self._grow(executor)

    def _race(self, candidates: Iterable[Candidate], scale: float, executor: Executor) -> None:
        """On a share of the trial rows. Its standings replace earlier ones, unless their leader runs out of time."""
        rows, share = round(scale * self._trial_rows), scale * self._share
        samples = [each.sampled(scale * self._trial_share, executor) for each in self._tried_on]
        parts = [(each, _dealt(each, 0, executor)) for each in samples]
        heat, rest = (
            [(material, folds, fold) for material, folds in parts for fold in numbers if fold < folds.count]
            for numbers in (range(_HEAT), range(_HEAT, math.ceil(_FOLDS * _ENOUGH_JUDGED / self._trial_rows)))
        )
        best, standings = _Standing(-1, -math.inf, math.nan), list[tuple[Candidate, _Standing]]()
        for candidate in candidates:
            if self._choice is None and not self._finish(candidate, share, executor):
                continue
            standing = self._judge(candidate, heat, rest, best, executor)
            if standing is None and self._standings and not standings:
                return
            if standing is None:
                continue
            standings.append((candidate, standing))
            self._standings, self._judged_on, self._entered = standings, rows, len(standings)
            if standing[:2] > best[:2] and self._choose(candidate, share, executor):
                best = standing

    def _variations(self) -> Iterator[Candidate]:
        """The best algorithms so far, with one option changed at a time."""
        firsts = self._ranked()[:_FINALISTS]
        for first, standing in firsts:
            if self._criterion.error(standing.merit) <= (1 + _CLOSE) * self._criterion.error(firsts[0][1].merit):
                for name, values in other_values(first.name, self._few).items():
                    own = next(candidate for candidate, _ in self._ranked() if candidate.name == first.name)
                    yield from (Candidate(first.name, {**own.changes, name: value}) for value in values)

    def _settle(self, executor: Executor) -> None:
        """The finalists meet again on folds that are dealt anew, and all their folds together decide."""
        parts = [(each, _dealt(each, deal, executor)) for deal in range(1, 1 + _REPEATS) for each in self._tried_on]
        folds, settled = [(material, dealt, fold) for material, dealt in parts for fold in range(dealt.count)], []
        try:
            for candidate, standing in self._ranked()[:_FINALISTS]:
                again = self._merit(self._tried(candidate, folds, 1, executor))
                merit = standing.merit if math.isnan(again) else (standing.merit + _REPEATS * again) / (1 + _REPEATS)
                settled.append((candidate, standing._replace(merit=merit)))
        except OutOfTimeError:
            self._cut_short = True
        if settled:
            self._standings = settled
            self._choose(self._ranked()[0][0], self._share, executor)

    def _choose(self, candidate: Candidate, share: float, executor: Executor) -> bool:
        chosen = self._choice is not None and (self._choice.candidate, self._choice.share) == (candidate, share)
        return chosen or self._finish(candidate, share, executor)

    def _ranked(self) -> list[tuple[Candidate, _Standing]]:
        return sorted(self._standings, key=lambda each: each[1][:2], reverse=True)

    def _judge(
        self, candidate: Candidate, heat: list[_Fold], rest: list[_Fold], leader: _Standing, executor: Executor
    ) -> _Standing | None:
        """The first folds are a heat. One that falls far behind there, or runs out of time, is judged by them alone."""
        metrics: list[Metric] = []
        trained, early, error = 0, math.nan, self._criterion.error
        try:
            metrics = self._tried(candidate, heat, _HEAT_TIME, executor)
            trained, early = len(metrics), self._merit(metrics)
            telling = sum(metric.rows for metric in metrics) >= _TELLING_ROWS
            if rest and not (telling and error(early) > (1 + _CLOSE) * error(leader.early)):
                merit = self._merit(metrics + self._tried(candidate, rest, _REST_TIME, executor))
                return None if math.isnan(merit) else _Standing(trained, merit, early)
        except OutOfTimeError:
            self._cut_short = True
        ease = np.nan_to_num(leader.merit - leader.early)  # of all the folds, beside the first
        return None if math.isnan(early) else _Standing(trained, early + ease, early)

    def _tried(self, candidate: Candidate, folds: list[_Fold], share: float, executor: Executor) -> list[Metric]:
        """Within a share of the time that is left for searching."""
        with allowing(share * self._searching_time(), executor) as limited:
            results = attempt_all([Trial(material, candidate, dealt, fold) for material, dealt, fold in folds], limited)
        if all(isinstance(result, str) for result in results):
            self._faults[str(candidate)] = str(results[0])
        return [self._measured(result) for result in results if isinstance(result, Verdict)]

    def _measured(self, verdict: Verdict) -> Metric:
        metric = verdict.metrics[self._criterion.metric]
        if not self._steadied:
            return metric
        loss = verdict.metrics["log_loss"]  # a few sure mistakes must not outweigh a far better ranking
        return metric._replace(value=metric.value - min(loss.value, loss.baseline))

    def _merit(self, metrics: list[Metric]) -> float:
        if not (known := [metric for metric in metrics if math.isfinite(metric.value)]):
            return math.nan
        return self._criterion.sign * float(np.average([m.value for m in known], weights=[m.rows for m in known]))

    def _finish(self, candidate: Candidate, share: float, executor: Executor) -> bool:
        """Trains a candidate as the answer, and says whether it could."""
        started, trials = time.monotonic(), [Trial(material, candidate) for material in self._materials]
        outcomes = run_all(partial(_finished, share), trials, executor, len(trials) >= 2 * executor.threads, "groups")
        if all(isinstance(outcome, str) for outcome in outcomes):
            self._faults[str(candidate)] = str(outcomes[0])
            return False
        self._choice = Choice(candidate, outcomes, share, time.monotonic() - started)
        return True

    def _searching_time(self) -> float:
        """What is left, less the time to train the leader on all the rows."""
        left, choice = self._deadline - time.monotonic(), self._choice
        if choice is None or choice.share == 1:
            return left
        return left - min(1.5 * choice.seconds / choice.share**_SCALING, _GROWING * (self._deadline - self._started))

    def _grow(self, executor: Executor) -> None:
        """Trains the winner on more rows, in steps short enough to tell how long the next will take.

        It tries even a step that looks too long: the last fit may have been compiling, and there is a model in hand.
        """
        last = None
        while (choice := self._choice) and choice.share < 1 and (left := self._deadline - time.monotonic()) > 0:
            pace = choice.seconds / choice.share
            if last:  # two fits tell the cost of more rows from the fixed cost of sampling and judging
                pace = max((choice.seconds - last.seconds) / (choice.share - last.share), pace / _GROWTH)
            fitting, last = choice.share + (0.85 * left - choice.seconds) / pace, choice
            share = min(1.0, max(fitting, 1.25 * choice.share))
            if share > _GROWTH * choice.share:  # a step on the way, which must leave time for the last
                share = min(_GROWTH * choice.share, share / 4)
            if not self._finish(choice.candidate, share, executor):
                return

    def _notes(self, choice: Choice, ended: bool) -> list[str]:
        ranked, faults, metric = self._ranked(), dict(self._faults), self._criterion.metric
        best = ", ".join(f"{each} {self._criterion.sign * standing.merit:.4g}" for each, standing in ranked[:_NAMED])
        notes, metric = [f"It chose {choice.candidate}."], metric + " less log_loss" * self._steadied
        if ranked:
            notes.append(
                f"The best candidates of {self._entered}, by {metric} on folds of {self._judged_on:,} training rows: "
                f"{best}. Choosing flatters these figures; the metrics come from other rows."
            )
        notes += [f"{name} could not be trained: {fault}" for name, fault in faults.items()][:_NAMED]
        if not ended or self._cut_short or choice.share < 1:
            notes.append("Time cut the search short, so another run may choose otherwise. Raise seconds to finish it.")
        if choice.share < 1:
            notes.append(f"There was time to train on only {choice.share:.1%} of the rows.")
        return notes


def _numbers(material: Material) -> int:
    """About how many numbers a row has."""
    columns = [column for column in material.roles.candidates if column.kind not in ("text", "label", "other")]
    first = material.division.holdout.blocks[0]
    return sum(int(list_lengths(first.read([c.name]).field(0)).max()) if c.kind == "list" else 1 for c in columns)


def _dealt(material: Material, deal: int, executor: Executor) -> Folds:
    """Fewer folds if there are too few cases."""
    material = replace(material, options={**material.options, "seed": material.options["seed"] + deal})
    for folds in range(_FOLDS, 2, -1):
        with suppress(SqlmineError):
            return material.folds(folds, executor)
    return material.folds(2, executor)


def _finished(share: float, trial: Trial, executor: Executor) -> Outcome:
    material, candidate = trial.material, trial.candidate
    outcome = material.sampled(share, executor).train(candidate, executor)
    assert isinstance(outcome.model, Model)
    notes = [] if Assessment.from_tables(outcome.kept, outcome.model.head).beats_chance() else [NO_SKILL]
    if material.whole and material.options["holdout"] is not None:  # the user wants no holdout
        whole = replace(material, division=material.whole).sampled(share, executor).train(candidate, executor)
        outcome = replace(whole, metrics=outcome.metrics)
        notes.append(
            "The metrics are those of rows that were set aside until the choice was made, then trained on too."
        )
    elif material.whole:
        notes.append("A fifth of the rows are held out, however few they are: others must judge what some chose.")
    return replace(outcome, notes=[*material.notes, *outcome.notes, *notes])
