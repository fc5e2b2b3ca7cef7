"""Association rules. The peer only returns the itemsets, whose number is the quality figure."""

from peers.reading import item_lists

from jobs.job import Job
from jobs.tables import make_baskets


def _eclat(table):
    import fim  # the tests, which list the jobs, do not install it

    return fim.eclat(item_lists(table.con), supp=100 * table.support)


def _itemsets(table, job, found):
    ours = dict(table.trained[job.model]["metrics"][0].as_py())["itemsets"]
    return [int(ours), *([len(found)] if found else [])]


_CALL = "CALL train_apriori('$m', 'lines', basket := 'tid', item := 'item', min_support := $support)"
_apriori = Job("train_apriori", _CALL, "pyfim", _eclat, quality=_itemsets, family=make_baskets)
JOBS = [
    _apriori,
    *(
        Job(name, sql, needs=[_apriori], family=make_baskets)
        for name, sql in (
            ("itemsets", "FROM itemsets('$m')"),
            ("rules", "FROM rules('$m')"),
            ("recommend", "SELECT recommend('$m', items) FROM carts"),
            ("model_content apriori", "FROM model_content('$m')"),
        )
    ),
]
