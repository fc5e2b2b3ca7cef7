"""Where DuckDB may have guessed wrong about a CSV file, and the options that settle it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sqlmine.data import notation, text
from sqlmine.errors import listed, shown
from sqlmine.functions.csv_files.guess import SAMPLE_ROWS, Guess, Sniffed
from sqlmine.functions.sources import CsvCall
from sqlmine.sql import literal

_MOST_BLANK_LINES = 10
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}


class Doubt(NamedTuple):
    cause: str
    choices: dict[str, dict[str, str]]  # for each condition, options of read_csv
    unless: str = ""  # the condition under which DuckDB's own reading is right

    def message(self, subject: str, call: CsvCall) -> str:
        ways = (
            f" {f'If {condition}, use' if condition else 'Use'} the source $${call.adding(options).sql()}$$."
            for condition, options in self.choices.items()
        )
        unchecked = f" If {self.unless}, use the source $$FROM {call.sql()}$$." if self.unless else ""
        return f"{shown(subject)} {self.cause}.{''.join(ways)}{unchecked}"


_UTF16 = {"it is a spreadsheet's Unicode text": {"encoding": "'utf-16'"}}
UNREADABLE = {  # by the words of DuckDB's own message
    "Invalid unicode": Doubt(
        "is not in UTF-8. Save it so, or name its encoding; most need DuckDB's encodings extension",
        {"it is in Latin-1": {"encoding": "'latin-1'"}, **_UTF16},
    ),
    "Error when sniffing": Doubt(
        "cannot be split into rows and columns",
        {
            **_UTF16,
            "its lines end in different ways, or it has stray quotes": {"strict_mode": "false"},
            "some lines are short": {"null_padding": "true"},
        },
    ),
}


def doubts_of_file(guess: Guess) -> Iterator[Doubt]:
    if len(guess.sheet.columns[0]):
        for doubts in (_of_separator, _of_skipped_lines, _of_header):
            yield from doubts(guess)
    elif guess.is_empty:
        yield Doubt("is empty. Check what wrote it", {})


def doubts_of_columns(guess: Guess, typed: Sniffed) -> Iterator[tuple[str, Doubt]]:
    """`typed` is the guess once totals and the like are left out."""
    for doubts in (_of_null_words, _of_points, _of_dates):
        yield from ((guess.names[column], doubt) for column, doubt in doubts(guess, typed))


def _of_separator(guess: Guess) -> Iterator[Doubt]:
    header, first = "".join(guess.names), "".join(guess.sheet.cells(0))
    if len(guess.names) == 1 and "null_padding" not in guess.given:
        lines = guess.sheet.columns[0]
        split = any(mark in header or text.matches(lines, f"[{mark}]").mean() > 0.5 for mark in _SEPARATORS)
        if split and len(guess.sniff({"null_padding": "true"}).types) > 1:
            choices = {"": {"null_padding": "true"}, "it is one column": {"null_padding": "false"}}
            yield Doubt("is read as one column, since its lines differ in their number of fields", choices)
    elif guess.sniffed.dialect["delim"] == "," and "delim" not in guess.given:
        for mark in ";\t":
            if mark in first and (mark in header or _lost_lines(guess)):
                choices = {f"{_SEPARATORS[each]} part its columns": {"delim": literal(each)} for each in (mark, ",")}
                yield Doubt(f"is split at its commas, but has {_SEPARATORS[mark]} too", choices)


def _lost_lines(guess: Guess) -> int:
    """Those above a header are a title. But only numbers or the like below a line prove it a header."""
    headed = guess.sniffed.has_header and guess.sheet.has_numbers
    if headed or "skip" in guess.given or not (skipped := guess.sniffed.skipped):
        return 0
    top = guess.texts(skipped + 1, skip="0", null_padding="true", strict_mode="false")  # blank lines make no rows
    start = int(np.argmin(text.matches(top[0], "^#")))
    return skipped * ([column[start : start + 1] for column in top] != guess.texts(1))


def _of_skipped_lines(guess: Guess) -> Iterator[Doubt]:
    if lost := _lost_lines(guess):
        choices = {
            "they are a title": {"skip": str(lost)},
            "the first is the header": {"null_padding": "true", "header": "true"},
            "they are rows": {"null_padding": "true", "header": "false"},
        }
        if len(guess.names) == 2 and guess.sniffed.dialect["delim"] == ",":
            choices["it is one column with decimal commas"] = {"delim": "';'"}
        yield Doubt(f"would lose its first {lost} lines, which have fewer fields than the others", choices)
    if guess.sniffed.dialect["comment"] == "#" and "comment" not in guess.given:
        columns = guess.texts(SAMPLE_ROWS, comment="''", null_padding="true", strict_mode="false")
        if len(hidden := columns[0].filter(text.matches(columns[0], "^#") & ~text.is_among(columns[-1], [None]))):
            choices = {"it is data": {"comment": "''"}, "it is a comment": {"comment": "'#'"}}
            yield Doubt(f"has a row that starts with {shown(hidden[0])}, and would be skipped as a comment", choices)


def _of_header(guess: Guess) -> Iterator[Doubt]:
    top = listed(guess.names, 3)
    if heading := guess.sheet.heading():
        line, choices = _lines_above(guess, heading.row), {}
        if heading.may_name:
            choices["that is its header" * heading.may_describe] = {"skip": str(line), "header": "true"}
        if heading.may_describe:
            names = f"[{', '.join(map(literal, guess.names))}]"
            choices["those are units"] = {"skip": str(line + 1), "header": "false", "names": names}
        words = listed(guess.sheet.cells(heading.row), 3)
        cause = f"is read with the header {top}, but line {line + 1} holds {words} where values should be"
        yield Doubt(cause, choices, "those are values")
    elif "header" not in guess.given and guess.sheet.has_values_for_header():
        choices = {"it has no header": {"header": "false"}, "they are its header": {"header": "true"}}
        yield Doubt(f"starts with {top}, which look like values and not like a header", choices)


def _lines_above(guess: Guess, row: int) -> int:
    """Blank lines count, though they make no rows."""
    least = guess.sniffed.skipped + guess.sniffed.has_header + row
    wanted = [column[row : row + 1] for column in guess.sheet.columns]
    lines = range(least, least + _MOST_BLANK_LINES)
    return max((line for line in lines if guess.texts(1, skip=str(line)) == wanted), default=least)


def _of_null_words(guess: Guess, _: Sniffed) -> Iterator[tuple[int, Doubt]]:
    if "nullstr" not in guess.given:
        for column, (word, other) in guess.sheet.null_word_among_labels().items():
            choices = {"it does here too": {"nullstr": literal(word)}, "it is a real value": {"nullstr": "''"}}
            yield column, Doubt(f"holds {shown(word)}, which means unknown in {shown(guess.names[other])}", choices)


def _of_points(guess: Guess, typed: Sniffed) -> Iterator[tuple[int, Doubt]]:
    if (mark := guess.value("decimal_separator")) == ".":
        return
    for column in guess.sheet.pointed_thousands(mark == "," or typed.dialect["delim"] == ";"):
        values = pc.unique(guess.sheet.columns[column])
        nulls = notation.null_option(values.filter(~notation.is_quantity(text.lowered(values))))
        thousands = {"decimal_separator": "','", "thousands": "'.'", **nulls}
        cause = f"holds numbers written like {shown(values.filter(text.matches(values, '[.]'))[0])}"
        if "thousands" not in guess.given:
            choices = {"the point parts thousands": thousands, "it is a decimal point": {"decimal_separator": "'.'"}}
            yield column, Doubt(cause, choices)
        elif mark and typed.types[guess.names[column]] == "VARCHAR":
            yield column, Doubt(f"{cause}, among other text", {"": thousands})


def _of_dates(guess: Guess, typed: Sniffed) -> Iterator[tuple[int, Doubt]]:
    """DuckDB has one format for all of a file's dates, so any column can settle it."""
    columns = guess.sheet.columns
    for kind, option in (("DATE", "dateformat"), ("TIMESTAMP", "timestampformat")):
        dated = [column for column, name in enumerate(guess.names) if typed.types[name] == kind]
        if option in guess.given or typed.dialect.get(option, "%Y").startswith("%Y") or not dated:
            continue
        formats = notation.date_formats(text.lowered(pa.concat_arrays([pc.unique(columns[i]) for i in dated])))
        choices = {f"the {part} comes first": notation.format_option(each) for each, part in formats.items()}
        if len(choices) > 1 or (guess.many and choices and typed.dialect[option] not in formats):  # the first misleads
            for column in dated:
                yield column, Doubt(f"holds dates written like {shown(columns[column].drop_null()[0])}", choices)
