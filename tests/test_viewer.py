"""What a report holds. test_viewer_browser.py opens it."""

import numpy as np
import pytest
from support import PEOPLE, column, one, rows, run_python, train
from viewer_support import cards_of, tabs_of

import sqlmine
from sqlmine.cli import main
from sqlmine.viewer import page

BUYS = {"target": "buys", "features": ["age", "income", "region"]}


def boxes(box):
    return [box, *(below for child in box["children"] for below in boxes(child))]


def traces(card):
    return card["blocks"][-1]["data"]


def test_a_classifier_shows_what_its_functions_return(people):
    train(people, "people", algorithm="tree", max_depth=2, **BUYS)
    report = sqlmine.report(people, "m")
    cards, [tab] = cards_of(report), tabs_of(report)
    tiles = {tile["name"]: tile["value"] for tile in tab["panels"][0]["tiles"]}
    metrics = dict(rows(people, "SELECT metric, value FROM evaluate('m')"))
    assert (tiles["Accuracy"], tiles["AUC"]) == (metrics["accuracy"], metrics["auc"])

    sizes = sorted(box["size"] for box in boxes(cards["Decision tree"]["blocks"][-1]["root"]))
    assert sizes == sorted(column(people, "SELECT support || ' rows' FROM model_content('m')"))
    shares = column(people, "SELECT importance FROM feature_importance('m')")
    assert traces(cards["Feature importance"])[0]["x"] == pytest.approx(shares, abs=1e-5)
    pulls = column(people, "SELECT if(favors, score, -score) FROM discrimination('m') WHERE score > 0")
    assert traces(cards["Variable contributions"])[0]["x"] == pytest.approx(pulls, abs=1e-3)
    roc = traces(cards["ROC"])[0]
    assert np.trapezoid(roc["y"], roc["x"]) == pytest.approx(metrics["auc"], abs=1e-5)
    cells = [cell for row in cards["Confusion matrix"]["blocks"][0]["rows"] for cell in row[1:3]]
    assert cells == column(people, "SELECT count FROM confusion_matrix('m') ORDER BY actual, predicted")


def test_a_network_without_hidden_units_shows_the_signs_of_its_slopes(con):
    source = "SELECT i % 32 AS up, i // 32 AS down, 3.0 * up - 3 * down AS y FROM range(1024) AS r(i)"
    train(con, source, target="y", hidden=[])
    *links, inputs, _ = traces(cards_of(sqlmine.report(con, "m"))["Network"])
    names = dict(zip(inputs["y"], inputs["hovertext"], strict=True))
    drawn = {names[y]: link["line"]["color"] for link in links for y in link["y"][::3]}
    key = dict(cards_of(sqlmine.report(con, "m"))["Network"]["blocks"][0]["items"])
    assert drawn == {"up": key["Positive weight"], "down": key["Negative weight"]}


def test_a_forecast_shows_its_bands(con):
    source = "SELECT DATE '2020-01-01' + i::INT AS day, i + hash(i) % 9 AS units FROM range(80) AS r(i)"
    train(con, source, algorithm="trend", time="day", value="units")
    observed, _, upper, lower, _, _, forecast = traces(cards_of(sqlmine.report(con, "m"))["Forecast"])
    assert observed["y"] == column(con, f"SELECT units FROM ({source})")
    days, *numbers = zip(
        *rows(con, "SELECT day::VARCHAR, forecast, lower, upper FROM forecast('m', ?)", len(forecast["x"])), strict=True
    )
    assert forecast["x"] == list(days)
    assert np.allclose([forecast["y"], lower["y"], upper["y"]], numbers, atol=1e-4)


