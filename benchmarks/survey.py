"""Times every function that trains, scores or browses beside its peer, on tables of several sizes and shapes.

Each cell is added to the record as it ends, and a later run skips the cells that the record has.
"""

import argparse
import gc
import json
import re
import signal
import sys
import time
import traceback
import warnings
from contextlib import closing, nullcontext
from functools import partial
from itertools import product
from pathlib import Path
from string import Template

import survey_report
from jobs import JOBS, uncovered
from jobs.tables import FEW, SHAPES, Table, make_cases
from numba.core.event import install_timer

SIZES = [1000, 100_000, 10_000_000]
QUICK = 0.1  # seconds: a quicker job runs twice
HOPELESS = {"ours": 5, "theirs": 2}  # times the limit. On a small table, most of our time does not grow with the rows.


class Overrun(BaseException):
    """No Exception, which a library might catch."""


def overrun(con, _signal, frame):
    """A module whose import is stopped half-way may never work, so the limit waits for imports."""
    if not any("importlib" in each.f_code.co_filename for each, _ in traceback.walk_stack(frame)):
        con.interrupt()  # or DuckDB may wait for its running task, which is the whole job
        raise Overrun
    signal.setitimer(signal.ITIMER_REAL, 1)


def settle():
    """Waits for the threads that a stopped job left at work."""
    used = -1.0
    while (now := time.process_time()) - used > 0.01:
        used = now
        time.sleep(0.1)


