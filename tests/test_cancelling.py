"""Stopping a long training, and watching one."""

import os
import signal
import subprocess
import threading

import duckdb
import pytest
from support import PEOPLE, one, python, run_python, train

from sqlmine.learners.nn.descent import Descent

ENDLESS = (
    "CALL train_nn('m', 'people', target := 'spend', hidden := [256, 256], epochs := 1000000, early_stopping := false)"
)
# Prints a line once training is under way, and again for each thing that it can still do after Ctrl-C.
PROGRAM = f"""
import signal, sqlmine
from sqlmine.learners.nn.descent import Descent

run_epoch = Descent.run_epoch
def announce(self, *arguments):
    if self.steps_taken == self.epoch_steps:
        print("training", flush=True)
    return run_epoch(self, *arguments)
Descent.run_epoch = announce

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job's processes start by ignoring it
con = sqlmine.connect()
con.execute("CREATE TABLE people AS " + {PEOPLE!r})
for _ in range(6):  # DuckDB waits on the main thread some times, and on one of its own at others
    try:
        con.execute({ENDLESS!r}).fetchall()
    except BaseException:
        print(con.execute("SELECT count(*) FROM mining.models").fetchall(), signal.getsignal(2).__name__, flush=True)
"""


def test_interrupt_stops_the_fit_and_stores_nothing(people, monkeypatch):
    run_epoch, fitting = Descent.run_epoch, set()

    def interrupting(self, *arguments):
        if not fitting:
            people.interrupt()
        fitting.add(threading.current_thread())
        return run_epoch(self, *arguments)

    monkeypatch.setattr(Descent, "run_epoch", interrupting)
    with pytest.raises(duckdb.InterruptException):
        people.execute(ENDLESS).fetchall()
    [thread] = fitting
    thread.join(60)
    assert not thread.is_alive()
    assert one(people, "SELECT count(*) FROM mining.models") == 0
    assert train(people, "people", target="spend", epochs=1)["version"] == 1


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send Ctrl-C to one process")
def test_ctrl_c_stops_the_statement_and_gives_the_signal_back():
    with subprocess.Popen(python(PROGRAM), stdout=subprocess.PIPE, text=True) as child:
        watchdog = threading.Timer(240, child.kill)
        watchdog.start()
        try:
            for _ in range(6):
                assert child.stdout.readline() == "training\n"
                child.send_signal(signal.SIGINT)
                assert child.stdout.readline() == "[(0,)] default_int_handler\n"
            assert child.wait() == 0
        finally:
            watchdog.cancel()
            child.kill()


WATCHED = f"""
import sys, sqlmine
from sqlmine.functions import heartbeat
heartbeat._BAR_DELAY = float(sys.argv[1])
if sys.argv[2] == "notebook":
    sys.modules["ipykernel"] = sys
if sys.argv[2] != "terminal":
    sys.stderr = sys.stdout
sqlmine.connect().execute("CALL train_nn('m', ?, target := 'spend', epochs := 5)", [{PEOPLE!r}]).fetchall()
"""


def test_the_bar_shows_in_a_notebook_for_long_training_only():
    assert "Training m" in run_python(WATCHED, 0, "notebook")
    assert run_python(WATCHED, 1000, "notebook") == ""
    assert run_python(WATCHED, 0, "pipe") == ""


def test_the_bar_shows_on_a_terminal():
    termios = pytest.importorskip("termios")
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    subprocess.run(python(WATCHED, 0, "terminal"), stderr=theirs, check=True)
    os.write(theirs, b"end")
    assert b"Training m" in os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)
