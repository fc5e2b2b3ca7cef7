"""The first rows of a CSV file, as text. A spreadsheet holds more than its table: titles, units, totals, empty rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sqlmine.data import arrow, notation, text

TOTAL = r"(?i)^((grand |sub-? ?)?totals?|sum|summe|gesamt|合计|总计|小计|合計|總計):?$"
_AVERAGE = r"(?i)^(average|avg|mean|平均值?):?$"
_SUMMARY = f"{TOTAL}|{_AVERAGE}"
_SUBTOTAL = r"(?i)(^|\s)(sub-?)?total:?\s*$|(小计|汇总|ergebnis)$"
_REMARK = r"^[*`©]|^\(.* .*\)$|:(\s|$)|\x{ff1a}"
_HEADING_ROWS, _FOOTER_ROWS, _GLIMPSE = 30, 10, 200
_NULL_WORDS = pa.array(["na", "n/a", "#n/a", "nan", "null", "?", "\\n"])  # 'none' and '-' are often real categories
_POINTED = r"^-?([1-9]\d{0,2}(\.\d{3})*|0)$"

_Numbers = Callable[[pa.Array], np.ndarray]  # reads texts in the file's notation


class Heading(NamedTuple):
    """A row of words that stands where values should."""

    row: int
    may_name: bool  # it may be the real header
    may_describe: bool  # it may hold units


class _Cells(NamedTuple):
    """One column's. An unknown word such as NA is neither blank nor known."""

    blank: np.ndarray
    known: np.ndarray
    fits: np.ndarray  # a number or date among such, or a word that recurs
    odd: np.ndarray  # a word that stands once, among numbers or among words that recur
    numeric: bool  # or of dates


