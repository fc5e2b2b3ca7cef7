"""The trees form on random trees, against slow and obvious twins."""

import itertools
import math

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sqlmine.data.inputs import Inputs, Shape
from sqlmine.forms.trees import sieve
from sqlmine.forms.trees.form import Trees
from sqlmine.forms.trees.nodes import Nodes
from sqlmine.forms.trees.ruler import Ruler, bin_numbers

SHAPE = Shape(3, (5, 9), 2)
VALUES = [-1e308, -2.5, -0.0, 0.0, 0.1, np.nextafter(0.1, 1), 3.0, 1e18]
SEEDS = st.integers(0, 10**6)


def random_tree(random, depth, widest):
    nodes = [{"parent": -1, "at_most": np.inf, "takes_unknown": False, "weight": 100.0, "codes": [], "depth": 0}]
    for number, node in enumerate(nodes):
        splits = node["depth"] < depth and len(nodes) < 150 and random.random() < 0.75
        node["input"] = slot = random.integers(5) if splits else -1
        if not splits:
            continue
        count = random.integers(2, widest + 1)
        bounds = [*np.sort(random.choice([*VALUES, np.inf], count - 1)), np.inf] if slot < 3 else [np.inf] * count
        owners = [] if slot < 3 else random.permutation(SHAPE.categories[slot - 3]) % (count + 1)
        unknown = random.integers(count)
        for branch, share in enumerate(random.dirichlet(np.ones(count))):
            child = {"parent": number, "at_most": bounds[branch], "takes_unknown": branch == unknown}
            codes = [code for code, owner in enumerate(owners) if owner == branch]
            nodes.append(child | {"weight": node["weight"] * share, "codes": codes, "depth": node["depth"] + 1})

    def array(name, dtype):
        return np.array([node[name] for node in nodes], dtype)

    return Nodes(
        array("parent", np.int32),
        array("at_most", float),
        array("takes_unknown", bool),
        array("input", np.int32),
        np.ones(len(nodes), np.float32),
        array("weight", np.int64),
        array("weight", float),
        random.standard_normal((len(nodes), 2)),
        np.array([len(node["codes"]) for node in nodes], np.int32),
        np.array([code for node in nodes for code in node["codes"]], np.int32),
    )


def random_case(seed, depth, rows, widths=(2, 2, 3)):
    random = np.random.default_rng(seed)
    trees = [random_tree(random, depth, widest) for widest in widths]
    form = Trees.from_tables(Trees.mean_of(Nodes.joined(trees), SHAPE).to_tables(), SHAPE)
    codes = np.array([random.integers(-2, size, rows) for size in SHAPE.categories], np.int32)
    return trees, form, Inputs(random.choice([*VALUES, np.nan], (3, rows)), codes)


def expected(tree, row, known=range(5), node=0):
    """A tree's outputs for a row of which only some inputs are given."""
    children = np.flatnonzero(tree.parent == node)
    if not len(children):
        return tree.outputs[node]
    if (slot := tree.input[node]) not in known:
        return sum(expected(tree, row, known, c) * tree.weight[c] / tree.weight[node] for c in children)
    codes = np.split(tree.codes, np.cumsum(tree.code_counts))
    taking = [c for c in children if (row[slot] <= tree.at_most[c] if slot < 3 else row[slot] in codes[c])]
    return expected(tree, row, known, (taking or children[tree.takes_unknown[children]])[0])


@given(SEEDS, st.integers(0, 14))
def test_scores_are_those_of_a_plain_walk(seed, depth):
    trees, form, inputs = random_case(seed, depth, 21)
    plain = [np.mean([expected(tree, row) for tree in trees], axis=0) for row in np.vstack(inputs).T]
    assert pytest.approx(np.array(plain)) == form.score(inputs).T
    assert trees[0].outputs[form.nodes(inputs) - 1] == pytest.approx(
        np.array([expected(trees[0], row) for row in np.vstack(inputs).T])
    )


@given(SEEDS)
def test_contributions_are_shapley_values_by_their_definition(seed):
    trees, form, inputs = random_case(seed, 5, 300)
    row, classes = np.vstack(inputs)[:, -1], np.arange(300) % 2
    subsets = [frozenset(s) for size in range(6) for s in itertools.combinations(range(5), size)]
    worth = {s: np.mean([expected(tree, row, s)[1] for tree in trees]) for s in subsets}
    shapley = [
        sum((worth[s | {i}] - worth[s]) / (5 * math.comb(4, len(s))) for s in subsets if i not in s) for i in range(5)
    ]
    found = form.contributions(inputs, classes)
    assert found[:, -1] == pytest.approx(shapley, abs=1e-10)
    means = form.paths.means[form.links.roots[:-1]].mean(axis=0)
    assert found.sum(axis=0) + means[classes] == pytest.approx(form.score(inputs)[classes, np.arange(300)], abs=1e-9)


@pytest.mark.skipif(not sieve._SHUFFLES, reason="the processor has no AVX2")
@given(SEEDS, st.integers(3, 7))
def test_the_sieve_gives_exactly_the_walks_outputs(seed, depth):
    _, form, inputs = random_case(seed, depth, 300, [2] * 20)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sieve, "_STEPS_FOR_A_COLUMN", 0)
        assert isinstance(form._scorer, sieve.Sieve)
        patch.setattr(sieve, "_SHUFFLES", False)
        walked = Trees.from_tables(form.to_tables(), SHAPE).score(inputs)
    assert np.array_equal(form.score(inputs), walked)


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), max_size=50), st.integers(0, 200))
def test_the_ruler_is_a_binary_search(odd, plain):
    edges = np.unique([*odd, *range(plain)]).astype(float)
    with np.errstate(over="ignore"):
        values = np.concatenate([edges, np.nextafter(edges, np.inf), np.nextafter(edges, -np.inf), VALUES])
    values, bins = values[np.isfinite(values)], np.empty(800, np.uint8)
    binned(Ruler.of([edges]), values, np.empty(800, np.uint64), bins)
    assert np.array_equal(bins[: len(values)], 1 + np.searchsorted(edges, values))


@numba.njit
def binned(ruler, values, places, bins):
    bin_numbers(ruler, 0, values, places, bins)
