"""What a distributed training sends: python benchmarks/traffic.py

It counts the bytes between the caller and a cluster on this machine, for a million rows of 20 numbers in 16 shards.
A round is one wait for the workers. Those of preparation, which all learners share, are counted apart.
"""

import sys
import tempfile
from collections import Counter
from importlib import import_module

from distributed import Client
from harness import header, make_table, row

import sqlmine
from sqlmine.hosts.cluster import DaskCluster, _Held
from sqlmine.learners import ALGORITHMS

CALLS = [
    ("linear", "target := 'x0', exclude := ['y']"),
    ("logistic", "target := 'y'"),
    ("lda", "target := 'y'"),
    ("naive_bayes", "target := 'y'"),
    ("bayes_net", "target := 'y'"),
    ("reducer", "method := 'pca', exclude := ['y']"),
    ("kmeans", "k := 8, exclude := ['y']"),
    ("cluster", "method := 'gmm', k := 4, exclude := ['y']"),
    ("tree", "target := 'y', max_depth := 6"),
    ("boost", "target := 'y', trees := 2"),
]


def counting(counts):
    send, results = DaskCluster.send, DaskCluster.results

    def counted_send(cluster, value):
        counts["out"] += sys.getsizeof(_Held(value))
        return send(cluster, value)

    def counted_results(*arguments):
        counts["rounds"] += 1
        for result in results(*arguments):
            counts["back"] += sys.getsizeof(_Held(result))
            yield result

    DaskCluster.send, DaskCluster.results = counted_send, counted_results


def main():
    counts, fits = Counter(), []
    counting(counts)
    with (
        Client(n_workers=2, host="127.0.0.1", dashboard_address="127.0.0.1:0") as client,
        tempfile.TemporaryDirectory() as folder,
    ):
        con = sqlmine.connect(cluster=client)
        make_table(con, "t", 1_000_000, 20)
        con.execute(f"COPY t TO '{folder}/t.parquet'")
        header("Training", "Rounds", "kB out", "kB back", "Shared rounds", "kB out", "kB back")
        for algorithm, options in CALLS:
            module = import_module(ALGORITHMS[algorithm].module)

            def fit(*arguments, original=module.fit):
                before, result = counts.copy(), original(*arguments)
                fits.append(counts - before)
                return result

            module.fit = fit
            counts.clear()
            con.execute(f"CALL train_{algorithm}('m', '{folder}/t.parquet', {options}, distributed := true)")
            parts = [
                (each["rounds"], each["out"] // 1000, each["back"] // 1000) for each in (fits[-1], counts - fits[-1])
            ]
            row(f"{algorithm}: {options}", *parts[0], *parts[1])


if __name__ == "__main__":
    main()
