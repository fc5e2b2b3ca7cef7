"""Makes docs/viewer.png from a report on the demo shop. Needs Chromium and the `test` extra."""

import runpy
import tempfile
from pathlib import Path

import sqlmine
from sqlmine.cli.demo import BUILD

DOCS = Path(__file__).parent
MODELS = """
CALL train_tree('buyer_tree', 'customers', target := 'bought_bike', exclude := ['yearly_spend']);
CALL train_nn('buyer_net', 'customers', target := 'bought_bike', exclude := ['yearly_spend']);
CALL train_kmeans('segments', 'customers', k := 3, features := ['age', 'income', 'children', 'cars', 'commute_km']);
"""


def draw(path: Path) -> None:
    support = runpy.run_path(str(DOCS.parent / "tests" / "viewer_support.py"))
    with sqlmine.connect() as con:
        con.execute(BUILD.read_text("utf-8") + MODELS)
        sqlmine.report(con, "buyer_tree", "buyer_net", "segments").save(path)
    window = {"width": 1240, "height": 965}
    with support["chromium"]() as browser, support["opened"](browser, path, viewport=window) as page:
        support["settled"](page).get_by_role("tab", name="buyer_tree").click()
        support["settled"](page).screenshot(path=DOCS / "viewer.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        draw(Path(folder) / "report.html")
