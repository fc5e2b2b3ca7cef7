"""The first rows of a CSV file, as text. A spreadsheet holds more than its table: titles, units, totals, empty rows."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sqlmine.data import arrow, notation, text

FOOTER_ROWS, _HEADING_ROWS, _GLIMPSE = 10, 30, 200
_NULL_WORDS = pa.array(["na", "n/a", "#n/a", "nan", "null", "?", "\\n"])  # 'none' and '-' are often real categories
_POINTED = r"^-?([1-9]\d{0,2}(\.\d{3})*|0)$"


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
        self.header, self.columns, self._types = header, columns, types
        self.textual = np.array(types) == "VARCHAR"
        self._texts = np.flatnonzero(self.textual).tolist()
        cells = [_of_text(c) if kind == "VARCHAR" else _of_typed(c) for c, kind in zip(columns, types, strict=True)]
        # [columns, rows]
        self.blank, self.known, self.fits, self._odd, self.numeric = map(np.array, zip(*cells, strict=True))
        self.stray = self._odd & self.numeric[:, None]
        self.worded = (self.numeric[:, None] & self.known & ~self.fits).any(axis=0)  # if only by 'Subtotal' again
        self.empty = np.asarray(self.blank.all(axis=0) & (len(columns) > 1))
        self.repeats = self._header_rows()

    @property
    def has_numbers(self) -> bool:
        return bool(self.numeric.any())

    def cells(self, row: int) -> list[str]:
        return [cell for column in self.columns if (cell := (column[row].as_py() or "").strip())]

    def heading(self) -> Heading | None:
        known, fits, odd = (each[:, :_HEADING_ROWS] for each in (self.known, self.fits, self._odd))
        used = self.known.any(axis=1)
        unnamed = np.array([name is None for name in self.header or [""] * len(self.columns)])[used]
        full, gaps = np.asarray(known[used].all(axis=0)), unnamed[1:].any()  # row names often have no heading
        plain = self.stray[:, _HEADING_ROWS:].sum(axis=1) <= FOOTER_ROWS  # else codes, of which some have letters
        wordy = ~fits.any(axis=0) & self.stray[plain, :_HEADING_ROWS].any(axis=0) & ~self.repeats[:_HEADING_ROWS]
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
        if self.header is None or not self.textual.all() or (self.repeats & self.worded).any():
            return False
        names = text.lowered(pa.array(self.header, pa.string()))
        if _number_columns(text.parse(names.filter(self.numeric), "number")[0]):
            return False
        recurs = [
            pc.any(pc.equal(words := pc.unique(text.lowered(column)).drop_null(), name)).as_py() and len(words) > 1
            for column, name in zip(self.columns, names, strict=True)
        ]
        return bool(np.mean(np.where(self.numeric, notation.is_quantity(names), np.array(recurs, bool))) > 0.5)

    def words_only_in(self, within: np.ndarray) -> list[str]:
        """Those in some rows that keep a column from its type, such as 'Total' among numbers."""
        words = pc.unique(pa.chunked_array([self.columns[i].filter(within) for i in self._texts], pa.string()))
        words = words.drop_null()
        for column in self.columns:  # a count of rows under the names may well be a value of some column of numbers
            elsewhere = column.filter(pc.is_in(column, words).to_numpy(zero_copy_only=False) & ~within)
            words = words.filter(pc.invert(pc.is_in(words, elsewhere)))
        return words.to_pylist()

    def null_word_among_labels(self) -> dict[int, tuple[str, int]]:
        """Columns of labels that hold a word, such as NA, which stands for unknown in some column of numbers.

        A file with an empty cell has another way to say unknown.
        """
        if any(column.null_count for column in self.columns):
            return {}
        found = {}
        for i in self._texts:
            words = pc.unique(self.columns[i].filter(~self.known[i]))
            found[i] = words.filter(pc.is_in(text.lowered(words), _NULL_WORDS)).to_pylist()
        meant = {word: i for i, words in found.items() if self.numeric[i] for word in words}
        return {
            i: (word, meant[word])
            for i, words in found.items()
            for word in words
            if word in meant and not self.numeric[i] and self.known[i].any()
        }

    def pointed_thousands(self, continental: bool) -> list[int]:
        """Columns such as 1.120 and 963, whose points may part thousands. `continental`: the dialect suggests so."""

        def numbers(i: int, rows: int | None = None) -> pa.Array:
            return text.trimmed(self.columns[i][:rows].filter(self.fits[i, :rows]))

        def mixed(values: pa.Array) -> bool:
            """No program writes 963 beside 1.120, or whole numbers only above all its fractions."""
            whole, pointed = text.matches(values, r"^-?[1-9]\d*$"), text.matches(values, r"\.")
            sizes = np.abs(text.parse(values, "number")[0])
            return bool(whole.any()) and bool(
                text.matches(values, r"\..*0$").any()
                or (pointed.sum() > 4 and sizes[whole].min() >= 100 > sizes[pointed].max())
            )

        columns = [i for i in np.flatnonzero(self.numeric).tolist() if self._types[i] in ("DOUBLE", "VARCHAR")]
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
        """Files that were joined repeat it. But 'milk' may be a value of the column milk, or its only one."""
        rows = np.full(len(self.empty), self.textual.all() and self.header is not None)
        if rows.any():
            named = np.array(
                [text.is_among(c, [name]) for c, name in zip(self.columns, self.header or [], strict=True)]
            )
            rows &= named.all(axis=0)
            rows &= ((self.known & ~named).any(axis=1) & (named == rows).all(axis=1)).any()
        return rows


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
    if notation.have_digits(words[:_GLIMPSE]) and notation.is_quantity(words[:_GLIMPSE]).any():
        quantity = notation.is_quantity(words)
    numeric = bool(0 < 2 * counts[quantity].sum() >= counts[known].sum())
    fits = quantity if numeric else known & (counts > 1)
    odd = known & ~fits & (counts == 1) & (2 * counts[fits].sum() >= counts[known].sum())
    blank = text.is_among(words, [None, "", *["-"] * numeric])
    return _Cells(blank[positions], known[positions], fits[positions], odd[positions], numeric)