class Sheet:
    """`header` is the header as it is written, with None for a gap. `types` are those that DuckDB chose."""

    def __init__(self, header: list[str | None] | None, columns: list[pa.Array], types: list[str]) -> None:
        self._header, self.columns, self._types = header, columns, types
        self._texts = [i for i, kind in enumerate(types) if kind == "VARCHAR"]
        cells = [_of_text(c) if kind == "VARCHAR" else _of_typed(c) for c, kind in zip(columns, types, strict=True)]
        # [columns, rows]
        self._blank, self._known, self._fits, self._odd, self._numeric = map(np.array, zip(*cells, strict=True))
        self._stray = self._odd & self._numeric[:, None]
        self._worded = (self._numeric[:, None] & self._known & ~self._fits).any(axis=0)  # if only by 'Subtotal' again
        self._empty = np.asarray(self._blank.all(axis=0) & (len(columns) > 1))
        self._repeats = self._header_rows()

    @property
    def has_numbers(self) -> bool:
        return bool(self._numeric.any())

    def cells(self, row: int) -> list[str]:
        return [cell for column in self.columns if (cell := (column[row].as_py() or "").strip())]

    def heading(self) -> Heading | None:
        known, fits, odd = (each[:, :_HEADING_ROWS] for each in (self._known, self._fits, self._odd))
        used = self._known.any(axis=1)
        unnamed = np.array([name is None for name in self._header or [""] * len(self.columns)])[used]
        full, gaps = np.asarray(known[used].all(axis=0)), unnamed[1:].any()  # row names often have no heading
        plain = self._stray[:, _HEADING_ROWS:].sum(axis=1) <= _FOOTER_ROWS  # else codes, of which some have letters
        wordy = ~fits.any(axis=0) & self._stray[plain, :_HEADING_ROWS].any(axis=0) & ~self._repeats[:_HEADING_ROWS]
        if not gaps:  # one word among numbers, beside a name that may be anything, is only a bad value
            wordy &= (np.cumsum(fits.any(axis=0)) == 0) & ((odd.sum(axis=0) > 1) | (known == odd).all(axis=0))
        if not wordy.any() and len(unnamed) > 1 and (unnamed[1:].all() or unnamed.mean() > 0.5):
            wordy = full & (np.cumsum(full) == 1) & ~fits[used][0]
        if not wordy.any():
            return None
        row = int(np.argmax(wordy * known.sum(axis=0)))
        return Heading(row, bool(full[row] or gaps), not (full[row] and gaps))

    def has_values_for_header(self) -> bool:
        """Where all is text, DuckDB takes the first line for a header, whatever it holds."""
        if self._header is None or len(self._texts) < len(self.columns) or self._repeats.any():
            return False
        names = text.lowered(pa.array(self._header, pa.string()))
        if _number_columns(text.parse(names.filter(self._numeric), "number")[0]):
            return False
        recurs = [
            pc.any(pc.equal(words := pc.unique(text.lowered(column)).drop_null(), name)).as_py() and len(words) > 1
            for column, name in zip(self.columns, names, strict=True)
        ]
        return bool(np.mean(np.where(self._numeric, notation.is_quantity(names), np.array(recurs, bool))) > 0.5)

    def surplus(self, numbers: _Numbers, ends: bool) -> dict[str, np.ndarray]:
        """The numbers of the rows that are no part of the table, by what they are. `ends`: the file has no more."""
        totals, notes = np.zeros_like(self._empty), np.zeros_like(self._empty)
        firsts = self._known.argmax(axis=0)
        for i in np.unique(firsts[self._worded]):
            totals |= self._numeric[i] & (firsts == i) & text.matches(text.lowered(self.columns[i]), _SUMMARY)
        others = self._empty | self._repeats | totals
        totals[self._subtotals(firsts, others, numbers)] = True
        others |= totals
        for row in np.flatnonzero(~others)[::-1][: _FOOTER_ROWS * ends]:
            if len(self.columns) > 1 and self._known[0, row] and self._blank[1:, row].all():
                set_apart = others[row - 1] or text.matches(self.columns[0][row : row + 1], _REMARK)[0]
                notes[row] = self._stray[0, row] or (set_apart and not self._fits[0, row] and len(self.columns) > 2)
            totals[row] = not notes[row] and self._sums_up(row, np.flatnonzero(~others[:row]), numbers)
            if not (notes[row] or totals[row]):
                break
        if ends and len(rest := np.flatnonzero(~(others | totals | notes))):  # statistics put their total on top
            totals[rest[0]] = self._sums_up(rest[0], rest[1:], numbers)
        kinds = {"empty": self._empty, "repeated header": self._repeats, "totals": totals, "footnote": notes}
        return {kind: np.flatnonzero(rows) for kind, rows in kinds.items() if rows.any()}

    def words_only_in(self, rows: np.ndarray) -> list[str]:
        """Those that keep a column from its type, such as 'Total' among numbers."""
        within = np.isin(np.arange(len(self._empty)), rows)
        words, others = (
            pc.unique(pa.chunked_array([self.columns[i].filter(mask) for i in self._texts], pa.string())).drop_null()
            for mask in (within, ~within)
        )
        return words.filter(pc.invert(pc.is_in(words, others))).to_pylist()

    def null_word_among_labels(self) -> dict[int, tuple[str, int]]:
        """Columns of labels that hold a word, such as NA, which stands for unknown in some column of numbers.

        A file with an empty cell has another way to say unknown.
        """
        if any(column.null_count for column in self.columns):
            return {}
        found = {}
        for i in self._texts:
            words = pc.unique(self.columns[i].filter(~self._known[i]))
            found[i] = words.filter(pc.is_in(text.lowered(words), _NULL_WORDS)).to_pylist()
        meant = {word: i for i, words in found.items() if self._numeric[i] for word in words}
        return {
            i: (word, meant[word])
            for i, words in found.items()
            for word in words
            if word in meant and not self._numeric[i] and self._known[i].any()
        }

    def pointed_thousands(self, continental: bool) -> list[int]:
        """Columns such as 1.120 and 963, whose points may part thousands. `continental`: the dialect suggests so."""

        def numbers(i: int, rows: int | None = None) -> pa.Array:
            return text.trimmed(self.columns[i][:rows].filter(self._fits[i, :rows]))

        def mixed(values: pa.Array) -> bool:
            """No program writes 963 beside 1.120, or whole numbers only above all its fractions."""
            whole, pointed = text.matches(values, r"^-?[1-9]\d*$"), text.matches(values, r"\.")
            sizes = np.abs(text.parse(values, "number")[0])
            return bool(whole.any()) and bool(
                text.matches(values, r"\..*0$").any()
                or (pointed.sum() > 4 and sizes[whole].min() >= 100 > sizes[pointed].max())
            )

        columns = [i for i in np.flatnonzero(self._numeric).tolist() if self._types[i] in ("DOUBLE", "VARCHAR")]
        suspects = [
            i
            for i in columns
            if all(text.matches(numbers(i, rows), _POINTED).all() for rows in (16, None))
            and text.matches(numbers(i), r"\.").any()
        ]
        if not suspects:
            return []
        every = pa.concat_arrays([numbers(i) for i in columns])
        every = every.filter(text.matches(every, notation.NUMBER))
        if notation.shows_decimal_mark(every, "."):
            return []
        if continental or notation.shows_decimal_mark(every, ",") or any(mixed(numbers(i)) for i in suspects):
            return suspects
        return []

    def _header_rows(self) -> np.ndarray:
        """Files that were joined repeat it. Without a column of numbers, such a row may as well be values."""
        rows = np.full(len(self._empty), len(self._texts) == len(self.columns) and self._header is not None)
        if rows.any():
            for column, name in zip(self.columns, self._header or [], strict=True):
                rows &= text.is_among(column, [name])
        return rows & self._worded

    def _subtotals(self, firsts: np.ndarray, others: np.ndarray, numbers: _Numbers) -> np.ndarray:
        """Rows such as 'North Total' that hold the sums of the rows since the last. If few do, it is by chance."""
        labelled = np.zeros_like(others)
        for i in set(np.unique(firsts).tolist()) & {*self._texts}:
            labelled |= (firsts == i) & text.matches(self.columns[i], _SUBTOTAL)
        if not len(rows := np.flatnonzero(labelled & ~others)):
            return rows
        add_up, proven = np.ones(len(rows), bool), np.zeros(len(rows), bool)
        for i in np.flatnonzero(self._numeric):
            values = numbers(self.columns[i])
            sums = np.diff(np.nancumsum(np.where(labelled | others, 0, values))[rows], prepend=0)
            add_up &= np.isnan(values[rows]) | np.isclose(values[rows], sums, rtol=0.001)
            proven |= np.abs(values[rows]) > 0
        return rows[add_up & (proven.any() and 2 * (add_up & proven).sum() >= proven.sum())]

    def _is_labelled(self, row: int, pattern: str) -> bool:
        """'Average' may be a grade, but then it recurs."""
        first = self._known[:, row].argmax()
        return not self._fits[first, row] and text.matches(text.lowered(self.columns[first][row : row + 1]), pattern)[0]

    def _sums_up(self, row: int, rest: np.ndarray, numbers: _Numbers) -> bool:
        """With a label, one sum will do. Without, most of the row must be sums that chance cannot explain."""
        labelled, columns = self._is_labelled(row, _SUMMARY), np.flatnonzero(self._numeric & self._fits[:, row])
        holes = self._blank[:, row] & ~self._blank[:, rest].any(axis=1)
        if len(rest) < (2 if labelled else 3 if holes[0] or self._stray[:, row].any() else 10) or not len(columns):
            return False
        own, last = (numbers(pa.concat_arrays([self.columns[i][r : r + 1] for i in columns])) for r in (row, rest[-1]))
        if not labelled and np.mean(np.abs(own) > np.abs(last)) <= 0.5:  # as in most files: no need to add up
            return False
        sums, means = 0, list[bool]()
        for checked, (i, value) in enumerate(zip(columns, own, strict=True)):
            if not labelled and checked - sums >= len(columns) / 2:
                return False
            values = numbers(self.columns[i].take(rest))
            if len(values := values[~np.isnan(values)]):
                total, largest = values.sum(), np.abs(values).max()
                means.append(bool(np.isclose(value, values.mean(), rtol=0.01)))
                if labelled:
                    sums += bool(value and np.isclose(value, total, rtol=0.01))
                else:  # in a column that doubles, every value is the sum of those before it
                    sums += bool(np.isclose(value, total, atol=0) and largest < abs(value) != 2 * largest)
        if not labelled:
            return sums > len(columns) / 2
        # A brand called Total may well be near the mean.
        return bool(sums or (means and all(means) and (holes.any() or self._is_labelled(row, _AVERAGE))))


