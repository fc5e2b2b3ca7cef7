"""What happens inside `duckdb` when it loads the extension, and when it closes the database again."""

import atexit
import ctypes
import os
import struct
from contextlib import closing
from pathlib import Path

import pyarrow as pa

from sqlmine.functions.macros import macro_definitions
from sqlmine.functions.session import Instance, Session
from sqlmine.functions.udfs import UDFS, Udf
from sqlmine.hosts.capi.api import Access, api, bind_api
from sqlmine.hosts.capi.build import AFTER_OPEN, CLUSTER, EXTENSION, write
from sqlmine.hosts.capi.cursor import Pool
from sqlmine.hosts.capi.functions import add_function, callback

_after_open = os.environ.pop(AFTER_OPEN, "")  # not for programs that the shell starts
_cluster = None
if _address := os.environ.get(CLUSTER):
    from sqlmine.hosts.cluster import DaskCluster

    _cluster = DaskCluster(_address)


def load(folder: str, info: int, access_address: int) -> None:
    access = Access.from_address(access_address)
    bind_api(access, info)
    host = _Host(Pool(access.get_database(info)[0]), ctypes.CDLL(str(Path(folder, EXTENSION))))
    atexit.register(host.close)
    host.add_functions()
    _write_macros(Path(folder))


def _write_macros(folder: Path) -> None:
    """Only the shell's own connection can make its temporary macros, so they wait for it in a file.

    IMPORT DATABASE runs that file as one statement, which `.echo` and `.timer` do not spell out.
    """
    script = f"""
        PREPARE sqlmine_connection AS SELECT sqlmine_anchor(0);
        SET VARIABLE sqlmine_session = sqlmine_session(current_database());
        {macro_definitions("getvariable('sqlmine_session')")}"""
    write(folder / "schema.sql", script.encode())
    write(folder / "load.sql", b"")


class _Host:
    """One open database.

    The C API never says that the shell has closed its connection, and ours would keep the database open past `.open`
    or exit. But a prepared statement dies with its connection, and does report the death of its functions' bind
    data. So the shell's connection prepares a call of sqlmine_anchor, and ours close when the last such call is gone.
    """

    def __init__(self, pool: Pool, loader: ctypes.CDLL) -> None:
        self._pool, self._loader, self._instance = pool, loader, Instance()
        self._sessions: list[Session] = []
        self._anchors: list[None] = []  # a counter that threads can share
        loader.sqlmine_guard_exit()

    def add_functions(self) -> None:
        dropped, copied = callback(self._drop_anchor, 1), callback(self._add_anchor, 1, ctypes.c_void_p)

        def bind_anchor(info: int) -> None:
            api.scalar_function_set_bind_data(info, self._add_anchor(1), dropped)
            api.scalar_function_set_bind_data_copy(info, copied)

        converter = self._pool.converter
        with closing(self._pool.cursor()) as cursor:
            for udf in (*UDFS, Udf("sqlmine_session", self._new_session, None, "BIGINT", pure=False)):
                add_function(cursor, converter, udf)
            anchor = Udf("sqlmine_anchor", int, ["BIGINT"], "BIGINT", pure=False)
            add_function(cursor, converter, anchor, callback(bind_anchor, 1))

    def close(self) -> None:
        self._sessions.clear()  # which stops their jobs
        self._instance = Instance()  # and frees the cached models
        self._pool.close()

    def _new_session(self, database: pa.Array) -> pa.Array:
        self._loader.sqlmine_restore_terminal()
        session = Session(self._instance, self._pool.cursor, lambda: None)  # the shell interrupts by itself at Ctrl-C
        session.cluster = _cluster
        session.catalog.create_tables(database[0].as_py())
        self._sessions.append(session)
        # Not pa.array, which would make the prompt wait for pandas to be imported.
        return pa.Array.from_buffers(pa.int64(), 1, [None, pa.py_buffer(struct.pack("q", session.token))])

    def _add_anchor(self, data: int) -> int:
        self._anchors.append(None)
        return data

    def _drop_anchor(self, _: int) -> None:
        self._anchors.pop()
        if self._sessions and not self._anchors:
            self.close()
            self._loader.sqlmine_guard_exit()  # again, for the libraries that were loaded since
            if _after_open:  # if the shell is exiting instead, it never reads this
                self._loader.sqlmine_push_input(os.fsencode(_after_open))
