"""The rows of a sheet that are no part of its table: empty ones, repeated headers, totals and footnotes."""

import re
from collections.abc import Callable
from itertools import takewhile

import numpy as np
import pyarrow as pa

from sqlmine.data import arrow, notation, text
from sqlmine.data.columns import folded
from sqlmine.data.sheet import FOOTER_ROWS, Sheet

_TOTAL, _AVERAGE = "(grand |sub-? ?)?totals?|sum|summe|gesamt|合计|总计|小计|合計|總計", "average|avg|mean|平均值?"
SUMMARY = f"(?i)^({_TOTAL}|{_AVERAGE}):?$"
_STATISTICS: dict[str, Callable[[np.ndarray], float]] = {  # by their labels
    _TOTAL: np.sum,
    _AVERAGE: np.mean,
    "median|中位数": np.median,
    "max(imum)?|最大值?": np.max,
    "min(imum)?|最小值?": np.min,
    "count|计数": len,
    r"std?\.? ?dev\.?|standard deviation|标准差": lambda values: np.std(values, ddof=len(values) > 1),
}
_NAMES = re.compile("|".join(f"(?P<_{i}>(?:{name}):?)" for i, name in enumerate(_STATISTICS)))
_SUBTOTAL = r"(?i)(^|\s)(sub-?)?total:?\s*$|(小计|汇总|ergebnis)$"
_REMARK = re.compile("^[*`©]|^\\(.* .*\\)$|:(\\s|$)|\uff1a")
_NEAR = 0.01  # the share by which a statistic may be off, since it and the data are rounded
# Small counts add up to another by chance. These many terms, or units in a sum without a label, rarely do.
_TERMS, _UNITS = 5, 50


