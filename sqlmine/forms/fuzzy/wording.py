"""A fuzzy system's rules as sentences, and as SQL for the rows in which each fires most."""

import math
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from sqlmine.forms.axis_names import Axis, axes_of, formula, output_names
from sqlmine.forms.content import Terms, content_of
from sqlmine.forms.fuzzy.premises import Premise, rule_sets
from sqlmine.forms.fuzzy.tables import SET_NAMES
from sqlmine.forms.space import Space
from sqlmine.forms.trees.conditions import CategoryWriter, Choice, Interval, NumberWriter, writer_of

if TYPE_CHECKING:
    from sqlmine.forms.fuzzy.form import Fuzzy

_WRITTEN_TERMS = 12  # in a rule's sentence, over all its outputs


def rule_content(form: Fuzzy, terms: Terms) -> pa.Table:
    """Rule i is the node i + 1. Its distribution has every coefficient, in the user's units."""
    space, axes, names = form.space, axes_of(terms.encoding, form.space), output_names(terms)
    conditions = [_conditions(premise, axes[premise.axis], space, terms) for premise in form.premises]
    slopes = form.slopes / np.concatenate([space.scales, 1 / space.heights])
    constants = form.constants - slopes[..., : space.numbers] @ space.origins
    digits = 4 + int(math.log10(np.abs(space.origins / space.scales).max(initial=1)))  # offsets cancel some
    most, nodes = max(2, _WRITTEN_TERMS // len(names)), []
    for rule, sets in enumerate(rule_sets(form.premises)):
        clauses, coefficients = [], {}
        for output, name in enumerate(names):
            used, prefix = np.flatnonzero(own := slopes[rule, output]), f"{name}: " * (len(names) > 1)
            written = np.sort(used[np.argsort(-np.abs(form.slopes[rule, output, used]), kind="stable")[:most]])
            line = formula(constants[rule, output], ((own[axis], axes[axis].term) for axis in written), digits)
            clauses.append(f"{name} = {line}" + " + ..." * (len(used) > most))
            coefficients[f"{prefix}(intercept)"] = constants[rule, output]
            coefficients |= {prefix + axes[axis].term: own[axis] for axis in used}
        chosen = [each[own_set] for each, own_set in zip(conditions, sets, strict=True)]
        words, predicates = (" AND ".join(pair[side] for pair in chosen) or "true" for side in (0, 1))
        nodes.append(
            {"node": rule + 1, "parent": 0, "node_type": "rule", "caption": f"IF {words} THEN {'; '.join(clauses)}"}
            | {"rule": predicates, "support": form.support[rule], "distribution": coefficients}
        )
    return content_of(nodes)


def _conditions(premise: Premise, axis: Axis, space: Space, terms: Terms) -> list[tuple[str, str]]:
    """For each of a premise's sets: words, and SQL."""
    writer, middle = writer_of(terms.encoding, axis.input), space.middle[premise.axis]
    cuts = (premise.centres[:-1] + premise.centres[1:]) / 2
    if isinstance(writer, CategoryWriter):
        return _value_conditions(writer, axis, bool(middle > cuts[0]))
    origin, scale = space.origins[premise.axis], space.scales[premise.axis]
    edges = [-math.inf, *(origin + scale * cuts).tolist(), math.inf]
    intervals = [Interval(*ends, i == np.searchsorted(cuts, middle)) for i, ends in enumerate(pairwise(edges))]
    return _number_conditions(writer, axis, intervals, origin + scale * premise.centres)


def _number_conditions(
    writer: NumberWriter, axis: Axis, intervals: list[Interval], centres: np.ndarray
) -> list[tuple[str, str]]:
    names = ("false", "true") if axis.feature.kind == "boolean" and len(centres) == 2 else SET_NAMES[len(centres)]
    decimals = 2 - math.floor(math.log10(np.diff(centres).min() or 1))  # enough to tell the sets apart
    hints = [
        f" (about {round(centre, decimals):.15g})" * (axis.feature.kind == "number") for centre in centres.tolist()
    ]
    return [
        (f"{axis.name} is {name}{hint}", writer.rule(interval))
        for name, hint, interval in zip(names, hints, intervals, strict=True)
    ]


def _value_conditions(writer: CategoryWriter, axis: Axis, takes_unknown: bool) -> list[tuple[str, str]]:
    codes = frozenset(range(len(axis.feature.vocabulary or ()))) - {axis.code} if takes_unknown else {axis.code}
    other, own = (writer.rule(Choice(frozenset(codes), unknown)) for unknown in (not takes_unknown, takes_unknown))
    return [(f"{axis.name} is not {axis.value}", other), (f"{axis.name} is {axis.value}", own)]
