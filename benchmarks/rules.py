"""train_apriori beside pyfim, rusket and mlxtend, and recommend beside a SQL join, from the table to the result.

python benchmarks/rules.py [large] [small] [recommend] [brief]

`brief` leaves out the slower peers. The FIMI sets are read from ../shared/data/fimi.
"""

import gc
import multiprocessing
import sys
import warnings
from functools import partial
from pathlib import Path
from timeit import timeit

import fim
import numpy as np
import pandas as pd
import rusket
from harness import header, row, timed
from mlxtend import frequent_patterns
from peers.reading import item_lists

import sqlmine

FIMI = Path(__file__).parents[2] / "shared" / "data" / "fimi"
CONFIDENCE = 0.5
DEADLINE = 2  # seconds for one run of the slower peers


def fimi(name, copies=1):
    path = FIMI / f"{name}.parquet"
    return f"SELECT (tid + 1000000 * n)::INTEGER AS tid, item FROM range({copies}) AS r(n), '{path}' ORDER BY n, tid"


# 100,000 different baskets, each with about 20 of 60 items.
DENSE = """SELECT tid::INTEGER AS tid, item::INTEGER AS item FROM range(100000) AS b(tid), range(60) AS i(item)
           WHERE md5_number_lower(tid || ':' || item) % 1000 < 900 * pow(0.955, item) ORDER BY ALL"""
TABLES = {
    "large": {
        "T10I4D100K": (fimi("T10I4D100K"), [0.01, 0.001, 0.0002]),
        "retail x 5": (fimi("retail", 5), [0.01, 0.0005]),
        "chess x 10": (fimi("chess", 10), [0.8, 0.6]),
        "mushroom x 10": (fimi("mushroom", 10), [0.3, 0.15]),
        "made-up dense": (DENSE, [0.3, 0.1]),
    },
    "small": {
        "groceries": (fimi("groceries"), [0.01, 0.001]),
        "chess": (fimi("chess"), [0.8, 0.6]),
        "mushroom": (fimi("mushroom"), [0.3, 0.15]),
        "retail": (fimi("retail"), [0.01, 0.0005]),
    },
}


def train(con, support, confidence=CONFIDENCE):
    options = f"basket := 'tid', item := 'item', min_support := {support}, min_confidence := {confidence}"
    return con.execute(f"CALL train_apriori('m', 'lines', {options})").fetchall()[0][6]


def fetch_plainly(con):
    return [items for (items,) in con.execute("SELECT list(item) FROM lines GROUP BY tid").fetchall()]


def fetch_codes(con):
    table = con.sql("FROM lines").to_arrow_table()
    return [column.combine_chunks().dictionary_encode().indices.to_numpy() for column in table]


def by_rusket(method, baskets, items, support):
    return len(rusket.FPMiner(int(items.max()) + 1).add_chunk(baskets, items).mine(support, method=method))


def by_mlxtend(method, baskets, items, support):
    frequent = np.bincount(items) >= support * (baskets.max() + 1)
    matrix, kept = np.zeros((baskets.max() + 1, frequent.sum()), bool, order="F"), frequent[items]
    matrix[baskets[kept], (np.cumsum(frequent) - 1)[items[kept]]] = True
    return len(method(pd.DataFrame(matrix, copy=False), support))


def within_deadline(job):
    """A job's least time in a child process, or infinity if one run takes too long."""

    def report(pipe):
        for _ in range(3):
            pipe.send(timed(job, 1)[0])

    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=report, args=[sender])
    child.start()
    times = []
    while len(times) < 3 and sum(times) < 0.4 and receiver.poll(DEADLINE):
        times.append(receiver.recv())
    child.kill()
    child.join()
    return min(times, default=np.inf)


def ms(seconds):
    return f"over {1000 * DEADLINE}" if seconds == np.inf else round(1000 * seconds)


def slower_peers(con, lists, fetching, support):
    """Each peer's quicker method, with the time to fetch its input."""
    coding, codes = timed(lambda: fetch_codes(con))
    rules = partial(fim.fpgrowth, lists, "r", 100 * support, conf=100 * CONFIDENCE, report="acl", mode="o")
    mlxtend = partial(frequent_patterns.apriori, low_memory=True), frequent_patterns.fpgrowth
    return (
        fetching + within_deadline(rules),
        coding + min(within_deadline(partial(by_rusket, each, *codes, support)) for each in ("eclat", "fpgrowth")),
        coding + min(within_deadline(partial(by_mlxtend, each, *codes, support)) for each in mlxtend),
    )


def measure(name, query, supports):
    """For each support: a row's cells, and a function that times the slower peers."""
    con = sqlmine.connect()
    [(rows,)] = con.execute(f"CREATE TABLE lines AS {query}").fetchall()
    plainly, _ = timed(partial(fetch_plainly, con), 2)
    fetching, lists = timed(partial(item_lists, con))
    gc.freeze()
    for support in supports:
        ours, sizes = timed(partial(train, con, support), 5)
        peers = [timed(partial(miner, lists, supp=100 * support)) for miner in (fim.eclat, fim.fpgrowth)]
        assert all(0 <= sizes["itemsets"] - len(found) <= 1 for _, found in peers)  # pyfim omits a universal item
        times = [fetching + seconds for seconds, _ in peers]
        counts = (f"{int(count):,}" for count in (sizes["itemsets"], sizes["rules"]))
        cells = name, f"{rows:,}", str(support), *counts, *map(ms, [ours, *times]), f"{min(times) / ours:.1f}"
        yield (*cells, ms(min(times) - fetching + plainly)), partial(slower_peers, con, lists, fetching, support)


