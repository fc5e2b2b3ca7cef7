"""Chooses where trees grow."""

from sqlmine.data.blocks import LocalBlocks
from sqlmine.data.dataset import Dataset
from sqlmine.learners.trees.grower import Grower, Plan
from sqlmine.learners.trees.paged import PagedGrower
from sqlmine.learners.trees.resident import ROW_BYTES, ResidentGrower
from sqlmine.learners.trees.sheets import Start, paged_sheets, whole_sheet

_PLAIN = Start()


def growers(data: Dataset, plan: Plan, start: Start = _PLAIN, most: int = 1) -> list[Grower]:
    """Up to `most` that can work side by side. They take the rows over from `data`."""
    row_bytes = start.row_bytes(plan.bins, data.weighted) + len(plan.bins.sizes) + most * ROW_BYTES
    if isinstance(data.blocks, LocalBlocks) and data.executor.spill.fits(len(data) * row_bytes):
        sheet, bins = whole_sheet(data, plan.bins, start)
        return [ResidentGrower(plan._replace(bins=bins), sheet, data.executor) for _ in range(most)]
    return [PagedGrower(plan, len(data), paged_sheets(data, plan.bins, start), data.executor)]
