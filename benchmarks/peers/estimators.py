"""Peers in scikit-learn's manner, where a library's own class does not do the whole job."""

import numpy as np
from scipy import optimize, special
from sklearn.cluster import KMeans
from sklearn.cross_decomposition import CCA
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import silhouette_score
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier

MIN_LEAF = 20
# As in sqlmine: the rows that set a detector's threshold, on which k is chosen, and whose silhouette chooses it.
JUDGED_ROWS, TRIAL_ROWS, SILHOUETTE_ROWS = 50_000, 10_000, 2000


class Booster:
    """One full step on the squared error of a 0 or 1 is CART with Gini's impurity."""

    threads = True

    def __init__(self, table, rounds, depth, **options):
        self.rounds, self.options = rounds, options | {"max_depth": depth}
        self.kinds = ["q"] * table.numbers + ["c"] * len(table.levels)

    def fit(self, x, y):
        self.classifies, self.booster = y.dtype.kind == "i", self.grown(x, y)
        return self

    def predict(self, x):
        return self.scores(x) > 0.5 if self.classifies else self.scores(x)

    def predict_proba(self, x):
        return np.column_stack([1 - (positive := self.scores(x)), positive])


class LightGBM(Booster):
    def grown(self, x, y):
        import lightgbm

        options = self.options | {"num_leaves": 2 ** self.options["max_depth"], "min_data_in_leaf": MIN_LEAF}
        texts = [place for place, kind in enumerate(self.kinds) if kind == "c"]
        return lightgbm.train(options | {"verbose": -1}, lightgbm.Dataset(x, y, categorical_feature=texts), self.rounds)

    def scores(self, x):
        return self.booster.predict(x)

    def apply(self, x):
        return self.booster.predict(x, pred_leaf=True)

    def nodes(self):
        return self.booster.trees_to_dataframe()


class XGBoost(Booster):
    def grown(self, x, y):
        import xgboost  # the tests, which list the jobs, do not install it

        rows = xgboost.QuantileDMatrix(x, y, feature_types=self.kinds, enable_categorical=True)
        return xgboost.train(self.options, rows, self.rounds)

    def scores(self, x):
        return self.booster.inplace_predict(x)

    def contributions(self, x):
        import xgboost

        rows = xgboost.DMatrix(x, feature_types=self.kinds, enable_categorical=True)
        return self.booster.predict(rows, pred_contribs=True)[:, :-1]

    def nodes(self):
        return self.booster.trees_to_dataframe()


class MixedBayes:
    """scikit-learn has no naive Bayes for both kinds of column."""

    def __init__(self, numbers, levels=None):
        self.parts = [(GaussianNB(), slice(numbers)), (CategoricalNB(min_categories=levels), slice(numbers, None))]

    def fit(self, x, y):
        for model, columns in self.parts:
            model.fit(x[:, columns], y)
        return self

    def predict_proba(self, x):
        logs = sum(model.predict_joint_log_proba(x[:, columns]) for model, columns in self.parts)
        return special.softmax(logs - self.parts[1][0].class_log_prior_, axis=1)

    def predict(self, x):
        return self.predict_proba(x).argmax(axis=1)


def naive_bayes(numbers, levels):
    return MixedBayes(numbers, levels) if levels else GaussianNB()


class Windows:
    """Parzen windows of width 0.5, by matrix products, which are many times faster than KernelDensity's trees."""

    def fit(self, x, y):
        self.rows = [x] if y is None else [x[y == c] for c in np.unique(y)]
        return self

    def _logs(self, x, rows):
        squares = euclidean_distances(x, rows, squared=True)
        squares -= (least := squares.min(axis=1))[:, None]
        squares *= -2
        return np.log(np.exp(squares, out=squares).sum(axis=1)) - 2 * least

    def predict(self, x):
        return np.argmax([self._logs(x, rows) for rows in self.rows], axis=0)

    def score_samples(self, x):
        return np.concatenate([self._logs(x[first : first + 1000], self.rows[0]) for first in range(0, len(x), 1000)])


class RadialBasis:
    def __init__(self, units, bandwidth):
        self.placing, self.gamma = KMeans(units, n_init=1, max_iter=10, random_state=0), 0.5 / bandwidth**2

    def _units(self, x):
        return rbf_kernel(x, self.placing.cluster_centers_, self.gamma)

    def fit(self, x, y):
        self.placing.fit(x[:5000])
        self.output = RidgeClassifier(1e-3).fit(self._units(x), y)
        return self

    def predict(self, x):
        return self.output.predict(self._units(x))


class Curve:
    def __init__(self, formula, start):
        self.formula, self.parameters = formula, start

    def fit(self, u, v):
        self.parameters = optimize.curve_fit(self.formula, u, v, self.parameters)[0]
        return self

    def predict(self, u):
        return self.formula(u, *self.parameters)


class Detector:
    """A density and its threshold. LOF has scored its training rows already, and needs none `judged`."""

    def __init__(self, density, judged=JUDGED_ROWS):
        self.density, self.judged = density, judged

    def fit(self, x, _):
        self.density = self.density.fit(x, None)
        self.threshold = np.quantile(self.strangeness(x[: self.judged]), 0.99) if self.judged else None
        return self

    def strangeness(self, x):
        return -self.density.score_samples(x)

    def predict(self, x):
        return self.strangeness(x) > self.threshold


class FarFromCentres(Detector):
    def strangeness(self, x):
        return self.density.transform(x).min(axis=1)


class ZScores:
    def fit(self, x, _):
        self.means, self.deviations = x.mean(axis=0), x.std(axis=0)
        return self

    def strangeness(self, x):
        return np.abs((x - self.means) / self.deviations).max(axis=1)


class ByNearest:
    """scikit-learn cannot assign new rows to these clusters, so its nearest-neighbour classifier does."""

    def __init__(self, clustering, threads=None):
        self.clustering, self.threads = clustering, threads

    def fit(self, x, _=None):
        kept = getattr(self.clustering.fit(x), "core_sample_indices_", slice(None))
        self.predict = KNeighborsClassifier(1, n_jobs=self.threads).fit(x[kept], self.clustering.labels_[kept]).predict
        return self


def by_silhouette(model, x):
    return silhouette_score(x[:SILHOUETTE_ROWS], model.predict(x[:SILHOUETTE_ROWS]))


def by_bic(model, x):
    return -model.bic(x)


class BestStart:
    """As in sqlmine: each k gets its starts on a sample, and the best goes on with all rows."""

    def __init__(self, make, tried, merit=None):
        self.make, self.tried, self.merit = make, tried, merit

    def fit(self, x, _):
        some = x[:TRIAL_ROWS].copy()
        models = [self.make(k).fit(some) for k in self.tried]
        best = max(models, key=lambda model: self.merit(model, some)) if self.merit else models[0]
        again = {"init": best.cluster_centers_, "n_init": 1} if isinstance(best, KMeans) else {"warm_start": True}
        return best.set_params(**again).fit(x) if x.shape[0] > TRIAL_ROWS else best


class AgainstFirst:
    """The direction of the other columns that correlates most with the first."""

    def fit(self, x, _):
        self.model = CCA(1, copy=False).fit(x[:, 1:], x[:, :1])
        return self

    def transform(self, x):
        return self.model.transform(x[:, 1:])
