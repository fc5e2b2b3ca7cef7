"""Distributed jobs, on a real cluster of worker processes."""

import os
import signal
import subprocess
import sys
import threading
import time
import traceback

import dask
import duckdb
import pytest
from distributed import Client, LocalCluster
from scale_support import FEATURES, SERIES, assert_same_model, mixed
from support import column, one, records, refused, rows, train

import sqlmine
from sqlmine.hosts.cluster import DaskCluster
from sqlmine.learners import ALGORITHMS
from sqlmine.training import trials

# Dask's profilers and monitors would take a good part of the two cores.
UNWATCHED = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "60s",
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.worker.memory.monitor-interval": "10s",
}


@pytest.fixture(scope="module")
def client():
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    settings["scheduler_kwargs"] = {"dashboard": False}
    with (
        dask.config.set(UNWATCHED),
        LocalCluster(processes=True, **settings) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def con(client, con):
    client.wait_for_workers(2)
    return sqlmine.register(con, cluster=client)


def write(folder, count, ends):
    """Files of uneven sizes, one of them empty."""
    with duckdb.connect() as con:
        con.execute(f"CREATE TABLE t AS {mixed(count)}")
        for number, (first, end) in enumerate(zip([0, *ends], [*ends, count], strict=True)):
            part = f"FROM t WHERE rowid >= {first} AND rowid < {end}"
            con.execute(f"COPY ({part}) TO '{folder}/[{number}].parquet' (ROW_GROUP_SIZE 8192)")
    return f"{folder}/*.parquet"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return write(tmp_path_factory.mktemp("files"), 4000, [700, 700, 3100])


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    """Enough rows for trees to narrow them, and for predict_files to cut them."""
    return write(tmp_path_factory.mktemp("many"), 130_000, [50_000, 51_000])


def both_ways(con, source, algorithm, tolerance=1e-7, **options):
    alone = train(con, source, "alone", algorithm, **options)
    spread = train(con, source, "spread", algorithm, distributed=True, **options)
    assert_same_model(con, "alone", "spread", tolerance)
    assert alone["notes"] == spread["notes"]


def distributable():
    for algorithm in ALGORITHMS.values():
        for method in [None] if algorithm.distributes is True else algorithm.distributes or []:
            for task in algorithm.method_tasks.get(method, algorithm.tasks) if algorithm.family == "rows" else []:
                yield pytest.param(algorithm, method, task, id="-".join(filter(None, [algorithm.name, method, task])))


@pytest.mark.parametrize(("algorithm", "method", "task"), list(distributable()))
@pytest.mark.one_in(2)
def test_each_learner_gives_the_model_of_one_machine(con, files, algorithm, method, task):
    declared, target = {option.name for option in algorithm.options}, {"classification": "band", "regression": "amount"}
    options = {name: value for name, value in {"trees": 2, "k": 3, "method": method}.items() if name in declared}
    options |= {"target": target[task]} if task in target else {"target": "band"} if method == "lda" else {}
    options |= {"against": ["amount"]} if method == "cca" else {}
    features = ["d"] if algorithm.one_feature else FEATURES
    both_ways(con, files, algorithm.name, 1e-5, features=features, weight="w", **options)


def test_a_deep_tree_on_narrowed_rows(con, many):
    both_ways(con, many, "tree", target="amount", features=FEATURES, min_leaf=20)


def test_a_table_is_sent_to_the_workers(con):
    con.execute(f"CREATE TEMP TABLE t AS {mixed(70_000)}")
    both_ways(con, "t", "tree", target="yes", max_depth=3, filter="d > 0.1", key="a")


def test_the_caller_reads_no_rows_of_parquet_files(con, files, monkeypatch):
    monkeypatch.setattr("sqlmine.data.packing.BlockBuilder.add", None)  # only in this process
    assert train(con, files, algorithm="tree", target="yes", max_depth=2, distributed=True)["training_rows"] == 3200


def test_types_and_folders_are_read_as_the_caller_reads_them(con, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    con.execute(f"""
        SET TimeZone = 'Asia/Tokyo';
        COPY (SELECT '0' || (d::INTEGER % 3) AS part, a::DECIMAL(9, 3) AS "金 ""额", [d, a] AS pair, b::VARCHAR AS text,
                     TIMESTAMPTZ '2024-01-01' + to_days(b % 4) AS moment, yes
              FROM ({mixed(3000)}))
        TO 'tree' (FORMAT parquet, PARTITION_BY part)""")
    both_ways(con, "tree/*/*.parquet", "tree", target="yes", max_depth=5, categorical=["moment", "part"])


@pytest.mark.parametrize("source", ["files", "table"])
def test_groups_of_any_learner(con, files, source):
    con.execute(f"CREATE TABLE t AS FROM '{files}'")
    options = {"target": "yes", "features": ["a", "b"], "per": ["c", "band"], "epochs": 2}
    both_ways(con, files if source == "files" else "t", "nn", 0, **options)
    assert one(con, "SELECT members FROM mining.models WHERE name = 'spread'") == 36


@pytest.mark.parametrize("per", [None, "band"])
@pytest.mark.parametrize(
    "call", ["cross_validate('m', folds := 3", "tune('m', grid := {max_depth: [1, 4]}, folds := 2"]
)
def test_folds_and_candidates(con, files, call, per):
    train(con, files, algorithm="tree", target="yes", features=FEATURES, per=per)
    shown = "SELECT COLUMNS(lambda name: name <> 'seconds') FROM " + call
    assert records(con, shown + ", distributed := true)") == records(con, shown + ")")


def test_series(con):
    both_ways(con, SERIES, "smoothing", 0, time="day", value="sold", per="shop", holdout=3, aggregate="sum")


@pytest.mark.parametrize("large", [False, True])
def test_train_auto_sends_small_fits_to_a_worker_and_spreads_large_ones(con, files, monkeypatch, large):
    options = {"target": "yes", "features": FEATURES, "algorithms": ["naive_bayes"], "seconds": 600}
    sent, separately = set(), trials.separately
    monkeypatch.setattr("sqlmine.training.auto._ENOUGH_JUDGED", 1)
    monkeypatch.setattr(trials, "_SIDE_BY_SIDE_CELLS", 0 if large else 10**9)
    alone = train(con, files, "alone", "auto", **options)
    monkeypatch.setattr(trials, "separately", lambda *a: sent.add(bool(a[2].cluster)) or separately(*a))
    assert train(con, files, "spread", "auto", distributed=True, **options)["notes"] == alone["notes"]
    assert_same_model(con, "alone", "spread", 1e-7)
    assert sent == {not large}


def test_retrain_is_distributed_only_when_asked(con, files):
    train(con, files, algorithm="tree", target="yes", max_depth=2, distributed=True)
    assert "distributed" not in one(con, "SELECT options FROM mining.models")
    assert one(con, "SELECT version FROM retrain('m', distributed := true)") == 2


@pytest.mark.parametrize("source", ["files", "table"])
@pytest.mark.one_in(2)
def test_killing_a_worker_half_way_changes_nothing(con, client, files, monkeypatch, source):
    con.execute(f"CREATE TABLE t AS FROM '{files}'")
    calls, killed, start = [], [], DaskCluster.map

    def map_and_kill(*arguments):
        calls.append(None)
        if len(calls) == 22:
            holder = max(held := client.has_what(), key=lambda worker: len(held[worker]))
            killed.append(client.run(os.getpid)[holder])
            os.kill(killed[0], signal.SIGKILL)
        return start(*arguments)

    monkeypatch.setattr(DaskCluster, "map", map_and_kill)
    options = {"target": "amount", "features": FEATURES, "trees": 5, "max_depth": 3}
    both_ways(con, files if source == "files" else "t", "boost", **options)
    assert killed and len(calls) >= 44


def test_cancelling_stops_the_workers_too(con, client, files):
    train(con, files, algorithm="nn", target="yes", features=FEATURES, epochs=1)

    def stacks():
        return [traceback.format_stack(frame) for frame in sys._current_frames().values()]

    def fitting():
        return "learners/nn" in str(client.run(stacks))

    def interrupt():
        while not fitting():
            time.sleep(0.1)
        con.interrupt()

    threading.Thread(target=interrupt).start()
    with pytest.raises(duckdb.InterruptException):
        con.execute("CALL tune('m', grid := {epochs: [100000], early_stopping: [false]}, distributed := true)")
    for _ in range(600):
        if not (busy := any(client.processing().values()) or fitting()):
            break
        time.sleep(0.1)
    assert not busy


def test_what_cannot_be_distributed_says_so(con, files):
    with refused("train_nn cannot be distributed"):
        train(con, files, target="yes", distributed=True)
    with refused("'b'", "negative"):
        train(con, files, algorithm="tree", target="yes", weight="b", distributed=True)
    with sqlmine.connect() as alone, refused("needs a cluster", "--cluster"):
        train(alone, files, algorithm="tree", target="yes", distributed=True)


def test_a_closed_client_is_a_clear_error(client, files):
    with Client(client.scheduler.address, set_as_default=False) as closed:
        con = sqlmine.connect(cluster=closed)
    with refused("cluster"):
        train(con, files, algorithm="tree", target="yes", distributed=True)
    assert one(con, "SELECT count(*) FROM mining.models") == 0


def test_what_is_no_cluster_is_a_clear_error(files):
    with sqlmine.connect(cluster=42) as con, refused("cluster cannot be '42'"):
        train(con, files, algorithm="tree", target="yes", distributed=True)


def test_workers_read_only_what_the_caller_may(con, files):
    con.execute("SET enable_external_access = false")
    with pytest.raises(duckdb.PermissionException):
        train(con, files, algorithm="tree", target="yes", distributed=True)


def test_the_command_line_takes_an_address(client, files):
    sql = f"SELECT training_rows FROM train_tree('m', '{files}', target := 'yes', max_depth := 2, distributed := true)"
    command = [sys.executable, "-m", "sqlmine", "run", ":memory:", "--cluster", client.scheduler.address, "--csv"]
    done = subprocess.run([*command, "-c", sql], capture_output=True, text=True, timeout=300)
    assert (done.stdout.split(), done.stderr, done.returncode) == (["training_rows", "3200"], "", 0)


@pytest.mark.parametrize("distributed", [False, True])
class TestPredictFiles:
    @pytest.fixture(autouse=True)
    def model(self, con, files):
        train(con, files, "it's", "tree", target="band", features=FEATURES, max_depth=4, per="yes")

    def call(self, con, source, destination, distributed, more=""):
        sql = f"CALL predict_files('it''s', ?, ?, distributed := ?{more})"
        return rows(con, sql, source, str(destination), distributed)

    @pytest.mark.parametrize(("name", "count"), [("out", 2), ("out.parquet", 1)])
    def test_it_equals_the_prediction_join(self, con, many, tmp_path, distributed, name, count):
        assert self.call(con, many, tmp_path / name, distributed) == [(str(tmp_path / name), count, 130_000)]
        written = con.sql(f"FROM read_parquet('{tmp_path / name}')").to_arrow_table()
        assert written.equals(con.sql(f"FROM predict('it''s', '{many}')").to_arrow_table())
        assert os.listdir(tmp_path) == [name]

    @pytest.mark.parametrize("name", ["out", "out.parquet"])
    def test_a_failure_in_the_last_rows_leaves_nothing(self, con, many, tmp_path, distributed, name):
        con.execute(f"""COPY (SELECT * REPLACE (if(row_number() OVER () = 129999, 'new', c) AS c) FROM '{many}')
                        TO '{tmp_path}/bad.parquet'""")
        with refused("'new'", "never saw"):
            self.call(con, f"{tmp_path}/bad.parquet", tmp_path / name, distributed, ", strict := true")
        assert os.listdir(tmp_path) == ["bad.parquet"]

    @pytest.mark.parametrize("taken", ["out", "out.parquet", "out/part-000000.parquet"])
    def test_it_overwrites_nothing(self, con, files, tmp_path, distributed, taken):
        (tmp_path / taken).parent.mkdir(exist_ok=True)
        (tmp_path / taken).write_text("mine")
        with refused("exists already"):
            self.call(con, files, tmp_path / taken.split("/")[0], distributed)
        assert [path.read_text() for path in tmp_path.rglob("*") if path.is_file()] == ["mine"]

    def test_access_settings_hold(self, con, files, tmp_path, distributed):
        con.execute(f"SET allowed_directories = ['{os.path.dirname(files)}']; SET enable_external_access = false")
        with refused("nothing can be written"):
            self.call(con, files, tmp_path / "out", distributed)
        assert not os.listdir(tmp_path)

    def test_bad_input(self, con, files, tmp_path, distributed):
        con.execute(f"COPY (SELECT a, yes FROM '{files}') TO '{tmp_path}/narrow.parquet'")
        for source, destination, words in [
            (f"{tmp_path}/narrow.parquet", tmp_path / "out", "'b'"),
            ("a_table", tmp_path / "out", ".parquet"),
            (files, "s3://bucket/out", "shared disk"),
            (files, tmp_path / "no" / "out", "No such file"),
        ]:
            with refused(words):
                self.call(con, source, destination, distributed)
        self.call(con, f"{tmp_path}/narrow.parquet", tmp_path / "out", distributed, ", partial := ['b', 'c', 'd']")
        assert column(con, f"SELECT count(prediction) FROM '{tmp_path}/out/*.parquet'") == [4000]
