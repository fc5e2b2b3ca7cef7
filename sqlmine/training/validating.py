"""Cross-validation, and the search of a grid of options."""

import math
import statistics
from collections.abc import Sequence
from typing import Any

from sqlmine.assess.criteria import Criterion, best_first
from sqlmine.data.executor import Executor
from sqlmine.errors import SqlmineError
from sqlmine.training.trials import Candidate, Material, Trial, Verdict, attempt_all

NO_SKILL = "It shows no skill: on rows that had no part in choosing it, luck could explain how well it does."

Row = dict[str, Any]


def fold_rows(candidate: Candidate, count: int, material: Material, executor: Executor) -> list[Row]:
    """Each fold's metrics."""
    folds = material.folds(count, executor)
    verdicts = attempt_all([Trial(material, candidate, folds, fold) for fold in range(count)], executor)
    rows = []
    for fold, verdict in enumerate(verdicts, 1):
        if isinstance(verdict, str):
            raise SqlmineError(f"without fold {fold} of {count}, {verdict}")
        rows += [{"fold": fold, "metric": name, **metric._asdict()} for name, metric in verdict.metrics.items()]
    return rows


def tuned_rows(
    candidates: Sequence[Candidate],
    descriptions: Sequence[Row],
    criterion: Criterion,
    count: int,
    material: Material,
    executor: Executor,
) -> list[Row]:
    """Candidates are ranked by folds of the training rows, and their metrics are those of the holdout."""
    material = material.with_holdout(executor)
    folds = material.folds(count, executor)
    parts = [*((folds, fold) for fold in range(count)), (None, 0)]
    verdicts = attempt_all([Trial(material, each, *part) for each in candidates for part in parts], executor)
    rows = [
        description | _standing(verdicts[at : at + len(parts)], criterion.metric)
        for description, at in zip(descriptions, range(0, len(verdicts), len(parts)), strict=True)
    ]
    if not any("cv_value" in row for row in rows):
        raise SqlmineError(f"no candidate can be trained. With {candidates[0].settings}, {rows[0]['note']}")
    for row, rank in zip(rows, criterion.ranks([row.get("cv_value") for row in rows]), strict=True):
        row["rank"] = rank
    return list(map(dict, best_first(rows)))


def _standing(results: list[Verdict | str], metric: str) -> Row:
    if faults := [result for result in results if isinstance(result, str)]:
        return {"metric": metric, "note": faults[0]}
    *folds, holdout = verdicts = [result for result in results if isinstance(result, Verdict)]
    values = [value for fold in folds if math.isfinite(value := fold.value(metric))]
    return {
        "metric": metric,
        "cv_value": statistics.fmean(values) if values else math.nan,
        "cv_error": statistics.stdev(values) / math.sqrt(len(values)) if len(values) > 1 else math.nan,
        **(holdout.metrics[metric]._asdict() if metric in holdout.metrics else {}),
        "metrics": {name: each.value for name, each in holdout.metrics.items() if not math.isnan(each.value)},
        "seconds": round(sum(verdict.seconds for verdict in verdicts), 3),
        "note": NO_SKILL if holdout.no_skill else None,
    }