def test_rivals_share_a_tab_that_says_when_their_rows_differ(people):
    train(people, "people", "a", "tree", **BUYS)
    train(people, "people", "b", "naive_bayes", **BUYS)
    train(people, "people", "b", "naive_bayes", seed=1, **BUYS)
    train(people, "people", "c", "tree", target="spend", features=["age"])
    report = sqlmine.report(people, ["a", "b@1", "c"])
    assert [tab["title"] for tab in tabs_of(report)] == ["Comparison", "a", "b@1", "c"]
    assert [trace["name"] for trace in traces(cards_of(report)["Lift"])] == ["a", "b@1", "Ideal", "Chance"]
    assert "different rows" not in report and "different rows" in sqlmine.report(people, "a", "b")
    people.execute("CREATE TEMP TABLE later AS FROM people LIMIT 50")
    metrics = cards_of(sqlmine.report(people, "a", "b", source="later"))["Metrics"]
    assert [row[2] for row in metrics["blocks"][0]["rows"]] == ["50 source rows"] * 2


def test_rivals_are_not_ranked_by_the_recall_of_different_classes(people):
    for name, positive in (("a", True), ("b", False)):
        train(people, "people", name, "tree", positive=positive, **BUYS)
    card = cards_of(sqlmine.report(people, "a", "b"))["Metrics"]
    tints = dict(zip((name for name, _ in card["blocks"][0]["columns"]), card["blocks"][0]["heat"][0], strict=True))
    assert "positive classes differ" in card["note"] and tints["Accuracy"] > tints["Recall"] == 0


def test_each_group_has_its_own_views(people):
    people.execute("UPDATE people SET region = NULL WHERE region = 'East'")
    train(people, "people", algorithm="tree", target="spend", features=["age"], per="region")
    [tab] = tabs_of(report := sqlmine.report(people, "m"))
    trees = (cards_of(report, panel=i)["Decision tree"]["blocks"][-1] for i in range(3))
    drawn = {panel["label"]: tree["root"]["size"] for panel, tree in zip(tab["panels"], trees, strict=True)}
    roots = "SELECT coalesce(region, 'NULL'), support || ' rows' FROM model_content('m') WHERE node = 0"
    assert drawn == dict(rows(people, roots))


@pytest.mark.parametrize(
    ("algorithm", "options", "source", "view"),
    [
        ("tree", {"target": "buys", "features": ["age"], "min_leaf": 400}, None, "Decision tree"),
        ("tree", {"target": "buys", "features": ["age"]}, "FROM people WHERE buys", "Confusion matrix"),
        ("tree", {"target": "buys", "features": ["age"], "per": "band"}, "FROM people WHERE band = 'low'", "Lift"),
        ("naive_bayes", {"target": "age", "features": ["band"]}, None, "Attribute profiles"),
        ("kmeans", {"k": 1, "features": ["age"]}, None, "Cluster map"),
        ("kmeans", {"k": 2, "features": ["band"]}, None, "Cluster map"),
        ("kmeans", {"k": 2, "features": ["age"]}, "SELECT NULL::INTEGER AS age", "Densities"),
    ],
)
def test_awkward_models_and_sources_still_get_their_views(people, algorithm, options, source, view):
    train(people, "people", algorithm=algorithm, **options)
    cards = cards_of(sqlmine.report(people, "m", source=source))
    assert cards[view]["blocks"] and "A view is left out" not in cards


def test_a_model_whose_rows_are_gone_says_what_is_left_out(people, tmp_path):
    train(people, "people", "tree", "tree", **BUYS)
    train(people, "people", "segments", "kmeans", k=3, features=["age", "income"])
    people.execute(f"COPY (FROM export_model('tree')) TO '{tmp_path}/m.parquet'; DROP TABLE people")
    people.execute("CALL import_model('copy', ?)", [f"{tmp_path}/m.parquet"]).fetchall()
    report = sqlmine.report(people, "copy", "segments")
    assert "Give a source" in cards_of(report)["Accuracy"]["note"] and "Decision tree" in cards_of(report)
    assert "Only the centres" in cards_of(report, 1)["Cluster map"]["note"]
    assert "ROC" in cards_of(sqlmine.report(people, "copy", source=PEOPLE))


def test_no_row_and_no_source_is_on_the_page(people):
    source = "SELECT 'mail' || id || '@example.org' AS mail, age, income FROM people /* hidden words */"
    train(people, source, algorithm="kmeans", k=3)
    report = sqlmine.report(people, "m")
    assert "From 600 rows" in report and "example.org" not in report and "hidden words" not in report


