"""docs/limits.md agrees with the code, and what is past a limit is refused in a short message."""

import math
import re
from bisect import bisect_left
from importlib import import_module

import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, one, refused, rows

from sqlmine.errors import SqlmineError
from sqlmine.functions.registry import FUNCTIONS
from sqlmine.functions.series import HORIZON
from sqlmine.functions.sources import row_of
from sqlmine.sql import quoted

OPTIONS = {(function.name, option.name): option for function in FUNCTIONS for option in function.options}
OPTIONS["forecast", "horizon"] = HORIZON


def declared(*paths):
    """A constant, on which several modules may have to agree."""
    names = [path.split(":") for path in paths]
    [value] = {getattr(import_module(f"sqlmine.{module}"), name) for module, name in names}
    return value


def largest(function, option, make=lambda size: size):
    """That an option takes."""
    read = OPTIONS[function, option].accepts.read
    return bisect_left(range(2, 200_000), True, key=lambda size: read(make(size)) is None) + 1


def limits():
    """In the order of the page, each by some of its words."""
    from sqlmine.export.onnx.arithmetic import OnnxArithmetic
    from sqlmine.export.sql.arithmetic import SqlArithmetic
    from sqlmine.learners.trees.limits import most_nodes

    return {
        "Feature columns": declared("training.roles:MAX_FEATURES"),
        "Numbers in a row, list": declared("training.features:MAX_NUMBERS"),
        "Numbers in a sequence": declared("data.encoding:MAX_SEQUENCE"),
        "Classes": declared("training.target:MAX_CLASSES"),
        "Groups": declared("model.members:MAX_MEMBERS"),
        "Columns of": largest("train_nn", "per", lambda size: ["a"] * size),
        "Items": declared("options:MAX_ITEMS"),
        "Characters": declared("catalog.names:MAX_NAME_LENGTH"),
        "Buckets": largest("create_structure", "buckets"),
        "Hidden layers": largest("train_nn", "hidden", lambda size: [1] * size),
        "Units in a hidden": largest("train_nn", "hidden"),
        "Weights": declared("learners.nn.settings:MAX_WEIGHTS"),
        "Weights with": declared("learners.nn.settings:MAX_LM_WEIGHTS"),
        "`batch_size`": declared("learners.nn.settings:MAX_BATCH_UNITS"),
        "Convolution": largest("train_cnn", "filters", lambda size: [1] * size),
        "Units that": declared("forms.network.front:MAX_ROOM"),
        "Units of `train_rbf`": largest("train_rbf", "hidden"),
        "Units of `train_som`": declared("learners.shallow.som:MAX_UNITS"),
        "Those units": declared("learners.shallow.som:MAX_COORDINATES"),
        "Rules": largest("train_anfis", "max_rules"),
        "Depth": largest("train_tree", "max_depth"),
        "Trees": largest("train_forest", "trees"),
        "Nodes": most_nodes(1),
        "Rows": declared("learners.trees.limits:MAX_ROWS"),
        "Rows times classes": declared("learners.trees.limits:MAX_ROW_CLASSES"),
        "Rows times numbers": declared("learners.trees.limits:MAX_FINE_CELLS"),
        "`trees` times": declared("learners.outliers.isolation:MAX_SAMPLED_ROWS"),
        "Terms": declared("learners.linear.terms:MAX_TERMS"),
        "Cells": declared("learners.bayes.nodes:MAX_CELLS"),
        "Inputs of": declared("learners.bayes.network:MAX_INPUTS"),
        "Classes of `train_svm`": declared(
            *(f"learners.{module}:MAX_CLASSES" for module in ("kernels.svm", "shallow.rbf", "shallow.anfis"))
        ),
        "Classes of `train_gmdh`": declared("learners.shallow.gmdh:MAX_CLASSES"),
        "Neighbours": declared("forms.knn.tables:MAX_NEIGHBOURS", "learners.outliers.neighbours:MAX_NEIGHBOURS"),
        "Clusters": declared("learners.clusters.search:MAX_CLUSTERS"),
        "Clusters of": declared("learners.clusters.spectral:MAX_MODES"),
        "Numbers in a row, for": declared("learners.clusters.mixture:MAX_NUMBERS"),
        "Clusters times": declared("learners.clusters.mixture:MAX_COVARIANCES"),
        "Components of `ica`": declared("learners.reducers.independent:MAX_COMPONENTS"),
        "Components of `kernel_pca`": declared("learners.reducers.curved:MAX_COMPONENTS"),
        "Itemsets": declared("forms.rules.tables:MAX_ITEMSETS"),
        "Baskets": declared("data.baskets:MAX_ENTRIES"),
        "Series": declared("data.series.panel:MAX_SERIES"),
        "Steps of all": declared("data.series.panel:MAX_POINTS"),
        "Steps of one": declared("data.series.panel:MAX_STEPS"),
        "Rows of `forecast`": declared("model.series.reports:MAX_ROWS"),
        "`horizon`": largest("forecast", "horizon"),
        "`period`": largest("train_arima", "period"),
        "Steps that": declared("forms.arima.tables:MAX_REACH"),
        "Regressors": largest("train_arima", "regressors", lambda size: ["a"] * size),
        "Folds": largest("cross_validate", "folds"),
        "Candidates": declared("functions.validation.refitting:MAX_CANDIDATES"),
        "Folds times": declared("functions.validation.refitting:MAX_FITS"),
        "Models in a chart": declared("functions.validation.models:MAX_MODELS"),
        "Models in a report": declared("viewer.tabs:MOST_MODELS"),
        "Inputs, for": declared("functions.discriminating.planner:MAX_INPUTS"),
        "Parts of a model as SQL": SqlArithmetic.most_parts,
        "Parts of a model as ONNX": OnnxArithmetic.most_parts,
    }


