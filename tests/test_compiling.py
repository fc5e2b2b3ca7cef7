"""What numba compiles for, and when its cache is stale."""

import importlib
import sys

import numba
import numpy as np
import pytest

from sqlmine.data import kernels
from sqlmine.data.machine import has_feature

PARTS = """
from typing import NamedTuple
from numba import types
from numba.extending import intrinsic
from sqlmine.data.kernels import helper

FACTOR = 2

class Pair(NamedTuple):
    first: int; second: int

@helper
def shifted(x):
    return x + 1

@intrinsic
def joined(_, a, b):
    return types.int64(a, b), lambda _context, builder, _signature, values: builder.add(*values)
"""
USER = """
from parts import {name}
from sqlmine.data.kernels import kernel

@kernel
def answer(x):
    return {body}
"""


@pytest.mark.parametrize(
    ("name", "body", "edit", "answers"),
    [
        ("FACTOR", "x * FACTOR", ("= 2", "= 30"), [10, 150]),
        ("Pair", "Pair(x, 0).first", ("first: int; second: int", "second: int;  first: int"), [5, 0]),
        ("shifted", "shifted(x)", ("x + 1", "x + 10"), [6, 15]),
        ("joined", "joined(x, x)", ("builder.add", "builder.and_"), [10, 5]),
    ],
)
def test_a_cached_kernel_follows_what_it_imports(tmp_path, monkeypatch, name, body, edit, answers):
    """As after an upgrade that leaves the kernel's own file as it was."""
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "user.py").write_text(USER.format(name=name, body=body))
    for parts, expected in zip((PARTS, PARTS.replace(*edit)), answers, strict=True):
        (tmp_path / "parts.py").write_text(parts)
        kernels._ingredients_of.cache_clear()
        assert importlib.import_module("user").answer(np.int64(5)) == expected
        del sys.modules["parts"], sys.modules["user"]


@pytest.mark.parametrize(("chosen", "expected"), [("", False), ("+avx2,-avx512f", True), ("-avx2,+avx2x", False)])
def test_features_are_those_that_numba_compiles_for(monkeypatch, chosen, expected):
    monkeypatch.setattr(numba.config, "CPU_FEATURES", chosen)
    assert has_feature("avx2") == expected