def training(tables, brief):
    """The slower peers come last: after a fork, this process pays a fault for each page that it writes."""
    measured = [result for name, table in tables.items() for result in measure(name, *table)]
    ours = "Table", "Rows", "Support", "Itemsets", "Rules", "sqlmine, ms"
    others = [] if brief else ["pyfim with rules", "rusket", "mlxtend"]
    header(*ours, "Eclat", "FP-growth", "Ratio", "pyfim by fetchall", *others)
    for cells, slower in measured:
        row(*cells, *([] if brief else map(ms, slower())))


# The rules as a table, each with its two rarest items. This is not timed.
PREPARE = """
    CREATE TABLE ranked AS SELECT *, row_number() OVER () AS rank FROM rules('m');
    CREATE TABLE plain_rules AS
    SELECT *, rarest[1] AS first, rarest[-1] AS second FROM ranked JOIN (
        SELECT rank, min_by(item, count, 2) AS rarest
        FROM (SELECT rank, unnest(antecedent) AS item FROM ranked)
        JOIN (SELECT item, count(*) AS count FROM lines GROUP BY item) USING (item) GROUP BY rank) USING (rank)"""
# The plain way to find the rules that fire: count how many of its items each rule finds in each basket.
PLAIN = """
    SELECT tid, rank FROM cart_lines JOIN (SELECT rank, len(antecedent) AS size, unnest(antecedent) AS item FROM ranked)
    USING (item) GROUP BY tid, rank, size HAVING count(*) = size"""
# The quickest way found: join each basket's pairs of items to the rules' rarest two. It needs the joins in this order.
TUNED = """
    SELECT tid, rank FROM (
        SELECT tid, rank FROM cart_lines a JOIN cart_lines b USING (tid)
        JOIN plain_rules ON a.item = first AND b.item = second)
    JOIN carts USING (tid) JOIN ranked USING (rank) WHERE list_has_all(items, antecedent)"""
OFFERS = """
    CREATE OR REPLACE TABLE theirs AS
    WITH carts AS (FROM all_carts WHERE tid % {0} = 0), cart_lines AS (SELECT tid, unnest(items) AS item FROM carts),
    best AS (
        SELECT fired.tid, min(rank) AS rank FROM ({1}) AS fired JOIN ranked USING (rank) ANTI JOIN cart_lines l
        ON l.tid = fired.tid AND l.item = consequent GROUP BY fired.tid, consequent)
    SELECT tid, coalesce(offers, []) AS offers FROM carts LEFT JOIN (
        SELECT tid, min_by({{item: consequent, confidence: confidence, lift: lift, support: support}}, rank, 5)
            AS offers
        FROM best JOIN ranked USING (rank) GROUP BY tid) USING (tid)"""
SAMPLED = 50  # the joins take up to minutes, so they get one basket in so many


def by_join(con, fired):
    """Seconds, scaled up to all the baskets. Its offers must be those of recommend."""
    seconds, _ = timed(partial(con.execute, OFFERS.format(SAMPLED, fired)), 1)
    query = "SELECT count(*), bool_and(ours.offers = theirs.offers) FROM ours JOIN theirs USING (tid)"
    [(baskets, agree)] = con.execute(query).fetchall()
    assert agree
    return seconds / baskets * con.execute("SELECT count(*) FROM ours").fetchall()[0][0]


def recommending():
    header("Baskets", "Rules", "recommend, ms", "Plain join", "Ratio", "Tuned join", "Ratio", "One basket, ms")
    for name, copies, support, confidence in (("T10I4D100K", 10, 0.0025, 0.95), ("groceries", 102, 0.001, 0.37)):
        con = sqlmine.connect()
        con.execute(f"CREATE TABLE lines AS {fimi(name)}; CREATE TABLE all_lines AS {fimi(name, copies)}")
        rules = train(con, support, confidence)["rules"]
        con.execute(f"CREATE TABLE all_carts AS SELECT tid, list(item) AS items FROM all_lines GROUP BY tid; {PREPARE}")
        query = "CREATE OR REPLACE TABLE ours AS SELECT tid, recommend('m', items) AS offers FROM all_carts"
        ours, [(baskets,)] = timed(lambda con=con, query=query: con.execute(query).fetchall())
        [(items,)] = con.execute("SELECT items FROM all_carts LIMIT 1").fetchall()
        single = timeit(partial(con.execute, "SELECT recommend('m', ?)", [items]), number=100) / 100
        plain = by_join(con, PLAIN)
        con.execute("SET disabled_optimizers = 'join_order,build_side_probe_side'")
        tuned = by_join(con, TUNED)
        ratios = (cell for join in (plain, tuned) for cell in (ms(join), round(join / ours)))
        row(f"{name}, {baskets:,}", f"{int(rules):,}", ms(ours), *ratios, 1000 * single)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    gc.disable()  # Python's collector would slow the peers while their lists are built
    parts = [part for part in sys.argv[1:] if part != "brief"] or [*TABLES, "recommend"]
    if "recommend" in parts:
        recommending()
    if tables := {name: table for part in parts for name, table in TABLES.get(part, {}).items()}:
        training(tables, "brief" in sys.argv)
