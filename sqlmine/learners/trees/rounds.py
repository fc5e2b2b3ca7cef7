"""The rounds of a boosted model, and when to stop them."""

from collections.abc import Callable

import numpy as np

from sqlmine.data.dataset import Dataset
from sqlmine.data.validation import set_aside
from sqlmine.forms.trees.form import Trees
from sqlmine.forms.trees.nodes import Nodes
from sqlmine.learners.base import Fit
from sqlmine.learners.targets import link_for
from sqlmine.learners.trees.grower import Grower
from sqlmine.learners.trees.limits import check_size
from sqlmine.learners.trees.sheets import Sheet

PATIENCE = 20  # rounds without a better validation loss

_TOLERANCE = 1e-5  # a smaller fall, as a share of the first loss, is no better
_LOGGED_ROWS = 2000
_SURE_ROUNDS = 100  # with early stopping, the model's size is judged as if it ran this many

# Grows a round's trees and adds them to the scores. Each comes with its first output. No trees end the training.
Round = Callable[[], list[tuple[Nodes, int]]]


class Rounds:
    """A sheet's first scores are the outputs of the trees so far."""

    kept: int  # how many the model has, once they have run

    def __init__(self, data: Dataset, early_stopping: bool) -> None:
        self._data, random = data, np.random.default_rng([data.seed, 1])
        self.link = link_for(data.classes)
        self.outputs = data.classes if self.link == "softmax" else 1
        self.aside = set_aside(data, random) if early_stopping else np.empty(0, np.int64)
        logged = random.choice(len(data), min(len(data), _LOGGED_ROWS), replace=False)
        self._judged = {"validation_loss": self.aside} if early_stopping else {}
        self._judged["loss"] = np.setdiff1d(logged, self.aside)

    def run(self, grower: Grower, next_round: Round, most: int, base: np.ndarray, notes: list[str]) -> Fit:
        data, stopping = self._data, "validation_loss" in self._judged
        rounds: list[list[tuple[Nodes, int]]] = []
        log, nodes, best, least, margin = [], 0, 0, np.inf, 0.0
        while len(rounds) < min(most, best + PATIENCE) and (trees := next_round()):
            rounds.append(trees)
            nodes += sum(len(tree.parent) for tree, _ in trees)
            planned = min(most, max(len(rounds), _SURE_ROUNDS)) if stopping else most
            check_size(nodes, len(rounds), planned, trees[0][0].outputs.shape[1])
            losses = {name: self._loss(grower.picked(rows)) for name, rows in self._judged.items()}
            log += [(len(rounds), *loss) for loss in losses.items()]
            if not stopping or not best or losses["validation_loss"] < least - margin:
                best, least = len(rounds), losses.get("validation_loss", least)
                margin = margin or _TOLERANCE * least
            data.executor.report(len(rounds) / most, f"round {len(rounds)}")
        if stopping:
            notes.append(
                f"It keeps {best:,} of {len(rounds):,} rounds, the best on {len(self._judged['validation_loss']):,} "
                "training rows set aside for early stopping."
            )
            if best == most:
                notes.append(f"The fit did not converge: the loss was still falling at round {most:,}. Raise trees.")
        else:
            notes.append(f"It ran {best:,} round{'s' * (best > 1)}, without early stopping.")
        self.kept = best
        kept, outputs = zip(*(tree for trees in rounds[:best] for tree in trees), strict=True)
        shape = data.encoding.shape(len(base))
        form = Trees(shape, Nodes.joined(kept), base, np.array(outputs, np.int32), np.ones(len(kept)))
        return Fit(form, self.link, notes, log)

    def _loss(self, sheet: Sheet) -> float:
        """The mean log loss or squared error."""
        scores, actual = sheet.scores[: self.outputs], sheet.target
        if self.link == "identity":
            losses = (scores[0] - actual) ** 2
        elif self.link == "logistic":
            wrongness = scores[0] * (1 - 2 * actual)
            losses = np.maximum(wrongness, 0) + np.log1p(np.exp(-np.abs(wrongness)))
        else:
            scores -= scores.max(axis=0)
            losses = np.log(np.exp(scores).sum(axis=0)) - scores[actual.astype(np.intp), np.arange(len(actual))]
        return float(np.average(losses, weights=sheet.weights) if len(sheet.weights) else losses.mean())
