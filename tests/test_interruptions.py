"""Jobs that are cancelled, or that lose a part of their cluster. The slow ones run only with --soak."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from importlib import import_module

import dask
import duckdb
import pytest
from distributed import Client, LocalCluster
from scale_support import FEATURES, assert_same_model, mixed
from support import one, refused, rows, train

import sqlmine
from sqlmine.data import remote
from sqlmine.functions import heartbeat
from sqlmine.functions.matching import Batch
from sqlmine.hosts.cluster import DaskCluster
from sqlmine.learners import ALGORITHMS

LOCAL = {
    "host": "127.0.0.1",
    "protocol": "tcp",
    "dashboard_address": "127.0.0.1:0",
    "scheduler_kwargs": {"dashboard": False},
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(heartbeat, "_POLLS", 4)


def until(condition):
    for _ in range(6000):
        if found := condition():
            return found
        time.sleep(0.02)
    pytest.fail("it never happened")


def running(module):
    """Whether some thread is within a module of sqlmine."""
    frames = list(sys._current_frames().values())
    return any(frame and (frames.append(frame.f_back) or module in frame.f_code.co_filename) for frame in frames)


@contextmanager
def meanwhile(condition, action):
    thread = threading.Thread(target=lambda: until(condition) and action())
    thread.start()
    yield
    thread.join()


def test_cancelling_stops_the_fit_of_many_series(con, monkeypatch):
    source = "SELECT i // 200 AS shop, i % 200 AS day, sin(i / 2) + hash(i) % 9 AS sold FROM range(400000) t(i)"
    learner, begun = import_module(ALGORITHMS["arima"].module), []
    fit = learner.fit
    monkeypatch.setattr(learner, "fit", lambda panel, *more: begun.append(len(panel)) or fit(panel, *more))
    with pytest.raises(duckdb.InterruptException), meanwhile(lambda: begun, con.interrupt):
        train(con, source, algorithm="arima", time="day", value="sold", per="shop", period=12)
    until(lambda: not running("series.py"))
    assert sum(begun) < 2000
    assert one(con, "SELECT count(*) FROM mining.models") == 0


def parts():
    return [file for _, _, files in os.walk(".") for file in files if file.endswith(".part")]


@pytest.mark.parametrize("distributed", [False, True])
def test_cancelling_stops_predict_files_and_leaves_nothing(con, monkeypatch, distributed):
    """Each batch is made to take so long that one shard would outlast the wait."""
    monkeypatch.setattr("sqlmine.functions.files.predicting._ROW_GROUP", 10**9)
    con.execute("COPY (SELECT i % 7 AS x FROM range(4000000) t(i)) TO 'rows.parquet'")
    train(con, "SELECT i AS x, i * 2.5 AS y FROM range(9) t(i)", algorithm="linear", target="y", features=["x"])
    batches, start = [], Batch.__init__
    monkeypatch.setattr(Batch, "__init__", lambda *given: batches.append(time.sleep(0.2)) or start(*given))
    with LocalCluster(n_workers=1, processes=False, **LOCAL) as cluster, sqlmine.register(con.cursor(), cluster) as own:
        with pytest.raises(duckdb.InterruptException), meanwhile(lambda: batches, own.interrupt):
            rows(own, "CALL predict_files('m', 'rows.parquet', 'out', distributed := ?)", distributed)
        until(lambda: not running("predicting.py"))
    assert os.listdir() == ["rows.parquet"] and len(batches) < 200


@pytest.fixture
def client():
    with LocalCluster(n_workers=2, threads_per_worker=1, **LOCAL) as cluster, Client(cluster) as client:
        yield client


def kill_workers(client):
    for process in client.run(os.getpid).values():
        os.kill(process, signal.SIGKILL)


@pytest.mark.soak
def test_workers_that_die_while_they_write_change_nothing(client):
    with sqlmine.connect(cluster=client) as con:
        con.execute(f"COPY ({mixed(400_000)}) TO 'rows.parquet'")
        train(con, "FROM 'rows.parquet' LIMIT 999", algorithm="tree", target="band", features=FEATURES)
        first = set(client.run(os.getpid).values())
        with meanwhile(parts, lambda: kill_workers(client)):
            rows(con, "CALL predict_files('m', 'rows.parquet', 'out', distributed := true)")
        assert not first & set(client.run(os.getpid).values())
        written, joined = (con.sql(f"FROM {each}") for each in ("'out/*.parquet'", "predict('m', 'rows.parquet')"))
        assert written.to_arrow_table().equals(joined.to_arrow_table())
        assert sorted(os.listdir()) == ["out", "rows.parquet"]


@pytest.mark.parametrize("options", [{"per": "c", "max_depth": 3}, {"min_leaf": 200}], ids=["groups", "small nodes"])
@pytest.mark.soak
def test_workers_that_die_while_they_exchange_rows_change_nothing(client, monkeypatch, options):
    start, killed = DaskCluster.map, []

    def map_and_kill(cluster, work, arguments):
        remotes = start(cluster, work, arguments)
        if work is remote._parts and not killed:
            killed.append(until(lambda: any(each.done() for each in remotes)))
            kill_workers(client)
        return remotes

    monkeypatch.setattr(DaskCluster, "map", map_and_kill)
    with sqlmine.connect(cluster=client) as con:
        con.execute(f"COPY ({mixed(130_000)}) TO 'rows.parquet'")
        for name, distributed in [("alone", False), ("spread", True)]:
            train(
                con,
                "rows.parquet",
                name,
                "tree",
                target="amount",
                features=FEATURES,
                distributed=distributed,
                **options,
            )
        assert killed
        assert_same_model(con, "alone", "spread", 1e-7)


@contextmanager
def scheduler(port):
    """A process of its own, so that it can be killed, with one worker in it."""
    code = f"""import distributed, time
cluster = distributed.LocalCluster(n_workers=1, processes=False, scheduler_port={port}, **{LOCAL})
print(cluster.scheduler_address, flush=True)
time.sleep(600)"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.kill()


@pytest.mark.soak
def test_a_lost_scheduler_is_an_error_and_a_new_one_is_found(monkeypatch):
    start, calls, options = DaskCluster.map, [], {"target": "yes", "features": FEATURES, "distributed": True}

    def map_and_kill(*given):
        calls.append(remotes := start(*given))
        if len(calls) == 5:
            process.kill()
        return remotes

    monkeypatch.setattr(DaskCluster, "map", map_and_kill)
    impatient = dask.config.set({"distributed.comm.timeouts.connect": "3s"})
    with impatient, scheduler(0) as (process, address), sqlmine.connect(cluster=address) as con:
        con.execute(f"COPY ({mixed(4000)}) TO 'rows.parquet'")
        for _ in ("during a job", "before the next"):
            with refused("cluster"):
                train(con, "rows.parquet", algorithm="tree", **options)
        assert one(con, "SELECT count(*) FROM mining.models") == 0
        with scheduler(address.rpartition(":")[2]):
            assert train(con, "rows.parquet", algorithm="tree", max_depth=2, **options)["version"] == 1
