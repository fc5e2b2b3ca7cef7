"""A CSV file as people save it gives the clean file's rows, or a message whose advice gives them."""

import csv
import datetime as dt
import io
import os
import random
import re
import statistics
import threading

import duckdb
import pytest
from support import column, one, refused, rows, said, shared, train

import sqlmine
from sqlmine.functions.csv_files import guess
from sqlmine.functions.sources import relation
from sqlmine.functions.types import NO_COLUMN
from sqlmine.sql import literal

HEADER = ["shop", "day", "region", "visits", "price", "sales"]
ROWS = [
    [
        f"S{i}",
        dt.date(2020 + i // 12, 1 + i % 12, 1),
        ["North", "South", "East"][i % 3],
        900 + i * 37 % 400,
        i * 7 % 23 - 6.25,
        1000.5 + i * i,
    ]
    for i in range(30)
]


def sums(label, lines, statistic=sum):
    return [label, "", "", *(statistic(line[i] for line in lines) for i in (3, 4, 5))]


TOTALS, EMPTY = sums("Total", ROWS), [""] * 6
AVERAGES, LARGEST, SMALLEST = sums("Average", ROWS, statistics.mean), sums("Max", ROWS, max), sums("Min", ROWS, min)


def table(lines=(HEADER, *ROWS), separator=",", **spellings):
    """`spellings` say how to write the values of some columns."""
    out, spell = io.StringIO(), [spellings.get(name, str) for name in HEADER]
    written = [[how(cell) for how, cell in zip(spell, line, strict=True)] if line in ROWS else line for line in lines]
    csv.writer(out, delimiter=separator, lineterminator="\n").writerows(written)
    return out.getvalue()


def german(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


def dated(pattern):
    return lambda day: day.strftime(pattern)


@pytest.fixture
def save(tmp_path):
    def write(content, name="it's.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(tmp_path / name)

    return write


def fitted(con, source):
    """Every column but the shop shapes the coefficients."""
    row = train(con, source, algorithm="linear", target="sales")
    return row["training_rows"], [pytest.approx(each) for each in column(con, "SELECT estimate FROM coefficients('m')")]


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    (path := tmp_path_factory.mktemp("clean") / "clean.txt").write_text(table())
    with sqlmine.connect() as con:
        return fitted(con, str(path))


def read(con, source):
    """The rows that every function gets."""
    return rows(con, f"SELECT * EXCLUDE ({NO_COLUMN}) FROM {relation(source)}")


def message_of(work, con, source):
    with pytest.raises(duckdb.Error, match="Error: sqlmine: ") as caught:
        work(con, source)
    return str(caught.value)


def advised(message, source, choice):
    """The source that a message advises, in the sentence that holds `choice`."""
    sentence = message[message.index(choice) :]
    if whole := re.match(r"[^$]*?the source \$\$(.*?)\$\$", sentence):
        return whole[1]
    call = source if source.startswith("read_csv") else "read_csv('{}')".format(source.replace("'", "''"))
    if options := re.search("ive read_csv (.*?), or replace", sentence):
        return f"{call[:-1]}, {options[1]})"
    name, value = re.search("'(.*?)' holds", message)[1], re.search(r"in the source by (.*?)\.( If |$)", sentence)[1]
    return f"SELECT * REPLACE ({value} AS {name}) FROM {call}"


SAME = {
    "semicolons": table(separator=";"),
    "byte-order mark": table().encode("utf-8-sig"),
    "padded capitals": table([[f" {name.upper()} " for name in HEADER], *ROWS]),
    "spaces after commas": table().replace(",", ", "),
    "empty rows": table([HEADER, EMPTY, *ROWS[:9], EMPTY, [], *ROWS[9:], EMPTY]),
    "dashes for units": table([HEADER, ["", "", "", "-", "-", "-"], *ROWS]),
    "totals": table([HEADER, *ROWS, TOTALS]),
    "totals on top": table([HEADER, TOTALS, *ROWS]),
    "formatted totals": table([HEADER, *ROWS, [*TOTALS[:3], *map("${:,.2f}".format, TOTALS[3:])]]),
    "totals of hidden rows too": table([HEADER, *ROWS, ["Total", "", "", 99999, "", 88888]]),
    "statistics": table([HEADER, *ROWS, TOTALS, AVERAGES, LARGEST, SMALLEST, sums("Spread", ROWS, statistics.stdev)]),
    "statistics above the totals": table([HEADER, *ROWS, SMALLEST, LARGEST, TOTALS]),
    "joined files with totals": table(
        [line for part in (ROWS[:9], ROWS[9:]) for line in (HEADER, *part, sums("Sum", part), sums("Max", part, max))]
    ),
    "a count of rows": table([HEADER, *ROWS, ["(30 rows affected)", *EMPTY[1:]]]),
    "totals without a label": table([HEADER, *ROWS, ["", *TOTALS[1:]]]),
    "totals in another language": table([HEADER, *ROWS, ["Итого", *TOTALS[1:]]]),
    "subtotals": table([HEADER, *ROWS[:9], ["", "Subtotal", "", 1, 2, 3], *ROWS[9:], ["", "Subtotal", "", 4, 5, 6]]),
    "totals of groups": table(
        [HEADER, *ROWS[:9], sums("East Total", ROWS[:9]), *ROWS[9:], sums("West Total", ROWS[9:]), TOTALS]
    ),
    "footnote": table([HEADER, *ROWS, TOTALS, EMPTY, ["Source: the tills", *EMPTY[1:]]]),
    "joined files": table([HEADER, *ROWS[:9], HEADER, *ROWS[9:]]),
    "separator line": "sep=;\n" + table(separator=";"),
    "short title": "Sales\n\n" + table(),
}


@pytest.mark.parametrize("name", SAME)
def test_the_same_rows(con, save, name):
    assert repr(read(con, save(SAME[name]))) == repr([tuple(row) for row in ROWS])  # of the same types too


@pytest.mark.parametrize(
    "footer",
    ['Total,"4,080",$78', "Total,4080,78\nAverage,1360,26\nMax,2000,40\nMin,1000,8", "Min,1000,8\nMax,2000,40"],
)
def test_a_footer_without_gaps(con, save, footer):
    source = save(f"name,x,y\nAda,1000,30\nBob,2000,8\nMo,1080,40\n{footer}\n")
    assert read(con, source) == [("Ada", 1000, 30), ("Bob", 2000, 8), ("Mo", 1080, 40)]


def test_a_minimum_of_zero(con, save):
    assert len(read(con, save("name,x\nAda,0\nBob,9\nCy,3\nMin,0\nMax,9\nMean,4\n"))) == 3


def test_a_pupil_called_max_stays_above_the_totals(con, save):
    assert read(con, save("name,x\nAda,1\nBob,5\nMax,5\nTotal,11\n")) == [("Ada", 1), ("Bob", 5), ("Max", 5)]


def test_a_pupil_called_max_stays_if_he_counts_in_the_average(con, save):
    pupils = "name,x\n" + "".join(f"p{i},{[5, 3, 4, 2, 5, 4][i % 6]}\n" for i in range(60)) + "Max,5\n"
    assert [len(read(con, save(f"{pupils}Average,{mean}\n"))) for mean in (3.85, 3.83)] == [61, 60]


@pytest.mark.parametrize("last", ["Apr,10,\nMay,11,", "Apr,10,pending", "Apr,12,13"])
def test_rows_below_the_last_subtotal_stay(con, save, last):
    source = save(f"month,plan,actual\nJan,10,11\nFeb,12,13\nMar,9,8\nQ1 Total,31,32\n{last}\n")
    assert [month for month, *_ in read(con, source)] == ["Jan", "Feb", "Mar", *re.findall("[A-Z]..", last)]


def test_a_count_among_the_totals_hides_no_number(con, save):
    source = save("name,town,x\nAda,A,3\nBob,B,5\nCy,B,9\nTotal,3,17\n")
    assert read(con, source) == [("Ada", "A", 3), ("Bob", "B", 5), ("Cy", "B", 9)]


@pytest.mark.parametrize("names", [["BP", "Shell", "Total"], ["Poor", "Good", "Average"], ["Max"]])
def test_the_small_files_of_a_glob_lose_no_row(con, save, tmp_path, names):
    draw = random.Random(0)
    lines = [[(name, draw.randint(1, 5)) for name in names] for _ in range(30)]
    for number, own in enumerate(lines):
        save(table([["name", "x"], *own]), f"{number:02}.csv")
    assert read(con, f"{tmp_path}/*.csv") == [line for own in lines for line in own]


def test_sound_tables_lose_no_row(con, save):
    for seed in range(20):
        draw = random.Random(seed)
        names = draw.sample(["Max", "Total", "Count", *map("n{}".format, range(draw.randint(8, 20)))], 11)
        lines = [(name, draw.randint(1, 5), int(draw.paretovariate(1) * 100)) for name in names]
        assert read(con, save(table([["name", "x", "y"], *lines]))) == lines


ARABIC = {ord("0") + digit: 0x660 + digit for digit in range(10)} | {ord("."): 0x66B}
UNITS = ["", "", "", "people", "EUR", "EUR"]
ADVISED = {
    "title": (table([["Sales", *EMPTY[1:]], [], EMPTY, HEADER, *ROWS]), "line 4 holds 'shop'"),
    "title and totals": (table([["Sales", *EMPTY[1:]], HEADER, *ROWS, TOTALS]), "line 2"),
    "two headers": (table([list("ABCDEF"), HEADER, *ROWS]), "If that is its header"),
    "units": (table([HEADER, UNITS, *ROWS]), "'people', 'EUR'"),
    "line of spaces": (table([HEADER, *ROWS[:2], ["   "], *ROWS[2:]]), "differ in their number of fields"),
    "two line ends": (table().replace("\n", "\r\n", 9), "If its lines end"),
    "utf-16": (table(separator="\t").encode("utf-16"), "Unicode text"),
    "latin-1": (table().replace("South", "Süd").encode("latin-1"), "Latin-1"),
    "decimal commas": (table(separator=";", price=german), "'-6,25'"),
    "all German": (
        table(separator=";", day=dated("%d.%m.%Y"), visits=german, price=german, sales=german),
        *("If the day comes first", "If the point parts thousands"),
    ),
    "commas in thousands": (table(visits="{:,}".format), "If the decimal mark is a point"),
    "spaces in thousands": (table(visits=lambda n: f"{n:,}".replace(",", "\u202f")), "'visits'"),
    "dollars": (table(sales="${:,}".format), "'$1,000.5'"),
    "euros": (table(price=lambda n: f"{german(n)} €"), "'-6,25 €'"),
    "percent": (table(price="{}%".format), "'-6.25%'"),
    "a unit": (table(price="{} kg".format), "'-6.25 kg'"),
    "typographic minus": (table(price=lambda n: str(n).replace("-", "\u2212")), "'price'"),
    "brackets": (table(price=lambda n: f"({-n})" if n < 0 else n), "'(6.25)'"),
    "trailing minus": (table(price=lambda n: f"{-n}-" if n < 0 else n), "'6.25-'"),
    "wide digits": (table().replace("937", "\uff19\uff13\uff17"), "'visits'"),
    "Arabic digits": (table(price=lambda n: str(n).translate(ARABIC)), "'price'"),
    "month first": (table(day=dated("%m/%d/%Y")), "If the month comes first"),
    "day first": (table(day=dated("%d-%m-%Y")), "If the day comes first"),
    "short years": (table(day=dated("%d/%m/%y")), "If the day comes first"),
    "with a clock": (table(day=dated("%m/%d/%Y 12:00 AM")), "If the month comes first"),
    "month names": (table(day=dated("%B %d, %Y")), "'January 01, 2020'"),
    "Chinese dates": (table(day=dated("%Y年%m月%d日")), "'day'"),
}


@pytest.mark.parametrize("name", ADVISED)
def test_the_advice_gives_the_same_model(con, save, clean, name):
    content, *choices = ADVISED[name]
    source = save(content)
    for choice in choices:
        source = advised(message_of(fitted, con, source), source, choice)
    assert fitted(con, source) == clean


def test_a_decimal_comma_beside_unknown_values(con, save):
    def gappy(spell, unknown):
        return lambda n: unknown if n == 0.75 else spell(n)

    source = save(table(separator=";", price=gappy(german, "k.A.")))
    source = advised(message_of(fitted, con, source), source, "'price'")
    assert fitted(con, source) == fitted(con, save(table(price=gappy(str, "")), "clean.csv"))


def test_na_among_numbers_and_labels(con, save):
    def gappy(unknown):
        return table().replace(",937,", f",{unknown},").replace("East", unknown, 3)

    source = save(gappy("NA"))
    message = message_of(fitted, con, source)
    assert fitted(con, advised(message, source, "If it does here too")) == fitted(con, save(gappy(""), "clean.csv"))
    fitted(con, advised(message, source, "If it is a real value"))
    assert one(con, "SELECT count(*) FROM coefficients('m') WHERE term LIKE '%NA%'") == 1


@pytest.mark.parametrize(
    ("content", "choice", "expected"),
    [
        ("y;x\n1,5;2,5\n3,5;4,5\n", "If semicolons", [("1,5", "2,5"), ("3,5", "4,5")]),
        ("x,y\n1,2\n#N/A,4\n5,6\n", "If it is data", [("1", 2), ("#N/A", 4), ("5", 6)]),
        ("x,y\n963,1\n1.120,2\n", "If the point parts thousands", [(963, 1), (1120, 2)]),
        ("x\nx,y,z\nz,x,y\n", "they are rows", [("x", None, None), ("x", "y", "z"), ("z", "x", "y")]),
        ("a,b\n1,2,3\n4,5,6\n7,8,9\n", "is the header", [(1, 2, 3), (4, 5, 6), (7, 8, 9)]),
        ("y\n1,5\n3,5\n", "one column", [("1,5",), ("3,5",)]),
        ("a,x\nb,y\na,y\nb,x\n", "If it has no header", [("a", "x"), ("b", "y"), ("a", "y"), ("b", "x")]),
    ],
)
def test_no_value_is_lost(con, save, content, choice, expected):
    source = save(content)
    assert read(con, advised(message_of(read, con, source), source, choice)) == expected


@pytest.mark.parametrize(
    "content",
    [
        "x,y\n1.250,2\n0.125,4\n3.500,7\n",
        "x;y\n1.250;2.5\n2.125;4\n3.500;7\n",
        "x,y\n1,2\n2,4\n3,6\n",
        "x,y,brand\n1,2,Shell\n2,4,Esso\n3,7,Total\n",
        "x,y,day\n1,2,01/02/2024\n2,4,13/02/2024\n",
        "x,y,day\n1,2,01/01/2023\n2,4,01/01/2024\n",
        "name,x\nAda,withheld\nBob,4\nCyd,7\n",
        "grade,x\nAverage,1\nGood,3\nAverage,2\n",
        "brand,x\nShell,1\nTotal,3\nEsso,2\n",
        "brand,year,price\nAral,2020,1.61\nBP,2021,1.62\nTotal,2021,1.61\n",
        "grade,age,score\nPoor,30,1\nGood,50,9\nAverage,40,6\n",
        "brand,x\nShell,0\nTotal,0\nEsso,3\nTotal,4\nBP,1\nTotal,1\nBP,1\nTotal,2\n",
        "cell,n\n" + "".join(f"c{i},{2**i}\n" for i in range(20)),
        "id,x,y\nu:1,1,2\nu:2,2,5\nu:3,,\n",
        "\n1.5,a\n2.5,b\n",
        "# made by the till\nbasket,item\nb1,tea\nb1,jam\nb2,tea\n",
        "country,2019,2020\nPeru,NA,1.5\nChad,2.5,NA\nFiji,1.5,3.5\n",
        ",,value\na,1,2\na,2,3\n",
        ",x\nAda,1\nBob,trace\nCyd,3\n",
        "code,item\nC0,tea\n" + "".join(f"{'C' * (i % 4 == 0)}{i},jam\n" for i in range(1, 90)),
        "x,y\n1,2,\n3,4,\n",
        ",x,y\n0,1,a\n1,2,b\n",
        "brand,x,y\nShell,5,7\nEsso,-3,9\nTotal,2,8\n",
        "name,score\nAda,3\nBob,5\nMax,5\n",
        "name,x,y\nAda,3,1\nBob,5,2\nMax,4,\n",
        "name,x,y\nAda,3,1\nBob,5,2\nMax,5,\n",
        "name,town,x\nMax,,5\nAda,A,1\nBob,B,5\nCy,B,2\n",
        "firm,sales,staff\nEni,90,30\nOMV,40,22\nTotal,200,\n",
        "brand,rank,price,shops\nShell,1,1.5,200\nEsso,2,1.6,300\nTotal,3,1.4,120\n",
        "brand,x\nShell,1\nEsso,2\nTotal,3\nBP,4\nAral,1\n",
        "brand,price\n" + "".join(f"Shell,1.{50 + i}\nTotal,1.{50 + i + (i % 3 == 0)}\n" for i in range(9)),
        "shop,n\n" + "".join(f"s{i},{n}\n" for i, n in enumerate([0, 0, 1, 0, 1, 0, 1, 0, 0, 0, 3])),
        "milk,eggs\nmilk,\nmilk,eggs\n,eggs\n",
        "x,milk,eggs\n1,milk,\n2,,eggs\n3,milk,eggs\n",
    ],
)
def test_a_clean_file_is_read_as_duckdb_reads_it(con, save, content):
    assert read(con, path := save(content)) == rows(con, "FROM read_csv(?)", path)


def test_doubt_about_a_column_stops_only_what_reads_it(con, save):
    path = save(table(day=dated("%d/%m/%Y")))
    train(con, path, algorithm="linear", target="sales", exclude=["day"])
    assert one(con, "SELECT count(prediction) FROM predict('m', ?)", path) == 30
    with refused("'day'", "dateformat"):
        rows(con, "FROM predict('m', ?)", path)


def test_notes_name_what_is_left_out(con, save):
    row = train(con, save("Sales\n" + SAME["footnote"]), algorithm="linear", target="sales")
    assert said(row, "1 totals", "'Total'") and said(row, "'Source: the tills'") and said(row, "1 empty")
    assert said(row, "1 lines above")


@pytest.mark.parametrize(
    "call", ["evaluate('m', ?)", "check_data('m', ?)", "create_structure('s', ?, replace := true)"]
)
def test_every_function_checks_its_source(con, save, call):
    fitted(con, clean := save(table(), "clean.csv"))
    query = f"SELECT COLUMNS(lambda name: name <> 'notes') FROM {call}"
    assert rows(con, query, save(SAME["footnote"])) == rows(con, query, clean)
    with refused("'day'", "dateformat := '%m/%d/%Y'"):
        rows(con, query, save(ADVISED["month first"][0]))


def test_a_structure_reads_its_file_as_a_model_does(con, save, clean):
    con.execute("CALL create_structure('s', ?)", [save(SAME["footnote"])])
    assert fitted(con, "s") == clean


def test_rows_past_the_sample(con, save):
    def long(last):
        return save("name,x,y\n" + "".join(f"n{i},{i % 9},{i % 9 * 2.5}\n" for i in range(21_000)) + last)

    def fit(con, source):
        return train(con, source, algorithm="linear", target="y", holdout=0)["training_rows"]

    assert fit(con, long('"a ""quoted"" name",8,20\n')) == 21_001
    source = long("half,0.5,1.25\n")  # which DuckDB would round
    fit(con, advised(message_of(fit, con, source), source, "whole numbers"))
    assert one(con, "SELECT estimate FROM coefficients('m') WHERE term = 'x'") == pytest.approx(2.5, 1e-12)
    assert fit(con, long("Total,5000,12500\n")) == 21_001  # a brand, however large
    assert len(read(con, long(",,\n"))) == 21_000
    for last in ("Total,83991,209977.5\nMax,8,20\n", "Итого,83991,209977.5\n", "Average,4,10\n"):
        source = long(last)
        assert fit(con, advised(message_of(fit, con, source), source, "to be skipped")) == 21_000
    with pytest.raises(duckdb.Error, match=r"(?s)Line: 21002.*sample_size=-1"):
        fit(con, source := long("name,x,y\n"))
    assert fit(con, f"read_csv({literal(source)}, sample_size := -1)") == 21_000


def test_a_late_header_among_text(con, save):
    source = save("basket,item\n" + "".join(f"b{i // 2},i{i % 7}\n" for i in range(21_000)) + "basket,item\nb,i\n")
    assert len(read(con, advised(message_of(read, con, source), source, "to be skipped"))) == 21_001


def test_totals_in_a_file_that_is_too_long_to_check(con, save, monkeypatch):
    monkeypatch.setattr(guess, "_SAMPLE_CELLS", 40)
    source = save("name,x\n" + "a,1\nb,2\n" * 20 + "Total,60\n")
    assert len(read(con, advised(message_of(read, con, source), source, "too long"))) == 40


def test_totals_in_later_files_are_told_from_a_brand(con, save, tmp_path, monkeypatch):
    save("id,brand,x\n1,BP,5\n2,Esso,7\n3,BP,6\n", "a.csv"), save("id,brand,x\n4,Total,8\n5,Total,6\n", "b.csv")
    assert len(read(con, source := f"{tmp_path}/*.csv")) == 5
    save("id,brand,x\n4,BP,8\n5,BP,6\n6,BP,9\n,,23\n", "b.csv")
    assert len(read(con, source)) == 6
    monkeypatch.setattr(guess, "_SAMPLE_FILES", 1)
    assert len(read(con, advised(message_of(read, con, source), source, "to be skipped"))) == 6


def test_a_first_row_of_codes_can_be_kept(con, save):
    source = save("zip,town\nK1A 0B1,Ottawa\n10001,York\n10002,York\n")
    assert len(read(con, advised(message_of(read, con, source), source, "If those are values"))) == 3


def test_the_first_rows_where_order_is_not_preserved(save):
    path = save("x,text\n0,a\nSubtotal,\n" + "".join(f"{i},{'a' * 999}\n" for i in range(40_000)))
    with sqlmine.connect() as con:
        con.execute("SET preserve_insertion_order = false; SET threads = 4")
        assert rows(con, f"SELECT count(*), sum(x) FROM {relation(path)}") == [(40_001, sum(range(40_000)))]


def test_a_glob(con, save, clean, tmp_path):
    save(table([HEADER, *ROWS[:14], EMPTY]), "a.csv"), save(table([HEADER, *ROWS[14:]]), "b.csv")
    assert fitted(con, f"{tmp_path}/*.csv") == clean
    save(table([HEADER, *ROWS[:14], sums("Total", ROWS[:14])]), "a.csv")
    later = [HEADER, *ROWS[14:20], HEADER, *ROWS[20:], sums("Total", ROWS[20:]), sums("Max", ROWS[20:], max)]
    save(table(later, ";"), "b.csv")
    assert fitted(con, f"{tmp_path}/*.csv") == clean


def test_the_files_of_a_glob_share_one_order_of_dates(con, save, tmp_path):
    save("day,x\n01/13/2024,1\n", "a.csv"), save("day,x\n01/02/2024,2\n", "b.csv")
    assert read(con, source := f"{tmp_path}/*.csv")[1] == (dt.date(2024, 1, 2), 2)
    save("day,x\n01/02/2024,1\n", "a.csv"), save("day,x\n01/13/2024,2\n", "b.csv")
    assert read(con, advised(message_of(read, con, source), source, "'day'"))[0] == (dt.date(2024, 1, 2), 1)


def test_the_files_of_a_glob_share_their_types_by_name(con, save, tmp_path):
    save("x,y,z\n1,2,\n", "a.csv"), save("y,x,z\n3,0.5,4\n", "b.csv"), save("x,y,z\n", "c.csv")
    save("", "0.csv"), save("x,y,z\n", "[a].csv")
    assert repr(read(con, f"{tmp_path}/*.csv")) == "[(1.0, 2, None), (0.5, 3, 4)]"


@pytest.mark.parametrize(
    "value",
    [
        *("'<' || i * 1.5", "'>' || i", "i * 1.5 || ['k', 'M'][1 + i % 2]", "'Rs. ' || i", "i || ',5 kr.'"),
        *("""'="' || i || '"'""", "i || ' 1/2'", "i || ' sq ft'"),
    ],
)
def test_numbers_among_other_text_are_no_identifiers(con, value):
    with refused("'x'", "numbers", "categorical"):
        train(con, f"SELECT {value} AS x, i AS y, i % 3 AS z FROM range(40) t(i)", algorithm="linear", target="y")


@pytest.mark.parametrize(
    "value",
    [
        *("i || ' Oak St'", "1950 + i || [' Fall', ' Spring'][1 + i % 2]", "i || [' A', ' B'][1 + i % 2]"),
        *("""'="0' || i || '"'""", "i / 4 || '-beta'", "['S', 'M', '2XL', '3M', '4K'][1 + i % 5]"),
    ],
)
def test_labels_with_numbers_are_categories(con, value):
    source = f"SELECT {value} AS x, i AS y FROM range(40) t(i), range(2)"
    train(con, source, algorithm="linear", target="y")
    assert one(con, "SELECT kind FROM mining.features") == "category"


def test_codes_with_digits_are_no_amounts(con):
    codes = "'E' || i / 4 AS a, 'iOS ' || i / 4 AS b, i // 2 || ['A', 'B'][1 + i % 2] AS c, '#' || i AS d"
    codes += ", i % 12 + 1 || [' am', ' pm'][1 + i // 12 % 2] AS hour"
    row = train(con, f"SELECT {codes}, i AS y, i % 3 AS z FROM range(40) t(i)", algorithm="linear", target="y")
    assert said(row, "near-unique", "'a', 'b', 'c', 'd'")


def test_a_folder_that_gives_a_column(con, save, tmp_path):
    (tmp_path / "year=2020").mkdir()
    assert read(con, save("a,b\n1,2\n,\n3,4\n", "year=2020/a.csv")) == [(1, 2, 2020), (3, 4, 2020)]


def test_one_slip_of_case_leaves_labels_free_of_case(con, save):
    def written(codes):
        return save("sex,y\n" + "".join(f"{code},{1.5 + (code.strip() in 'Mm')}\n" for code in codes))

    train(con, written(["m", *"MF" * 40]), algorithm="linear", target="y")
    scores = column(con, "SELECT prediction FROM predict('m', ?, strict := true)", written([" f", "m ", "F"]))
    assert scores == pytest.approx([1.5, 2.5, 1.5])


def test_a_file_is_checked_where_its_folder_is_barred(save):
    path = save(SAME["totals"])
    with sqlmine.connect() as con:
        con.execute(f"SET allowed_paths = [{literal(path)}]; SET enable_external_access = false")
        assert len(read(con, path)) == 30


def test_a_pipe_is_read_once(con, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe.csv")
    threading.Thread(target=pipe.write_text, args=[table()], daemon=True).start()
    assert fitted(con, str(pipe))[0] == 30


@pytest.mark.parametrize(
    ("spell", "choice"),
    [
        ("strftime(date, '%m/%d/%Y')", "If the month comes first"),
        ("strftime(date, '%Y-%m')", "'1949-01'"),
        ("strftime(date, '%b %Y')", "'Jan 1949'"),
        ("date - DATE '1899-12-30'", "spreadsheets"),
    ],
)
def test_the_dates_of_a_series(con, tmp_path, spell, choice):
    def forecast(con, source):
        train(con, source, algorithm="trend", time="date", value="value")
        return rows(con, "FROM forecast('m', 2)")

    clean, path = shared("series/AirPassengers.csv"), str(tmp_path / "air.csv")
    con.execute(f"COPY (SELECT {spell} AS date, value FROM '{clean}') TO '{path}'")
    assert forecast(con, advised(message_of(forecast, con, path), path, choice)) == forecast(con, clean)


def test_days_as_a_spreadsheet_numbers_them(con):
    source = "SELECT 42005 + i AS {}, i AS value FROM range(9) t(i)"
    with refused("'order_date'", "42005", "1899-12-30"):
        train(con, source.format("order_date"), algorithm="trend", time="order_date", value="value")
    train(con, source.format("updates"), algorithm="trend", time="updates", value="value")


def test_a_model_of_steps_takes_newer_steps_that_look_like_days(con):
    source = "SELECT i AS date, i AS value FROM range({}, {}) t(i)"
    train(con, source.format(29_980, 30_000), algorithm="trend", time="date", value="value")
    assert rows(con, "FROM evaluate('m', ?)", source.format(30_000, 30_005))


def test_empty_rows_and_totals_make_no_baskets(con, save):
    def mined(source):
        train(con, source, algorithm="apriori", basket="order_id", item="item", min_support=0.2)
        return rows(con, "FROM rules('m')")

    with open(clean := shared("textbook/menu_orders.csv")) as file:
        assert mined(save(file.read() + ",\nTotal,27\n")) == mined(clean)
