"""The nodes of a model that has no picture of its own."""

from collections.abc import Iterator

from sqlmine.forms.base import Form
from sqlmine.viewer.cards import Card, card, cut, shortened, table
from sqlmine.viewer.reading import Subject

_MOST_NODES = 300
_COLUMNS = {"node_type": "text", "caption": "text", "support": "count", "score": "number"}
_KEYS = {"gmdh": "z(x) is x standardized. A score is the validation error, as a share of that of the mean."}


def nodes(subject: Subject) -> Iterator[Card]:
    if type(subject.model.form).content is Form.content:
        return
    own = "node > 0 AND node_type <> 'feature'"  # those repeat the importance
    found = subject.rows("model_content", columns=", ".join(_COLUMNS), where=own, limit=_MOST_NODES)
    if found:
        names = [name for name in _COLUMNS if any(value is not None for value in found.column(name))]
        columns = [(name.removeprefix("node_").capitalize(), _COLUMNS[name]) for name in names]
        rows = [[shortened(row[n], 400) if n == "caption" else row[n] for n in names] for row in found]
        note = _KEYS.get(subject.reader.version.form, "What model_content lists.") + cut(
            len(found), found.total, "nodes"
        )
        yield card("Inside the model", table(columns, rows), note=note, wide=True)
