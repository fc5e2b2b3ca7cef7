"""Reports in headless Chromium. `opened` fails on any console message, request or dialog."""

import pyarrow as pa
import pytest
from support import PEOPLE, column, train
from test_contract import TASKS, cases, stores_its_own_way
from viewer_support import CHROMIUM, chromium, opened, settled, tabs_of

import sqlmine
from sqlmine.viewer.tabs import MOST_MODELS

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not on PATH")

MARKUP = '</script><img src=x onerror=alert(1)><a href="x">&lt;列'
# The views that some model of each task must have.
VIEWS = {
    "classification": {"Decision tree", "Network", "Learning curve", "Variable contributions", "Lift", "ROC"}
    | {"Confusion matrix", "Confusion matrices", "Dependency network", "Attribute profiles", "Filters", "Coefficients"},
    "regression": {"Predicted against actual", "Errors", "Feature importance", "Fitted curve"},
    "clustering": {"Cluster map", "Cluster profiles", "Densities", "U-matrix"},
    "outliers": {"Outlier scores"},
    "reduction": {"Components", "Loadings", "Map"},
    "association": {"Rules", "Item graph"},
    "forecasting": {"Forecast", "Residual checks", "All groups"},
}
ALSO = ("boost-regression", "nn-regression")  # their forms look otherwise with a number as the target


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


def train_on_markup(con, case, name):
    """The first column is named `<script>`, and every other name and text holds markup."""
    table = con.sql(case.recipe[0]).to_arrow_table()
    names = {name: name + MARKUP for name in table.column_names} | {table.column_names[0]: "<script>"}
    columns = [pa.array([text + MARKUP for text in c.to_pylist()]) if c.type == pa.string() else c for c in table]
    con.from_arrow(pa.table(columns, list(names.values()))).create(f"source_{name}")
    options = {option: names.get(value, value) for option, value in case.columns.items()}
    return case.train(con, f"source_{name}", f"<b>{name}", **options)["model"]


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.one_in(2)
def test_every_form_is_drawn_and_markup_stays_text(browser, people, tmp_path, task):
    chosen = [case for case in cases() if case.task == task and (stores_its_own_way(case) or str(case) in ALSO)]
    models = [train_on_markup(people, case, str(case).replace("-", "_")) for case in chosen]
    titles, text = set(), ""
    for first in range(0, len(models), MOST_MODELS):
        (report := sqlmine.report(people, models[first : first + MOST_MODELS])).save(tmp_path / "report.html")
        with opened(browser, tmp_path / "report.html") as page:
            for tab, described in zip(settled(page).get_by_role("tab").all(), tabs_of(report), strict=True):
                tab.click()
                assert settled(page).inner_text("h1") == described["title"]
                assert page.locator("main :is(script, img, text a, h1 b)").count() == 0
                assert page.locator(".js-plotly-plot").count() > 0 or not described["model"]
                titles |= set(page.locator("h2").all_inner_texts())
                text += page.text_content("main")
    assert titles >= VIEWS[task] and "A view is left out" not in titles
    assert "<script>" in text and "</script><" in text


def test_a_tree_folds_and_a_menu_changes_the_group(browser, people, tmp_path):
    train(people, "people", algorithm="tree", target="spend", features=["age"], per="region")
    sqlmine.report(people, "m").save(tmp_path / "report.html")
    with opened(browser, tmp_path / "report.html") as page:
        settled(page).select_option("select", "South")
        settled(page).get_by_text("Unfold all").click()
        sizes = column(people, "SELECT support || ' rows' FROM model_content('m') WHERE region = 'South'")
        assert sorted(page.locator(".node small span:first-child").all_inner_texts()) == sorted(sizes)
        for shown in (1, len(sizes)):
            page.locator(".node button").first.click()
            assert page.locator(".node").count() == shown


def test_rules_can_be_sorted_and_filtered(browser, people, tmp_path):
    train(people, TASKS["association"][0], algorithm="apriori", basket="id", item="thing")
    sqlmine.report(people, "m").save(tmp_path / "report.html")
    with opened(browser, tmp_path / "report.html") as page:
        counts = settled(page).locator("td:nth-child(3)")
        for direction in ("DESC", "ASC"):
            page.get_by_role("columnheader", name="Baskets").click()
            expected = f"SELECT count::VARCHAR FROM rules('m') ORDER BY count {direction}"
            assert counts.all_inner_texts() == column(people, expected)
        page.get_by_label("Filter").fill("NORTH")
        wanted = "SELECT 1 FROM rules('m') WHERE 'North' IN list_append(antecedent, consequent)"
        assert 0 < counts.count() == len(column(people, wanted))


def test_a_notebook_shows_the_page_in_a_frame(browser, con, tmp_path):
    train(con, PEOPLE, algorithm="tree", target="buys", features=["age", "region"])
    (tmp_path / "cell.html").write_text("<meta charset=utf-8>" + sqlmine.report(con, "m")._repr_html_(), "utf-8")
    with opened(browser, tmp_path / "cell.html", viewport={"width": 420, "height": 900}) as page:
        frame = settled(page.query_selector("iframe").content_frame())
        assert frame.locator(".js-plotly-plot").count() == 4
        assert frame.evaluate("document.documentElement.scrollWidth <= innerWidth")
