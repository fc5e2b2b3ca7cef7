"""The survey's record as Markdown: a summary, the worst gaps and growth, and a table for each size."""

from itertools import pairwise
from statistics import median

from harness import header, row

WORST = 8


def seconds(value):
    return value if isinstance(value, str) else f"{value:.2g}" if value < 10 else f"{value:.0f}"


def times(cell):
    """A mark says that the model learned from only the table's first rows."""
    both = " / ".join(seconds(cell[side]) for side in ("ours", "theirs") if side in cell)
    return both + " †" * cell.get("stand_in", False)


def quality(cell):
    return " / ".join(f"{value:.2f}" if isinstance(value, float) else str(value) for value in cell.get("quality", []))


def shown(cell):
    return times(cell) + (f" ({quality(cell)})" if cell.get("quality") else "")


def least(value):
    """The seconds that a side took at the least, or None."""
    return float(value.split()[1]) if str(value).startswith("over") else None if isinstance(value, str) else value


def show_size(jobs, rows, shapes, cells):
    """Seconds as sqlmine / peer, then their quality in brackets."""

    def entry(job, shape):
        cell = cells.get((job.name, shape, rows))
        return shown(cell) if cell else "not reached" if shape in job.shapes else ""

    reached = [job for job in jobs if any((job.name, shape, rows) in cells for shape in shapes)]
    if reached:
        header(f"{rows:,} rows: sqlmine / peer, s (quality)", "Peer", *shapes)
        for job in reached:
            row(job.name, job.library or "none", *(entry(job, shape) for shape in shapes))
    if len(reached) < len(jobs):
        print(f"\n{len(jobs) - len(reached)} of {len(jobs)} jobs have no cell at {rows:,} rows.")


def gain(cell):
    """How many times as fast sqlmine is, or None. If just one side was stopped, the limit stands for its time."""
    ours, theirs = cell["ours"], cell.get("theirs", "none")
    known = least(ours) and least(theirs) and not (isinstance(ours, str) and isinstance(theirs, str))
    return least(theirs) / least(ours) if known else None


def show_summary(cells):
    header("Rows", "Cells", "sqlmine finished", "Compared", "sqlmine is faster", "At least 2x", "Median speed")
    for rows in sorted({cell["rows"] for cell in cells}):
        own = [cell for cell in cells if cell["rows"] == rows]
        finished, gains = sum(isinstance(cell["ours"], float) for cell in own), list(filter(None, map(gain, own)))
        counts = len(own), finished, len(gains), sum(each > 1 for each in gains), sum(each >= 2 for each in gains)
        row(f"{rows:,}", *map(str, counts), f"{median(gains):.2f}x" if gains else "")


def show_gaps(cells):
    """For each size, since a fixed cost would fill the list from the smallest. A job is listed once."""
    header("Worst gaps", "Shape", "Rows", "sqlmine / peer, s", "Times as slow")
    for rows in sorted({cell["rows"] for cell in cells}):
        timed = [cell for cell in cells if cell["rows"] == rows and gain(cell)]
        gaps = sorted(((1 / gain(cell), cell) for cell in timed), key=lambda gap: gap[0])
        worst = sorted({cell["job"]: (gap, cell) for gap, cell in gaps}.values(), key=lambda gap: -gap[0])
        for gap, cell in worst[:WORST]:
            if gap > 1:
                row(cell["job"], cell["shape"], f"{rows:,}", times(cell), gap)


def show_growth(cells, sizes):
    """1 is in proportion to the rows. Only the times that were measured in full count."""
    found = {(cell["job"], cell["shape"], cell["rows"]): cell["ours"] for cell in cells}
    growths = [
        (
            after / before * small / large,
            job,
            shape,
            f"{small:,} to {large:,}",
            f"{seconds(before)} to {seconds(after)}",
        )
        for small, large in pairwise(sorted(sizes))
        for (job, shape, rows), before in found.items()
        if rows == small and isinstance(before, float) and isinstance(after := found.get((job, shape, large)), float)
    ]
    header("Worst growth", "Shape", "Rows", "sqlmine, s", "Growth of the time for a row")
    for growth, *about in sorted(growths, reverse=True)[:WORST]:
        row(*about, growth)


def show(jobs, sizes, shapes, cells):
    names = {job.name for job in jobs}
    wanted = [
        cell for (name, shape, rows), cell in cells.items() if name in names and shape in shapes and rows in sizes
    ]
    show_summary(wanted)
    show_gaps(wanted)
    show_growth(wanted, sizes)
    for rows in sizes:
        show_size(jobs, rows, shapes, cells)
