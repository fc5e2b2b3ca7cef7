"""The engines that run a model without sqlmine, each giving the columns that the prediction join adds."""

import json
import os
import re
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

import numpy as np
import onnx
import psycopg
import pyarrow.parquet as pq
import pytest
from psycopg.types.string import TextLoader
from support import one, rows

from sqlmine.sql import literal, quoted

ADDED = ("prediction", "confidence", "probability", "score")
_POSTGRES_TYPES = {
    "DOUBLE": "float8",
    "FLOAT": "float4",
    "TINYINT": "smallint",
    "HUGEINT": "numeric",
    "UBIGINT": "numeric",
}


def plain_duckdb(database, script):
    """Run a script in the stock binary, with nothing loaded, and return the rows that it prints."""
    command = [files("duckdb_cli") / "duckdb", "-init", os.devnull, "-bail", "-json", database]
    done = subprocess.run(command, input=script.encode(), capture_output=True)
    assert done.returncode == 0, done.stderr.decode()[:2000]
    return json.loads(done.stdout or "[]")


def in_plain_duckdb(database, *queries):
    outputs = [f"{database}.{number}.parquet" for number in range(len(queries))]
    plain_duckdb(database, "".join(f"COPY ({q}) TO {literal(o)};\n" for q, o in zip(queries, outputs, strict=True)))
    return [added(pq.read_table(output)) for output in outputs]


def added(table):
    return {name: table[name].to_pylist() for name in table.column_names if name in ADDED}


def predicted(con, model, table):
    return added(con.sql(f"FROM predict({literal(model)}, {literal(table)})").to_arrow_table())


@contextmanager
def postgres_server():
    """A connection to a new server on loopback. Its locale knows no letters beyond ASCII."""
    if not (found := sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))):
        pytest.skip("PostgreSQL is not installed under /usr/lib/postgresql")
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:
        user = "postgres" if os.getuid() == 0 else None  # it refuses to run as root
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [found[-1].with_name(program), "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, capture_output=True)

        run("initdb", "--no-sync", "--auth=trust", "--username=tester", "--encoding=UTF8", "--locale=C")
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        options = f"-h 127.0.0.1 -p {port} -k '' -F -c jit=off -c timezone=Asia/Kolkata"
        run("pg_ctl", "start", "--wait", "--log", f"{folder}/log", "-o", options)
        try:
            with psycopg.connect(host="127.0.0.1", port=port, user="tester", dbname="postgres", autocommit=True) as pg:
                for unbounded in ("date", "timestamp"):  # Python has no infinite day
                    pg.adapters.register_loader(unbounded, TextLoader)
                yield pg
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


def copy_to_postgres(con, pg, table):
    def postgres_type(kind):
        item, bracket, _ = kind.partition("[")
        return "text" if kind.startswith("ENUM") else _POSTGRES_TYPES.get(item, item) + "[]" * bool(bracket)

    types = {name: postgres_type(kind) for name, kind, *_ in rows(con, f"DESCRIBE {table}")}
    columns = ", ".join(f"{quoted(name)} {kind}" for name, kind in types.items())
    pg.execute(f"DROP TABLE IF EXISTS {table}; CREATE TABLE {table} ({columns}, line bigint)")
    texts = (f"translate({quoted(n)}::VARCHAR, '{'[]' * ('[' in kind)}', '{{}}')" for n, kind in types.items())
    with pg.cursor().copy(f"COPY {table} FROM STDIN") as copy:
        for row in rows(con, f"SELECT {', '.join(texts)}, row_number() OVER () FROM {table}"):
            copy.write_row(row)


def in_postgres(con, pg, model, table):
    copy_to_postgres(con, pg, table)
    query = one(con, "FROM model_sql(?, ?, dialect := 'postgres')", model, table)
    cursor = pg.execute(f"{query} ORDER BY line")
    names, values = [column.name for column in cursor.description], cursor.fetchall()
    return {name: [row[i] for row in values] for i, name in enumerate(names) if name in ADDED}


def onnx_session(content):
    onnx.checker.check_model(content, full_check=True)
    onnxruntime = pytest.importorskip("onnxruntime")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(content, options)


def in_onnx(con, session, table):
    """The inputs are made as docs/publishing.md says."""
    types, feed = {name: kind for name, kind, *_ in rows(con, f"DESCRIBE {table}")}, {}
    for each in session.get_inputs():
        name = each.name if each.name in types else each.name.removeprefix("source_")
        is_text, value = each.type == "tensor(string)", quoted(name)
        if is_text:
            value = f"coalesce({value}::VARCHAR, '')"
        elif re.match("DATE|TIME|INTERVAL", types[name]):
            value = f"epoch_us({value}) / 1e6"
        elif len(each.shape) == 2:
            value = f"list_resize(coalesce({value}::DOUBLE[], []), {each.shape[1]})"
        values = [value for (value,) in rows(con, f"SELECT {value} FROM {table}")]
        feed[each.name] = np.array(values, object if is_text else np.float64)
    names = [each.name for each in session.get_outputs() if each.name in ADDED]
    return {name: values.tolist() for name, values in zip(names, session.run(names, feed), strict=True)}


def assert_same(found, expected, tolerance, engine):
    """Classes must be equal, and numbers within the tolerance."""
    assert found.keys() == expected.keys(), engine
    for name, values in expected.items():
        assert len(found[name]) == len(values), engine
        if any(isinstance(value, float) for value in values):
            numbers = np.array(values, float)
            scale = np.nanmedian(np.abs(numbers)) if name == "prediction" else 1
            message = f"{name} in {engine}"
            np.testing.assert_allclose(
                np.array(found[name], float), numbers, tolerance, tolerance * scale, True, message
            )
        else:
            differ = [row for row, value in enumerate(values) if found[name][row] != value]
            assert not differ, f"{name} in {engine}: rows {differ[:10]}"