def _number_columns(names: np.ndarray) -> bool:
    """Whether numbers are years in order, or count 1, 2, 3."""
    steps, years = np.diff(names), (names % 1 == 0) & (names >= 1800) & (names <= 2200)
    return bool((len(steps) > 0 and (steps > 0).all() and years.all()) or (len(steps) > 1 and (steps == 1).all()))


def _of_typed(column: pa.Array) -> _Cells:
    known = column.is_valid().to_numpy(zero_copy_only=False)
    return _Cells(~known, known, known, np.zeros_like(known), True)


def _of_text(column: pa.Array) -> _Cells:
    spellings, positions = arrow.spelled(column)
    words, counts = text.lowered(spellings), np.bincount(positions, minlength=len(spellings))
    known, quantity = ~text.means_unknown(words), np.zeros(len(words), bool)
    if len(words) <= _GLIMPSE or notation.is_quantity(words[:_GLIMPSE]).any():
        quantity = notation.is_quantity(words)
    numeric = 0 < 2 * counts[quantity].sum() >= counts[known].sum()
    fits = quantity if numeric else known & (counts > 1)
    odd = known & ~fits & (counts == 1) & (2 * counts[fits].sum() >= counts[known].sum())
    blank = text.is_among(words, [None, "", *["-"] * bool(numeric)])
    return _Cells(blank[positions], known[positions], fits[positions], odd[positions], numeric)
