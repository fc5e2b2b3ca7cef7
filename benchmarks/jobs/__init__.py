"""What the survey times. The commonest jobs come first, so a run that is cut short has them."""

import re

import sqlmine
from jobs import baskets, browsing, learners, series

JOBS = [*learners.COMMON, *browsing.JOBS, *baskets.JOBS, *learners.OTHERS, *series.JOBS, *learners.COSTLY]
# These neither train, score nor browse.
UNTIMED = {
    *("drop_model", "drop_structure", "use_version", "mining_functions"),
    *("export_model", "import_model", "import_database", "publish_model", "unpublish_model", "model_sql"),
}


def uncovered():
    """The registry's functions, and methods of functions, that no job calls."""
    with sqlmine.connect() as con:
        listed = con.sql("SELECT function, accepts FROM mining_functions() WHERE option IS NULL OR option = 'method'")
        wanted = [
            (f"{function}(", *([f"method := {method}"] if method else []))
            for function, accepts in listed.fetchall()
            if function not in UNTIMED
            for method in re.findall(r"'\w+'", accepts or "") or [None]
        ]
    return [" ".join(words) for words in wanted if not any(all(word in job.sql for word in words) for job in JOBS)]
