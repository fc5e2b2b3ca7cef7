"""Small positive definite systems, solved inside kernels. A matrix is the lower triangle of its first `size` rows."""

import math

import numpy as np

from sqlmine.data.kernels import helper


@helper
def dot(left: np.ndarray, right: np.ndarray) -> float:
    """Over the length of `left`."""
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@helper
def factorize(matrix: np.ndarray, size: int, least: float) -> bool:
    """In place. A pivot is at least the share `least` of its diagonal entry. False if one is still not positive."""
    for i in range(size):
        for j in range(i):
            matrix[i, j] = (matrix[i, j] - dot(matrix[i][:j], matrix[j])) / matrix[j, j]
        pivot = max(matrix[i, i] - dot(matrix[i][:i], matrix[i]), least * matrix[i, i])
        if not pivot > 0:
            return False
        matrix[i, i] = math.sqrt(pivot)
    return True


@helper
def substitute(factor: np.ndarray, size: int, solution: np.ndarray) -> None:
    """Turn a right-hand side into the solution, given what `factorize` made."""
    for i in range(size):
        solution[i] = (solution[i] - dot(factor[i][:i], solution)) / factor[i, i]
    for i in range(size - 1, -1, -1):
        for j in range(i + 1, size):
            solution[i] -= factor[j, i] * solution[j]
        solution[i] /= factor[i, i]