def test_the_callers_transaction_survives(people):
    train(people, "people", algorithm="kmeans", k=3, features=["age", "income"])
    people.execute("ALTER TABLE people RENAME TO moved; BEGIN; DELETE FROM moved WHERE id > 5")
    assert "Only the centres" in sqlmine.report(people, "m")
    assert one(people.execute("COMMIT"), "SELECT count(*) FROM moved") == 5


def test_a_forest_of_500_trees_fits(con):
    source = "SELECT hash(i, 1) % 999 AS a, hash(i, 2) % 999 AS b, hash(i, 3) % 2 = 0 AS y FROM range(2000) AS r(i)"
    train(con, source, algorithm="forest", target="y", trees=500, min_leaf=1)
    report = sqlmine.report(con, "m")
    assert len(report.encode()) < 5e6 and "first 5 of 500 trees" in cards_of(report)["Trees"]["note"]


def test_100000_rules_fit(con):
    source = "SELECT b, 'product number ' || i AS item FROM range(40) AS b(b), range(14) AS i(i) WHERE i <> b"
    row = train(con, source, algorithm="apriori", basket="b", item="item")
    report = sqlmine.report(con, "m")
    assert row["metrics"]["rules"] > 100_000 and len(report.encode()) < 5e6
    assert f"2,000 of {row['metrics']['rules']:,.0f} rules" in cards_of(report)["Rules"]["note"]


def test_a_page_that_would_be_too_large_leaves_out_its_largest_views(people, monkeypatch):
    train(people, "people", algorithm="forest", trees=5, **BUYS)
    monkeypatch.setattr(page, "MOST_BYTES", len(sqlmine.report(people, "m").encode()) - 1000)
    report = sqlmine.report(people, "m")
    assert len(report.encode()) <= page.MOST_BYTES
    assert [title for title, card in cards_of(report).items() if "left out, to keep" in card["note"]] == ["Trees"]


@pytest.mark.parametrize(
    ("models", "source", "words"),
    [
        ("nope", None, "no model"),
        ([], None, "1 to 20 models"),
        (["m"] * 21, None, "21 were given"),
        ("m", "nope", "'nope' cannot be read"),
        ("m", "", "source cannot be"),
        ("m", "SELECT age, buys FROM people", "'income'"),
    ],
)
def test_mistakes_are_named(people, models, source, words):
    train(people, "people", algorithm="tree", **BUYS)
    with pytest.raises(sqlmine.SqlmineError, match=words):
        sqlmine.report(people, models, source=source)


def test_the_command_writes_the_page_and_leaves_the_database_alone(tmp_path, capsys):
    database, output = tmp_path / "shop.duckdb", tmp_path / "页.html"
    with sqlmine.connect(database) as con:
        train(con, PEOPLE, "模型", "tree", **BUYS)
    before = database.read_bytes()
    assert main(["report", str(database), "模型", "-o", str(output)]) == 0
    assert tabs_of(output.read_text("utf-8"))[0]["title"] == "模型"
    assert main(["report", str(database), "模型", "-o", str(database)]) == 1
    assert main(["report", str(database), "nope", "-o", str(tmp_path / "nope.html")]) == 1
    assert main(["report", str(tmp_path / "nope.duckdb"), "模型", "-o", str(tmp_path / "nope.html")]) == 1
    assert "would replace the database" in capsys.readouterr().err
    assert database.read_bytes() == before and set(tmp_path.iterdir()) == {database, output}


def test_importing_sqlmine_loads_no_chart_library():
    assert run_python("import sys, sqlmine; print('plotly' in sys.modules)") == "False\n"


def test_the_default_order_changes_no_view(people):
    train(people, "people", target="buys", per="band", hidden=[4, 3], epochs=2)
    usual = tabs_of(sqlmine.report(people, "m"))
    assert tabs_of(sqlmine.report(people.execute("SET GLOBAL default_order = 'desc'"), "m")) == usual
