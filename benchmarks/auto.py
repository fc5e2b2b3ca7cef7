"""train_auto's figures beside those of scikit-learn on the same test rows, and how it keeps to its time.

python benchmarks/auto.py [figures] [time] [titanic_splits] [seconds=60] [NAME...]

The sets are read from ../shared/data. The test rows are the holdout, so the search never sees them.
"""

import sys
import time
from pathlib import Path

from harness import header, make_table, row
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import sqlmine
from sqlmine.training.repertoire import suitable

DATA = Path(__file__).parents[2] / "shared" / "data"
FIFTH = "rowid % 5 = 4"
MAILED = """BikeBuyer, Age, CommuteDistance, EnglishEducation, EnglishOccupation, Gender, HouseOwnerFlag, MaritalStatus,
    NumberCarsOwned, NumberChildrenAtHome, Region, TotalChildren, YearlyIncome"""

# The file, its target, its columns, its test rows, and for each metric the best figure that comes with the data:
# that of scikit-learn's logistic or ridge regression or histogram boosting, or for MNIST its network.
SETS = [
    ("tabular/adult.parquet", "income", "* EXCLUDE split", "split = 'test'", {"accuracy": 0.873, "auc": 0.927}),
    (
        "tabular/titanic.csv",
        "Survived",
        "* EXCLUDE (PassengerId, Name, Ticket, Cabin)",
        FIFTH,
        {"accuracy": 0.809, "auc": 0.874},
    ),
    ("tabular/telco_churn.csv", "Churn", "* EXCLUDE customerID", FIFTH, {"accuracy": 0.805, "auc": 0.837}),
    ("tabular/bank_marketing.parquet", "y", "* EXCLUDE duration", FIFTH, {"accuracy": 0.898, "auc": 0.786}),
    ("tabular/california_housing.parquet", "median_house_value", "*", FIFTH, {"r2": 0.826}),
    ("tabular/ames.parquet", "price", '* EXCLUDE ("Order", PID)', FIFTH, {"r2": 0.936}),
    ("tabular/mnist_10k.parquet", "label", "*", FIFTH, {"accuracy": 0.950}),
    ("ssas/vTargetMail.parquet", "BikeBuyer", MAILED, FIFTH, {"accuracy": 0.792, "auc": 0.863}),
]


def search(con, options):
    """The time that it took, what it chose, the training rows and the metrics."""
    started = time.perf_counter()
    call = f"SELECT notes, training_rows, metrics FROM train_auto('m', 'cases', {options})"
    [(notes, rows, metrics)] = con.execute(call).fetchall()
    return time.perf_counter() - started, notes[0].removeprefix("It chose ").removesuffix("."), rows, metrics


def figures(seconds, names):
    header("Set", "Chose", "Seconds", "Metric", "train_auto", "Reference", "Difference")
    for file, target, columns, tested, references in SETS:
        if names and Path(file).stem not in names:
            continue
        with sqlmine.connect() as con:
            con.execute(f"CREATE TABLE raw AS FROM '{DATA / file}'")
            con.execute(f"CREATE TABLE cases AS SELECT {columns}, {tested} AS tested FROM raw")
            took, chosen, _, metrics = search(con, f"target := '{target}', holdout := 'tested', seconds := {seconds}")
        for metric, reference in references.items():
            value = metrics[metric]
            row(Path(file).stem, chosen, took, metric, f"{value:.3f}", f"{reference:.3f}", f"{value - reference:+.3f}")


def titanic_splits():
    """178 test rows say little, so each fifth of the table takes its turn, for scikit-learn too."""
    header("Test rows", "Chose", "AUC", "Logistic", "Boosting")
    file, target, columns, *_ = SETS[1]
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    encoder = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["Sex", "Embarked"]), remainder=numbers)
    for fifth in range(5):
        with sqlmine.connect() as con:
            con.execute(f"CREATE TABLE raw AS FROM '{DATA / file}'")
            con.execute(f"CREATE TABLE cases AS SELECT {columns}, rowid % 5 = {fifth} AS tested FROM raw")
            _, chosen, _, metrics = search(con, f"target := '{target}', holdout := 'tested', seconds := 600")
            x = con.sql("FROM cases").df().astype({"Embarked": str})
        tested, y = x.pop("tested"), x.pop(target)
        peers = [make_pipeline(encoder, each) for each in (LogisticRegression(), HistGradientBoostingClassifier())]
        scores = [peer.fit(x[~tested], y[~tested]).predict_proba(x[tested])[:, 1] for peer in peers]
        row(f"rowid % 5 = {fifth}", chosen, metrics["auc"], *(roc_auc_score(y[tested], each) for each in scores))


def timing():
    header("Rows x columns", "seconds :=", "Took", "Chose", "Trained on", "AUC")
    for rows, budgets in ((100_000, (1, 5)), (3_000_000, (3, 15))):
        with sqlmine.connect() as con:
            make_table(con, "cases", rows, 16, 4)
            for seconds in budgets:
                took, chosen, trained, metrics = search(con, f"target := 'y', seconds := {seconds}")
                row(f"{rows:,} x 20", seconds, took, chosen, f"{trained:,}", metrics["auc"])


def warm_up():
    """Imports every learner that the search tries, and loads its kernels."""
    for task, classes in (("classification", 2), ("classification", 3), ("regression", 0)):
        with sqlmine.connect() as con:
            make_table(con, "cases", 150, 2, 1, classes)
            for algorithm in suitable(task, 150, 2):
                con.execute(f"CALL train_{algorithm.name}('m', 'cases', target := 'y')").fetchall()


if __name__ == "__main__":
    settings = dict(word.partition("=")[::2] for word in sys.argv[1:] or ["figures", "time"])
    warm_up()
    if "figures" in settings:
        figures(float(settings.get("seconds", 60)), settings.keys() - {"figures", "time", "titanic_splits", "seconds"})
    if "titanic_splits" in settings:
        titanic_splits()
    if "time" in settings:
        timing()
