"""The lowest eigenvectors of a graph's sparse, symmetric matrix."""

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, eigsh, splu

_DENSE_ROWS, _DENSE_ROWS_EACH = 200, 10  # with fewer, or with fewer for each mode, finding all of them is quicker


def lowest_modes(matrix: sparse.sparray, count: int, shift: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Rising eigenvalues and [rows, count] vectors. No eigenvalue is below 0, and `shift` is small beside the gaps.

    scikit-learn solves these the same way, but factors the matrix as if it were not symmetric, which is slower.
    """
    if (size := matrix.shape[0]) <= max(_DENSE_ROWS, _DENSE_ROWS_EACH * count):
        return linalg.eigh(matrix.toarray(), subset_by_index=(0, count - 1))
    shifted = sparse.csc_array(matrix + shift * sparse.eye_array(size))
    factors = splu(shifted, "MMD_AT_PLUS_A", diag_pivot_thresh=0, relax=1, options={"SymmetricMode": True})
    inverse = LinearOperator(matrix.shape, factors.solve, dtype=np.float64)
    random = np.random.default_rng(seed)
    values, vectors = eigsh(matrix, count, sigma=-shift, OPinv=inverse, v0=random.uniform(-1, 1, size), rng=random)
    return np.sort(values), vectors[:, np.argsort(values)]
