"""train_anfis. One linear model serves all rules, and each rule corrects it, so a rule with few rows stays near it."""

import numpy as np

from sqlmine.data.dataset import Dataset
from sqlmine.errors import SqlmineError
from sqlmine.forms.fuzzy.form import Fuzzy, premise_axes
from sqlmine.forms.fuzzy.premises import rule_count
from sqlmine.forms.fuzzy.tables import SET_NAMES
from sqlmine.learners.base import Fit
from sqlmine.learners.examples import Examples, refuse_classes, within_cells
from sqlmine.learners.library import one_blas_thread
from sqlmine.learners.shallow.responses import most_related, readout, responses_of
from sqlmine.learners.shallow.ridge import ridge
from sqlmine.learners.shallow.sugeno import Problem, grown, tuned
from sqlmine.options import Options

MAX_ROWS, MAX_CLASSES = 20_000, 100

_FULL_WIDTH, _LINEAR_AXES, _VARYING_AXES, _PREMISE_AXES = 400, 500, 10, 16
_TRIAL_ROWS, _TUNING_ROWS = 2000, 4000
_NARROWEST = 1e-9  # range of an axis that can be cut


@one_blas_thread()
def fit(data: Dataset, options: Options) -> Fit:
    refuse_classes(data, "anfis", MAX_CLASSES)
    sets, max_rules, notes = options["memberships"], options["max_rules"], list[str]()
    if (sets or 0) > max_rules:
        raise SqlmineError(f"memberships is {sets}, which needs more rules than {max_rules}. Raise max_rules.")
    rows = Examples.of(data, within_cells(MAX_ROWS, _FULL_WIDTH), notes)
    responses, tuning = responses_of(rows), rows.some(_TUNING_ROWS, np.random.default_rng([data.seed, 2]))
    used = most_related(rows.places, responses, rows.weights, _LINEAR_AXES)
    if len(used) < rows.space.axes:
        notes.append(f"Of {rows.space.axes:,} numbers and values, it uses the {len(used)} most related to the target.")
    common = ridge(rows.places[:, used], responses, rows.weights, options["l2"])
    rest = responses - common.constants - rows.places[:, used] @ common.slopes
    strengths = np.abs(common.slopes).sum(axis=1) * rows.places[:, used].std(axis=0)
    varying = used[np.argsort(-strengths, kind="stable")[:_VARYING_AXES]].tolist()
    problem = Problem(rows.places, rest, rows.weights, varying, options["l2"])

    trial = problem.take(tuning[:_TRIAL_ROWS])
    most_sets = _most_sets(rows, trial, sets or max(SET_NAMES))
    premises, errors = grown(trial, most_sets, sets or min(SET_NAMES), max_rules, data.executor)
    premises = tuned(problem.take(tuning), premises, options["epochs"], data.executor.check)
    own, rules = problem.consequents(premises), rule_count(premises)

    corrections = own.slopes.reshape(rules, -1, responses.shape[1])
    slopes = np.zeros((rules, rows.space.axes, responses.shape[1]))
    slopes[:, used] = common.slopes
    slopes[:, problem.axes(premises)] += corrections[:, 1:]
    slopes[:, np.ptp(rows.places, axis=0) == 0] = 0  # rounding would otherwise show in the rules
    slope, intercepts = readout(rows, common.left_out + own.left_out)
    constants = slope * (common.constants + own.constants + corrections[:, 0]) + intercepts
    support = np.bincount(problem.firing(premises).argmax(axis=1), minlength=rules)
    form = Fuzzy(rows.space, premises, support, constants, slope * slopes.transpose(0, 2, 1))
    log = [(step, "left_out_error", error) for step, error in enumerate(errors, 1)]
    return Fit(form, rows.link, notes, log, {"rules": rules})


def _most_sets(rows: Examples, trial: Problem, most: int) -> dict[int, int]:
    """The axes that are worth trying as premises, and how many sets each can have."""
    axes = np.array(premise_axes(rows.space))
    related = axes[most_related(trial.places[:, axes], trial.responses, trial.weights, _PREMISE_AXES - _VARYING_AXES)]
    candidates = axes if len(axes) <= _PREMISE_AXES else np.union1d(related, np.intersect1d(axes, trial.varying))

    def sets(axis: int) -> int:
        if np.ptp(trial.places[:, axis]) < _NARROWEST:
            return 0
        if axis >= rows.space.numbers:
            return 2
        values = rows.inputs.numbers[axis]
        return min(most, len(np.unique(values[~np.isnan(values)])))

    return {axis: count for axis in candidates.tolist() if (count := sets(axis)) > 1}