def test_the_page_agrees_with_the_code():
    pytest.importorskip("onnx")
    page = (ROOT / "docs" / "limits.md").read_text("utf-8")
    stated = re.findall(r"^\| (.+) \| ([\d,]+) \|$", page, re.MULTILINE)
    for (what, most), (words, limit) in zip(stated, limits().items(), strict=True):
        assert what.startswith(words) and most == f"{limit:,}", what
    assert f"the commonest {declared('training.features:MAX_CATEGORIES'):,} values" in page


def test_no_option_takes_an_absurd_number_or_repeats_a_huge_value():
    numbers = [math.nan, math.inf, -math.inf, 10**400]
    huge = [[1] * 100_001, "1" * 200_000, {"a": [1] * 999}]
    for option in {option.accepts.description: option for option in OPTIONS.values()}.values():
        whole = [-2, 2**53 + 1, 2**63] * ("a whole number" in option.accepts.description)
        for value in [*numbers, *whole, *huge]:
            try:
                option.check(value)
                assert value in huge[1:] or option.accepts.description.startswith(("a single value", "a value")), option
            except SqlmineError as error:
                assert option.name in str(error) and len(str(error)) < 700


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("train_linear('m', 'SELECT range(200001) AS x, 1 AS y FROM range(9)', target := 'y')", "limit is 200,000"),
        ("train_lda('m', 'SELECT range AS y, 1 AS x FROM range(20000)', target := 'y')", "limit is 1,000 classes"),
        ("train_lda('m', 'SELECT range g, g % 2 y, 1 x FROM range(100001)', target := 'y', per := 'g')", "10,000"),
        ("train_som('m', 'SELECT range(i, 10001 + i) FROM range(2) r(i)', shape := [50, 50])", "limit is 25,000,000"),
        (
            "train_apriori('m', 'SELECT range(20000) AS cart', item := 'cart')",
            "the same 20,000 items are in at least 1 of",
        ),
        ("train_lda('m', 'people', target := 'buys', per := ['id' FOR i IN range(33)])", "up to 32 items"),
    ],
)
def test_a_refusal_names_the_limit(people, call, words):
    with refused(words):
        rows(people, f"CALL {call}")


def test_folds_and_candidates_have_a_limit_together(people):
    rows(people, "CALL train_tree('m', 'people', target := 'buys', max_depth := 1)")
    with refused("21,000 fits", "limit is 20,000"):
        rows(people, "FROM tune('m', grid := {max_depth: range(1, 22)}, folds := 1000)")


@pytest.mark.parametrize(("options", "itemsets"), [("min_support := 0.5", 7), ("max_size := 1", 39_997)])
def test_long_baskets_that_share_little_are_not_refused(con, options, itemsets):
    carts = "SELECT range(i, i + 20000) AS cart FROM (VALUES (0), (19997)) t(i) UNION ALL SELECT [1::BIGINT][2:]"
    assert (
        one(con, f"SELECT metrics['itemsets'] FROM train_apriori('m', ?, item := 'cart', {options})", carts) == itemsets
    )


@pytest.fixture(scope="module")
def plain():
    with duckdb.connect() as con:
        yield con


NAMES = st.lists(st.text("aB.]^\\'值", min_size=1, max_size=3), unique_by=str.lower, min_size=2, max_size=8)


@given(NAMES, st.integers(1, 7))
def test_excluded_columns_are_the_only_ones_not_read(plain, names, excluded):
    """Some names start others."""
    names = ["x", *(f"x{name}" for name in names)]
    source = ", ".join(f"1 AS {quoted(name)}" for name in names)
    left, kept = names[1 : 1 + excluded], [names[0], *names[1 + excluded :]]
    assert list(one(plain, f"SELECT {row_of(map(str.swapcase, left), keep=False)} FROM (SELECT {source})")) == kept


@pytest.mark.parametrize("questions", [30, 300])
def test_columns_with_long_names_can_be_excluded(plain, questions):
    names = [f"{number} {'请问您对服务满意吗' * 14}" for number in range(questions)]
    source = ", ".join(f"1 AS {quoted(name)}" for name in ["x", *names])
    assert "x" in one(plain, f"SELECT {row_of(names, keep=False)} FROM (SELECT {source})")
