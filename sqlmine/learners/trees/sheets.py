"""The rows as tree learners see them: one sheet if they fit in memory, and else pages of sheets."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from sqlmine.data.blocks import rows_within
from sqlmine.data.dataset import Cases, Dataset
from sqlmine.data.memory import give_back
from sqlmine.data.pages import Pages
from sqlmine.learners.trees.bins import Bins, fill_bins, transpose

_PAGE_BYTES, _STEP_BYTES = 1 << 24, 1 << 20


class Sheet(NamedTuple):
    """Rows that follow one another."""

    first: int
    by_row: np.ndarray  # as in Bins
    target: np.ndarray  # float64
    weights: np.ndarray  # empty if each is 1
    repeats: np.ndarray  # uint8: how often each row counts. With 0 it goes down a tree without shaping it.
    scores: np.ndarray  # [outputs, rows]: what a boosted model remembers of each row

    def own(self, rows: np.ndarray) -> np.ndarray:
        """The places here of those that it holds among some rows, given in rising order."""
        return rows_within(rows, self.first, len(self.target))

    def picked(self, rows: np.ndarray) -> Sheet:
        """Those that it holds, without their bins."""
        at = self.own(rows)
        weights = self.weights[at] if len(self.weights) else self.weights
        return Sheet(0, self.by_row[:0], self.target[at], weights, self.repeats[at], self.scores.take(at, axis=1))

    def joined(self, other: Sheet) -> Sheet:
        """Of two that were picked."""
        return Sheet(0, self.by_row, *(np.hstack(pair) for pair in zip(self[2:], other[2:], strict=True)))


class Start(NamedTuple):
    """What a sheet holds before the first tree."""

    aside: np.ndarray = np.empty(0, np.int64)  # the rows whose repeats are 0
    scores: np.ndarray = np.empty(0)  # every row's

    def row_bytes(self, bins: Bins, weighted: bool) -> int:
        return len(bins.sizes) + 9 + 8 * (weighted + len(self.scores))

    def blank(self, bins: Bins, weighted: bool, rows: range) -> tuple[Sheet, Bins]:
        """Room for some rows."""
        count, columns = len(rows), len(bins.sizes)
        by_row, by_column = np.empty((count, columns), np.uint8), np.empty((columns, count), np.uint8)
        scores = np.repeat(self.scores[:, None], count, axis=1)
        sheet = Sheet(rows.start, by_row, np.empty(count), np.empty(count * weighted), np.ones(count, np.uint8), scores)
        sheet.repeats[sheet.own(self.aside)] = 0
        return sheet, bins._replace(by_column=by_column, by_row=by_row)


def whole_sheet(data: Dataset, bins: Bins, start: Start) -> tuple[Sheet, Bins]:
    """It replaces the rows' blocks."""
    give_back(len(data))
    sheet, bins = start.blank(bins, data.weighted, range(len(data)))
    list(data.each_piece(lambda cases, rows: _fill(sheet, bins, cases, rows.start)))
    data.release()
    step = max(256, _STEP_BYTES // len(bins.sizes))
    data.executor.map(lambda at: transpose(bins.by_column, at, bins.by_row[at : at + step]), range(0, len(data), step))
    return sheet, bins


def paged_sheets(data: Dataset, bins: Bins, start: Start) -> Pages[Sheet]:
    """They replace the rows' blocks."""
    rows = _PAGE_BYTES // (start.row_bytes(bins, data.weighted) + 24)  # a pass adds examples, leaves and an order
    pages = data.derive(partial(_page, bins, start, data.weighted), rows)
    data.release()
    return pages


def _page(bins: Bins, start: Start, weighted: bool, pieces: Iterator[Cases], rows: range) -> Sheet:
    (sheet, bins), at = start.blank(bins, weighted, rows), 0
    for cases in pieces:
        _fill(sheet, bins, cases, at)
        at += len(cases.target)
    transpose(bins.by_column, 0, bins.by_row)
    return sheet


def _fill(sheet: Sheet, bins: Bins, cases: Cases, at: int) -> None:
    fill_bins(bins, cases.inputs, at)
    sheet.target[at : at + len(cases.target)] = cases.target
    if cases.weights is not None:
        sheet.weights[at : at + len(cases.target)] = cases.weights
