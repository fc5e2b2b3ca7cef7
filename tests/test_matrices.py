"""The shortcuts that linear models take with many terms."""

import numpy as np
import pytest

from sqlmine.learners.linear.matrices import principal_axes
from sqlmine.learners.linear.solvers import Problem


@pytest.mark.parametrize("rows", [100, 200])
@pytest.mark.parametrize("faint", [[], np.geomspace(1e-2, 1e-8, 20), np.zeros(20)], ids=["none", "graded", "zero"])
def test_faint_principal_directions_keep_their_digits(rows, faint):
    random, count = np.random.default_rng(0), min(rows, 120)
    sizes = np.append(np.linspace(2, 1, count - len(faint)), faint)
    left, right = (np.linalg.qr(random.standard_normal((length, count)))[0] for length in (rows, 120))
    columns, parts = left * sizes @ right.T, random.uniform(1, 2, count) * (sizes > 0)
    assert principal_axes(columns)[0] == pytest.approx(sizes, rel=1e-6, abs=1e-12)
    found = Problem(columns, left @ parts, rows, 0, 1.0, None, []).principal()[2]
    assert np.abs(found) == pytest.approx(parts, rel=1e-6)