class Surplus:
    """`ends` are the rows before which a file ends, and `mark` is the decimal mark, if it is known."""

    def __init__(self, sheet: Sheet, ends: list[int], mark: str) -> None:
        self._sheet, self._firsts, self._parsed = sheet, sheet.known.argmax(axis=0), dict[int, np.ndarray]()
        self._bounds = np.union1d([0, *ends], np.flatnonzero(sheet.repeats)).astype(int)  # of the tables
        self._numeric, kept = np.flatnonzero(sheet.numeric).tolist(), ~(sheet.empty | sheet.repeats)
        # Most files are cleared by their first and last numbers, so the others are read only when needed.
        edges = [row for rows in self._tables(kept) for row in (*rows[:2], *rows[-FOOTER_ROWS - 1 :])]
        parts = [sheet.columns[i].take(np.array(edges, int)) for i in self._numeric]
        cells = pa.chunked_array(parts, pa.string()).combine_chunks()
        self._mark = mark or notation.likely_mark(cells)
        sizes = np.abs(notation.amounts(cells, self._mark)).reshape(len(parts), len(edges))
        self._sizes = dict(zip(edges, np.nan_to_num(sizes.T), strict=True))
        self._naming = ~sheet.numeric | (np.arange(len(sheet.columns)) == 0)  # the columns of labels, dates and ids
        self._naming[self._numeric] |= np.isnan(sizes).all(axis=1)

        totals, notes = self._labelled(SUMMARY, sheet.numeric, sheet.worded) & kept, np.zeros_like(kept)
        totals[self._subtotals(kept & ~totals)] = True
        for rows in self._tables(kept := kept & ~totals):
            footnotes = list(takewhile(lambda row: self._is_footnote(row, kept), rows[::-1][:FOOTER_ROWS]))
            notes[footnotes], rows = True, rows[: len(rows) - len(footnotes)]
            rows, summaries = np.split(rows, [self._length(rows, totals)])
            totals[summaries] = True
            if len(rows) > 2:  # statistics put their total on top
                totals[rows[0]] = self._sums_up(rows[:1], rows[1:], rows[1])
        totals[self._namesakes(np.flatnonzero(totals), ~(totals | notes | sheet.empty))] = False
        kinds = {"empty": sheet.empty, "repeated header": sheet.repeats, "totals": totals, "footnote": notes}
        self.rows = {kind: np.flatnonzero(rows) for kind, rows in kinds.items() if rows.any()}
        self.kept = ~np.any(list(kinds.values()), axis=0)

    def amounts(self, column: int) -> np.ndarray:
        if column not in self._parsed:
            self._parsed[column] = notation.amounts(self._sheet.columns[column], self._mark)
        return self._parsed[column]

    def _tables(self, kept: np.ndarray) -> list[np.ndarray]:
        """The rows of each that is there to its end."""
        rows = np.flatnonzero(kept)
        return np.split(rows, np.searchsorted(rows, self._bounds))[:-1]

    def _labelled(self, pattern: str, columns: np.ndarray, rows: np.ndarray | bool = True) -> np.ndarray:
        """Which rows have the pattern in their first cell, if that is in one of the columns."""
        found = np.zeros(len(self._firsts), bool)
        for i in np.flatnonzero(columns & (np.bincount(self._firsts, found | rows, len(columns)) > 0)):
            found |= (self._firsts == i) & text.matches(text.trimmed(self._sheet.columns[i]), pattern)
        return found

    def _subtotals(self, kept: np.ndarray) -> np.ndarray:
        """Rows such as 'North Total' that hold the sums of the rows since the last. If few do, it is by chance."""
        labelled = self._labelled(_SUBTOTAL, self._sheet.textual)
        if not len(rows := np.flatnonzero(labelled & kept)):
            return rows
        starts = np.maximum([0, *rows[:-1]], self._bounds[np.searchsorted(self._bounds, rows, "right") - 1])
        data, add_up, proof = kept & ~labelled, np.ones(len(rows), bool), np.zeros(len(rows))
        odd = self._are_odd(rows, data)

        def since_last(values: np.ndarray) -> np.ndarray:
            sums = np.append(0, np.nancumsum(np.where(data, values, 0)))
            return sums[rows] - sums[starts]

        for values in map(self.amounts, self._numeric):
            add_up &= np.isnan(values[rows]) | np.isclose(values[rows], since_last(values), rtol=0.001)
            terms = since_last(np.abs(values) > 0)  # a brand called Total may have the price of the one before it
            proof += (np.abs(values[rows]) > 0) * np.where(odd, _TERMS, terms * (terms > 1))
        proof = proof[add_up]
        return rows[add_up & (proof.sum() >= _TERMS and np.count_nonzero(proof) >= (~add_up).sum())]

    def _namesakes(self, rows: np.ndarray, data: np.ndarray) -> np.ndarray:
        """Those of some rows that add up by chance, since their label stands as often in the data."""
        rows = rows[~self._are_odd(rows, data)] if len(rows) else rows
        found = np.zeros(len(rows), bool)
        for i in np.unique(self._firsts[rows]):
            spellings, labels = arrow.spelled(self._sheet.columns[i])
            kept, left_out = (np.bincount(labels[each], minlength=len(spellings)) for each in (data, rows))
            found |= (self._firsts[rows] == i) & self._sheet.textual[i] & (kept >= left_out)[labels[rows]]
        return rows[found]

    def _is_footnote(self, row: int, kept: np.ndarray) -> bool:
        sheet = self._sheet
        if len(sheet.columns) == 1 or not (sheet.known[0, row] and sheet.blank[1:, row].all()):
            return False
        set_apart = not kept[row - 1] or _REMARK.search(sheet.columns[0][row].as_py())
        return bool(sheet.stray[0, row] or (set_apart and not sheet.fits[0, row] and len(sheet.columns) > 2))

    def _length(self, rows: np.ndarray, totals: np.ndarray) -> int:
        """A table ends at totals below which nothing looks like data."""
        for length in range(max(2, len(rows) - FOOTER_ROWS), len(rows)):
            data, below = rows[:length], rows[length:]
            if not totals[data[-1] : below[0]].any():
                if not self._sums_up(below, data, data[-1]):
                    continue
                below = below[1:]
            unnamed = [row for row in below[~self._are_odd(below, data)] if not self._statistic(row, data)]
            if all(len(data) >= 2 * _TERMS and self._miss(row, data, np.mean) < _NEAR for row in unnamed):
                return length
        return len(rows)

    def _sums_up(self, rows: np.ndarray, data: np.ndarray, neighbour: int) -> bool:
        """Whether the first of the rows is about the data. The others may bear it out."""
        row = rows[0]
        if not (statistic := self._statistic(row, data)):
            return self._stands_out(row, neighbour) and self._is_bare_total(row, data)
        if statistic is np.sum:
            return self._is_total(row, data)
        if self._miss(row, data, statistic) >= _NEAR:
            return False
        # Max may be a pupil, and even the best. But then he counts in the statistics below him.
        others = [(other, each) for other in rows[1:] if (each := self._statistic(other, data))]
        misses = [[self._miss(other, among, each) for among in (data, np.append(data, row))] for other, each in others]
        borne_out = any(without < _NEAR for without, _ in misses) and all(a <= b for a, b in misses if b < _NEAR)
        return statistic is np.mean or borne_out or bool(self._sheet.numeric[self._firsts[row]])

    def _is_total(self, row: int, data: np.ndarray) -> bool:
        """A brand may be called Total, and be the largest."""
        pairs, odd = self._pairs(row, data), self._are_odd(np.array([row]), data)[0]
        sums = np.array([bool(own) and np.isclose(own, values.sum(), _NEAR) for own, values in pairs], bool)
        owns, largest = np.abs([own for own, _ in pairs]), np.array([np.abs(values).max() for _, values in pairs])
        if 2 * sums.sum() > len(pairs) or ((sums & (owns > largest)).any() and (odd or len(self._firsts) > _TERMS)):
            return True
        return bool(odd and (2 * (owns > 2 * largest).sum() > len(pairs) or self._miss(row, data, np.mean) < _NEAR))

    def _statistic(self, row: int, data: np.ndarray) -> Callable[[np.ndarray], float] | None:
        """The one that a row's first cell names. 'Average' may be a grade, but then it recurs."""
        column = self._sheet.columns[self._firsts[row]]
        found = _NAMES.fullmatch(folded(label := column[row].as_py() or ""))
        if found is None or text.is_among(column.take(data), [label]).any():
            return None
        return list(_STATISTICS.values())[int(str(found.lastgroup)[1:])]

    def _are_odd(self, rows: np.ndarray, data: np.ndarray) -> np.ndarray:
        """Which have their label among numbers, or lack the other labels that the data has. A number may be missing."""
        sheet, firsts = self._sheet, self._firsts[rows]
        blank = sheet.blank[self._naming]
        bare = blank[:, rows][~blank[:, data].any(axis=1)].any(axis=0) & ((~blank[:, rows]).sum(axis=0) <= 1)
        return bare | (sheet.numeric[firsts] & ~sheet.fits[firsts, rows])

    def _pairs(self, row: int, data: np.ndarray) -> list[tuple[float, np.ndarray]]:
        """Each of a row's numbers, with those of the data in its column."""
        pairs = [(each[row], each[data]) for each in map(self.amounts, self._numeric) if not np.isnan(each[row])]
        return [(own, values[~np.isnan(values)]) for own, values in pairs if not np.isnan(values).all()]

    def _miss(self, row: int, data: np.ndarray, statistic: Callable[[np.ndarray], float]) -> float:
        """The largest share by which one of a row's numbers is off. Constant columns prove nothing."""
        pairs = self._pairs(row, data)
        if not any(np.ptp(values) for _, values in pairs):
            return np.inf
        return max(abs(own - (exact := statistic(values))) / (abs(exact) + 1e-6) for own, values in pairs)

    def _stands_out(self, row: int, neighbour: int) -> bool:
        """A quick test, which few rows but totals pass: most of its numbers exceed those of the row beside it."""
        if row not in self._sizes or neighbour not in self._sizes:
            return True
        return bool(2 * (self._sizes[row] > self._sizes[neighbour]).sum() > self._sheet.fits[self._numeric, row].sum())

    def _is_bare_total(self, row: int, data: np.ndarray) -> bool:
        """Without a label, most of the row must be sums that chance cannot explain."""
        sheet, sums = self._sheet, 0
        headless = sheet.stray[:, row].any() or (sheet.blank[0, row] and not sheet.blank[0, data].any())
        if len(data) < (3 if headless else 10):
            return False
        columns = [i for i in self._numeric if sheet.fits[i, row]]
        for checked, i in enumerate(columns):
            if checked - sums >= len(columns) / 2:
                return False
            own, values = self.amounts(i)[row], np.nan_to_num(self.amounts(i)[data])
            largest = np.abs(values).max()  # in a column that doubles, every value is the sum of those before it
            if np.isclose(own, values.sum(), atol=0) and largest < abs(own) != 2 * largest:
                sums += bool(headless or abs(own) >= _UNITS * np.diff(np.union1d(values, 0)).min())
        return sums > len(columns) / 2
