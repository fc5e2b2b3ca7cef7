"""Made-up tables for the linear and Bayes models, and what the models say of them."""

import numpy as np
import pyarrow as pa
from support import column, rows


def put(con, name, x, **columns):
    """A table with the columns x0.. and the others."""
    con.execute(f"DROP TABLE IF EXISTS {name}")
    con.from_arrow(pa.table({f"x{i}": values for i, values in enumerate(x.T)} | columns)).create(name)


def numbers(count, width=4, seed=0):
    """Correlated columns with different means and scales, and the independent ones that they mix."""
    z = np.random.default_rng(seed).standard_normal((count, width))
    return (z + 0.6 * z[:, :1]) * np.geomspace(0.1, 50, width) + 3 * np.arange(width), z


def category(count, levels=4, seed=0):
    """Its values, and indicators for all but the commonest, which is 'v0'."""
    shares = np.geomspace(1, 0.1, levels) + np.eye(levels)[0]
    codes = np.random.default_rng([seed, 1]).choice(levels, count, p=shares / shares.sum())
    return np.char.add("v", codes.astype(str)), np.eye(levels)[codes][:, 1:]


def drawn_classes(z, classes, seed=0):
    """From a logistic model of the columns."""
    sums = z @ np.random.default_rng(z.shape[1]).standard_normal((z.shape[1], classes)) / 2
    return (sums + np.random.default_rng([seed, 2]).gumbel(size=sums.shape)).argmax(axis=1)


def coefficients(con, terms, model="m", where="true"):
    """The estimates, standard errors and p-values of some terms."""
    query = f"SELECT term, estimate, std_error, p_value FROM coefficients(?) WHERE {where}"
    found = {term: values for term, *values in rows(con, query, model)}
    return np.array([found[term] for term in terms], float).T


def predictions(con, table="new", model="m"):
    return np.array(column(con, f"SELECT predict(?, t) FROM {table} t", model))


def probabilities(con, classes, table="new", model="m"):
    each = ", ".join(f"predict_probability($1, t, {k})" for k in range(classes))
    return np.array(rows(con, f"SELECT {each} FROM {table} t", model))
