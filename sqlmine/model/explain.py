"""Contributions, importance and content in the user's columns: the form's own where it has them, else by sampling."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from sqlmine.data.inputs import ABSENT, Inputs
from sqlmine.forms.content import Terms, content_of, numbered
from sqlmine.model.head import NO_CLASS

if TYPE_CHECKING:
    from sqlmine.model.model import Model

_WALKS = 32  # from typical rows to the row that is explained
_CELLS = 1 << 21  # in the made-up rows that are scored together
_SHUFFLED_ROWS = 1 << 15  # about how many are scored for importance, over all features


def contributions(model: Model, inputs: Inputs) -> np.ndarray:
    """[features, rows]. A row's add up to its score less that of a typical row: see `_explained` for which score."""
    explained = _explained(model, inputs)
    log_odds = model.head.link == "logistic"  # one output, which is the second class's
    if (exact := model.form.contributions(inputs, explained * (not log_odds))) is not None:
        return _by_feature(model, -exact if log_odds and model.head.positive == 0 else exact)
    return _sampled_shapley(model, inputs, explained)


def importance(model: Model, each: Callable[..., Iterable[float]] = map) -> np.ndarray:
    """Each feature's share, adding up to 1 unless the model ignores them all. `each` may be an executor's `map`."""
    if (own := model.form.importance()) is not None:
        effects = _by_feature(model, own)
    else:
        features = len(model.encoding.features)
        rows = model.profile.typical_rows(model.encoding, int(np.clip(_SHUFFLED_ROWS // features, 32, 512)))
        effects = np.fromiter(each(partial(_shuffling_effect, model, rows, model.scores(rows)), range(features)), float)
        if len(model.profile.ties.followers):
            effects = _tied_effects(model, rows, effects, each)
    return effects / (effects.sum() or 1.0)


def terms_of(model: Model) -> Terms:
    head = model.head
    return Terms(model.encoding, head.target, head.classes.values.to_pylist(), head.positive, head.link)


def content(model: Model) -> pa.Table:
    """A form may leave out the root. With no nodes of its own, it has one for each feature, scored by importance."""
    head, terms = model.head, terms_of(model)
    own = model.form.content(terms)
    if own is not None and 0 in own["node"][:1].to_pylist():
        return own
    typical = model.scores(model.profile.typical_rows(model.encoding, _WALKS)).mean(axis=1)
    root = {
        "node_type": "model",
        "caption": f"{model.form.name} for {head.target}",
        "support": int(head.classes.counts.sum()) or None,
        "distribution": dict(zip(terms.classes, typical, strict=False)) or None,
        "score": typical[max(0, head.positive)] if len(typical) <= 2 else None,
    }
    if own is not None:
        return pa.concat_tables([content_of([{"node": 0, **root}]), own])
    features = zip(model.encoding.features, importance(model), strict=True)
    nodes = [root, *({"parent": 0, "node_type": "feature", "caption": f.name, "score": s} for f, s in features)]
    return numbered(nodes)


def _shuffling_effect(model: Model, rows: Inputs, scores: np.ndarray, index: int) -> float:
    """How far the scores move when one feature takes another row's value."""
    return _movement(model, _shuffled(model, rows, index), scores)


def _shuffled(model: Model, rows: Inputs, index: int) -> Inputs:
    feature, slot = model.encoding.features[index], model.encoding.slots[index]
    rows = Inputs(rows.numbers.copy(), rows.codes.copy())
    values = rows.codes[slot] if feature.kind == "category" else rows.numbers[slot : slot + feature.width]
    values[:] = np.roll(values, 1, axis=-1)
    return rows


def _movement(model: Model, rows: Inputs, scores: np.ndarray) -> float:
    return np.abs(model.scores(rows) - scores).sum(axis=0).mean()


def _tied_effects(model: Model, rows: Inputs, alone: np.ndarray, each: Callable[..., Iterable[float]]) -> np.ndarray:
    """Followers move with the feature that is shuffled, and share its effect as they sway the model `alone`."""
    ties, quantiles, owners = model.profile.ties, model.profile.quantiles, _owners(model)[0]
    noise, followers = ties.noise(rows.rows), owners[ties.followers]
    ties.follow(rows.numbers, noise, quantiles)
    scores = model.scores(rows)

    def effect(index: int) -> float:
        moved = _shuffled(model, rows, index)
        ties.follow(moved.numbers, np.where(followers[:, None] == index, np.roll(noise, 1, axis=1), noise), quantiles)
        return _movement(model, moved, scores)

    effects = np.zeros(len(alone))
    for index, moved in enumerate(each(effect, range(len(alone)))):
        pulls = np.bincount(followers, np.abs(ties.slopes[:, owners == index]).sum(axis=1), len(alone))
        pulls[index] = 1
        effects += moved * pulls * alone / (pulls @ alone or 1.0)
    return effects


def _explained(model: Model, inputs: Inputs) -> np.ndarray:
    """For each row, the class to explain: the positive one of two, else the predicted one. 0 for a number."""
    if len(model.head.classes) > 1 and model.head.positive == NO_CLASS:
        return model.scores(inputs).argmax(axis=0)
    return np.full(inputs.rows, max(0, model.head.positive))


def _owners(model: Model) -> tuple[np.ndarray, np.ndarray]:
    """The feature that each row of `Inputs.numbers`, and of `Inputs.codes`, comes from."""
    widths = np.array([feature.width for feature in model.encoding.features])
    return np.repeat(np.arange(len(widths)), widths), np.flatnonzero(widths == 0)


def _by_feature(model: Model, by_input: np.ndarray) -> np.ndarray:
    totals = np.zeros((len(model.encoding.features), *by_input.shape[1:]))
    for owner, values in zip(np.concatenate(_owners(model)), by_input, strict=True):
        totals[owner] += values
    return totals


def _sampled_shapley(model: Model, inputs: Inputs, explained: np.ndarray) -> np.ndarray:
    """Walk from each typical row to the real one, a feature at a time, and credit each feature with its step."""
    features, typical = len(model.encoding.features), model.profile.typical_rows(model.encoding, _WALKS)
    origins, random = model.encoding.origins(len(inputs.numbers)), np.random.default_rng(0)
    of_numbers, of_codes = _owners(model)
    owners, starts = (of_numbers[origins], of_codes), typical.numbers[origins]
    starts[1:][origins[1:] == origins[:-1]] = ABSENT  # a typical sequence is no longer than those of training
    typical = Inputs(starts, typical.codes)
    orders = random.permuted(np.tile(np.arange(features), (_WALKS // 2, 1)), axis=1)
    turns = np.vstack([orders, features - 1 - orders])  # each order and its reverse, which cancels much of the noise
    steps = np.arange(features + 1)
    size = max(1, _CELLS // (len(steps) * (sum(map(len, owners)) + model.head.outputs)))
    totals = np.zeros((features, inputs.rows))
    for first in range(0, inputs.rows, size):
        rows = slice(first, min(first + size, inputs.rows))
        count = rows.stop - first
        for walk, turn in enumerate(turns):
            mixed = (
                np.where((turn[owner, None] < steps)[:, :, None], real[:, None, rows], start[:, walk, None, None])
                for owner, real, start in zip(owners, inputs, typical, strict=True)
            )
            scores = model.scores(Inputs(*(np.ascontiguousarray(m).reshape(len(m), len(steps) * count) for m in mixed)))
            path = scores.reshape(-1, len(steps), count)[explained[rows], :, np.arange(count)]
            totals[:, rows] += np.diff(path, axis=1).T[turn]
    return totals / _WALKS
