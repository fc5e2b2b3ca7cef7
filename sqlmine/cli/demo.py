"""`sqlmine demo`."""

from pathlib import Path

from sqlmine.cli.script import run_script
from sqlmine.hosts.python import connect

_PACKAGE = Path(__file__).parents[1]
_ROOT = _PACKAGE if (_PACKAGE / "sql").is_dir() else _PACKAGE.parent  # a wheel carries the checkout's two folders
BUILD = _ROOT / "demo_db" / "build.sql"
WALKTHROUGHS = sorted((_ROOT / "sql").glob("*.sql"))


def run_demo(database: Path) -> None:
    existed = database.exists()
    with connect(":memory:" if existed else database) as connection:
        connection.execute(BUILD.read_text("utf-8"))
        for walkthrough in WALKTHROUGHS:
            print(f"\n===== {walkthrough.name} =====\n")
            run_script(connection, walkthrough.read_text("utf-8"), echo=True)
    kept = (
        "exists already, so this tour ran in memory and left it alone" if existed else "holds the shop and its models"
    )
    print(f'{database} {kept}. Try:\n  sqlmine run {database} -c "FROM mining.models"')