class Survey:
    def __init__(self, record, limit, clock, peers):
        self.record, self.limit, self.clock, self.peers = record, limit, clock, peers
        cells = map(json.loads, record.read_text().splitlines()) if record.exists() else []
        self.warm = set()
        self.cells = {(cell["job"], cell["shape"], cell["rows"]): cell for cell in cells}

    def once(self, work):
        """The seconds, or in words why there are none; and the result."""
        gc.collect()
        started, left, over = self.clock(), 0, (f"over {self.limit:g} s", None)
        try:
            signal.setitimer(signal.ITIMER_REAL, self.limit)
            try:
                result = work()
                seconds = self.clock() - started
            finally:
                left, _ = signal.setitimer(signal.ITIMER_REAL, 0)
        except (Exception, Overrun) as error:  # DuckDB turns the signal's exception into one of its own
            if not left:
                return over
            print(f"{type(error).__name__}: {error}", file=sys.stderr)
            return "out of memory" if isinstance(error, MemoryError) else "fails", None
        return (seconds, result) if left else over

    def timed(self, table, work):
        """A run is repeated if it imports, or spends over a tenth of its time on compiling or loading kernels."""
        runs = []
        signal.signal(signal.SIGALRM, partial(overrun, table.con))
        while len(runs) < 2:
            modules, compiling, started = len(sys.modules), [], time.perf_counter()
            with install_timer("numba:compiler_lock", compiling.append):
                seconds, result = self.once(work)
                if isinstance(seconds, str):
                    settle()
            if len(sys.modules) > modules or sum(compiling) > (time.perf_counter() - started) / 10:
                gc.collect()
                gc.freeze()
            elif isinstance(seconds, str):
                return seconds, None
            else:
                runs.append(seconds)
                if seconds > QUICK:
                    break
        return min(runs), result

    def hopeless(self, job, table, side):
        """Whether the side has run out of time already, or at its rate on a smaller table would by far."""

        def tells(rows, seconds):
            if isinstance(seconds, float):
                return rows > FEW and not job.bounded and seconds * table.rows / rows > HOPELESS[side] * self.limit
            return str(seconds).startswith(("over", "out of", "not run"))

        own = (cell for (name, shape, _), cell in self.cells.items() if (name, shape) == (job.name, table.shape))
        return any(tells(cell["rows"], cell.get(side)) for cell in own if cell["rows"] <= table.rows)

    def side(self, job, table, side, work):
        return ("not run", None) if self.hopeless(job, table, side) else self.timed(table, work)

    def both(self, job, table):
        """The cell, and the peer's result."""
        cell, theirs, models = {}, None, [table.models[needed.model] for needed in job.needs]
        cell["ours"], ours = self.side(job, table, "ours", partial(run_sql, table, job))
        if job.trains:
            table.trained[job.model] = ours
        if self.peers and job.has_peer(table):
            unsized = job.trains and job.bounded and ours is None  # only our notes give the size of the sample
            ready = not unsized and all(model is not None for model in models)
            peer = partial(job.peer, table, *models)
            cell["theirs"], theirs = self.side(job, table, "theirs", peer) if ready else ("not run", None)
        return cell, theirs

    def measure(self, job, table):
        table.prepare(job.family)
        for needed in job.needs:
            if needed.model not in table.models:  # its training ran out of time, or belongs to another run
                with table.limited(FEW) if needed.family is make_cases else nullcontext():
                    table.models[needed.model] = self.both(needed, table)[1]
                if needed.family is make_cases and table.rows > FEW:
                    table.stand_ins.add(needed.model)
        cell, model = self.both(job, table)
        cell["stand_in"] = any(needed.model in table.stand_ins for needed in job.needs)
        if job.quality and isinstance(cell["ours"], float):
            cell["quality"] = job.quality(table, job, model)
        if job.trains and all(isinstance(cell.get(side, 0.0), float) for side in ("ours", "theirs")):
            table.models[job.model] = model
        return cell

    def keep(self, job, table, cell):
        cell = {"job": job.name, "shape": table.shape, "rows": table.rows} | cell
        self.cells[job.name, table.shape, table.rows] = cell
        with self.record.open("a") as file:
            print(json.dumps(cell), file=file)

    def add(self, job, table, small):
        """A job that is new to this process first warms up on the small table."""
        self.keep(job, table, {"ours": "killed"})  # stands if memory runs out
        if job.name not in self.warm and table.rows > FEW:
            self.measure(job, small)
        self.warm.add(job.name)
        self.keep(job, table, cell := self.measure(job, table))
        print(f"{table.rows:,} {table.shape}, {job.name}: {survey_report.shown(cell)}", file=sys.stderr)

    def run(self, jobs, sizes, shapes, deadline):
        for rows, shape in product(sizes, shapes):
            with closing(Table(shape, rows)) as table, closing(Table(shape, SIZES[0])) as small:
                for job in jobs:
                    if time.monotonic() > deadline:
                        return
                    if shape in job.shapes and (job.name, shape, rows) not in self.cells:
                        try:
                            self.add(job, table, small)
                        except Exception:  # such as in judging a model
                            traceback.print_exc()
                            self.keep(job, table, {"ours": "fails"})


def run_sql(table, job):
    names = {"m": (job.needs or [job])[0].model, "other": (job.needs or [job])[-1].model}
    return table.con.execute(Template(job.sql).substitute(table.words() | names)).to_arrow_table()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression that the jobs' names must hold")
    parser.add_argument("--rows", nargs="+", type=int, default=SIZES)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--record", type=Path, default=Path("survey.jsonl"))
    parser.add_argument("--limit", type=float, default=10, help="seconds for one side of a cell")
    parser.add_argument("--minutes", type=float, default=float("inf"), help="then no more cells start; 0 only reports")
    parser.add_argument("--cpu", action="store_true", help="count this process's processor time, on a busy machine")
    parser.add_argument("--alone", action="store_true", help="leave out the peers")
    options, started = parser.parse_args(), time.monotonic()
    if missing := uncovered():
        sys.exit(f"No job times {', '.join(missing)}.")
    warnings.simplefilter("ignore")
    clock = time.process_time if options.cpu else time.perf_counter
    survey = Survey(options.record, options.limit, clock, not options.alone)
    jobs = [job for job in JOBS if re.search(options.pattern, job.name)]
    survey.run(jobs, options.rows, options.shapes, started + 60 * options.minutes)
    survey_report.show(jobs, options.rows, options.shapes, survey.cells)


if __name__ == "__main__":
    main()
