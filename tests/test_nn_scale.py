"""Networks on more examples than memory holds."""

import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import column, one, train

from sqlmine.data.executor import Executor
from sqlmine.data.spill import Spill
from sqlmine.forms.network.channels import spans_of
from sqlmine.forms.network.front import Samples
from sqlmine.learners.nn import chunks, fit

SIGNALS = """
    SELECT [hash(i, j) % 1000 / 1000 FOR j IN range(12)] AS xs, xs[:1 + i % 12] AS some_xs,
           ['a', 'b', 'c'][1 + i % 3] AS kind, xs[1] + i % 3 AS y
    FROM range(300000) t(i)"""


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(chunks, "LEAST_RUN", 1 << 18)


@given(st.lists(st.integers(1, 300), min_size=1, max_size=12), st.integers(1, 200), st.integers(1, 2000))
def test_chunks_hold_every_row_once_with_its_own_values(sizes, batch_size, run):
    executor = Executor(2, SimpleNamespace(check=lambda: None, report=None))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(chunks, "LEAST_RUN", run)
        pile = chunks.Pile(2, 0, np.random.default_rng(0), executor)
    for numbers in np.split(np.arange(sum(sizes), dtype=np.float32), np.cumsum(sizes)[:-1]):
        counts = numbers.astype(int) % 4
        samples = Samples(np.column_stack([numbers] * 3), np.repeat(numbers, 2 * counts), spans_of(counts, 2))
        pile.add(samples, np.arange(len(numbers)))
    made, found = pile.chunks(batch_size), []
    for chunk in made:
        examples, values, spans = chunk.open()
        for number, (first, count) in zip(examples[: chunk.rows, 0], spans, strict=True):
            assert values[first : first + 2 * count].tolist() == [number] * 2 * int(number % 4)
            found.append(number)
    assert sorted(found) == list(range(sum(sizes)))
    assert all(chunk.rows % batch_size == 0 for chunk in made[:-1])


def test_a_table_sorted_by_its_many_classes_is_learned_from_many_chunks(con, small_chunks):
    source = "SELECT i / 1e6 AS x, i // 50000 AS y FROM range(1000000) t(i)"
    row = train(con, source, target="y", features=["x"], epochs=1, early_stopping=False, batch_size=128)
    assert row["metrics"]["accuracy"] > 0.97


@pytest.mark.parametrize(
    ("algorithm", "options"),
    [
        ("nn", {"target": "y", "exclude": ["some_xs"]}),
        ("nn", {"target": "y", "exclude": ["some_xs"], "optimizer": "lm", "hidden": [2]}),
        ("cnn", {"target": "kind", "exclude": ["some_xs"], "filters": [4], "hidden": []}),
        ("rnn", {"target": "y", "exclude": ["xs"], "hidden": [4]}),
        ("autoencoder", {"exclude": ["some_xs"]}),
    ],
    ids=["nn", "lm", "cnn", "rnn", "autoencoder"],
)
@pytest.mark.one_in(2)
def test_spilling_changes_no_bit(con, tmp_path, monkeypatch, small_chunks, algorithm, options):
    con.execute(f"COPY ({SIGNALS}) TO '{tmp_path}/t.parquet'; SET temp_directory = '{tmp_path}/spill'")
    keep_array, spilled, weights = Spill.keep_array, [], []

    def watched(*arguments):
        spilled.append((kept := keep_array(*arguments)).spilled)
        return kept

    monkeypatch.setattr(Spill, "keep_array", watched)
    for limit, threads, spills in [("4GB", 2, False), ("32MB", 1, True)]:
        con.execute(f"SET memory_limit = '{limit}'; SET threads = {threads}")
        train(con, f"{tmp_path}/t.parquet", algorithm=algorithm, epochs=1, **options)
        assert any(spilled) == spills
        con.execute("RESET memory_limit")
        weights.append(column(con, "SELECT weights FROM mining.network_weights ORDER BY layer, input"))
        con.execute("CALL drop_model('m')").fetchall()
    assert weights[0] == weights[1]


def test_the_memory_of_a_fit_does_not_grow_with_the_rows(con, tmp_path, monkeypatch, small_chunks):
    fit_network, peaks = fit.fit_network, []

    def traced(*arguments):
        tracemalloc.start()
        result = fit_network(*arguments)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        return result

    con.execute(f"SET memory_limit = '32MB'; SET threads = 1; SET temp_directory = '{tmp_path}'")
    source = "SELECT hash(i) % 1000 / 1000 AS x, 2 * x AS y FROM range({}) t(i)"
    train(con, source.format(1000), target="y", epochs=1)  # kernels load before anything is traced
    monkeypatch.setattr(fit, "fit_network", traced)
    for count in (2_000_000, 6_000_000):
        train(con, source.format(count), target="y", hidden=[4], epochs=1)
    assert peaks[1] - peaks[0] < 4_000_000  # a byte for each added row
    assert one(con, "SELECT predict('m', {x: 0.25})") == pytest.approx(0.5, abs=0.01)
