"""Builds the extension for this Python environment, once, in the user's cache folder."""

import hashlib
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from sqlmine.errors import SqlmineError
from sqlmine.sql import literal

API_VERSION = "v1.5.6"
EXTENSION = "sqlmine.duckdb_extension"
AFTER_OPEN = "SQLMINE_AFTER_OPEN"  # an environment variable: the lines for the shell to run after each `.open`
CLUSTER = "SQLMINE_CLUSTER"  # another: the address of a Dask scheduler
WITHOUT_SHELL = "`sqlmine run DB FILE.sql` runs the same SQL without it."

_SOURCE = Path(__file__).with_name("loader.c")
_START = """
import functools, sys
if {root!a} not in sys.path:
    sys.path.insert(0, {root!a})
from sqlmine.hosts.capi import extension
load = functools.partial(extension.load, {folder!a})
"""


def loading_lines() -> list[str]:
    """The statements that load sqlmine into a `duckdb -unsigned`."""
    if os.name == "nt":
        raise SqlmineError(f"the shell's loader cannot be built on Windows. Use WSL. {WITHOUT_SHELL}")
    root = str(Path(__file__).resolve().parents[3])
    environment = (sys.executable, sys.version, sysconfig.get_platform(), root, _START, _SOURCE.read_bytes())
    cache = _private(Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "sqlmine")
    folder = _private(cache / hashlib.sha256(repr(environment).encode()).hexdigest()[:16])
    if not (folder / EXTENSION).exists():
        write(folder / EXTENSION, _compiled(_START.format(root=root, folder=str(folder))) + _footer())
    return [f"LOAD {literal(str(folder / EXTENSION))};", f"IMPORT DATABASE {literal(str(folder))};"]


def write(path: Path, content: bytes) -> None:
    """Whole or not at all, since another shell may be reading it."""
    if not path.exists() or path.read_bytes() != content:
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
            file.write(content)
        os.replace(file.name, path)


def _private(folder: Path) -> Path:
    """What lies there is run without a signature, so nobody else may be able to put it there."""
    advice = "Set XDG_CACHE_HOME to a folder of your own"
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise SqlmineError(f"the shell's loader cannot be kept in {folder} ({error.strerror}). {advice}.") from error
    if any(status.st_uid != os.geteuid() for status in (folder.lstat(), folder.stat())) or folder.stat().st_mode & 0o22:
        raise SqlmineError(
            f"other users can change {folder}, where the shell's loader is kept. {advice}, or remove it."
        )
    return folder


def _compiled(start: str) -> bytes:
    try:
        os.fsencode(sys.executable).decode()
    except UnicodeDecodeError:  # Python would pass over such a program_name, and start another environment
        raise SqlmineError(
            f"the shell needs a Python whose path is UTF-8, and {sys.executable!a} is not. {WITHOUT_SHELL}"
        ) from None
    constants = {"LIBPYTHON": str(_libpython()), "EXECUTABLE": sys.executable, "START": start}
    definitions = [f"-D{name}={_c_string(text)}" for name, text in constants.items()]
    with tempfile.TemporaryDirectory() as scratch:
        library = Path(scratch, "loader.so")
        command = [*_compiler(), "-shared", "-fPIC", *definitions, str(_SOURCE), "-o", str(library), "-ldl"]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
        if done.returncode or not library.exists():
            raise SqlmineError(
                f"the C compiler {command[0]} could not build the shell's loader. Install gcc or clang with the C "
                f"library's headers (Debian: apt install gcc libc6-dev). {WITHOUT_SHELL}\n{done.stderr}".strip()
            )
        return library.read_bytes()


def _c_string(text: str) -> str:
    return '"' + "".join(f"\\{byte:03o}" for byte in os.fsencode(text)) + '"'


def _compiler() -> list[str]:
    for command in [chosen] if (chosen := shlex.split(os.environ.get("CC", ""))) else [["cc"], ["gcc"], ["clang"]]:
        if shutil.which(command[0]):
            return command
    raise SqlmineError(
        "the shell needs a C compiler, once, to build its loader. Install gcc or clang (Debian: apt install gcc "
        f"libc6-dev; macOS: xcode-select --install), or name one in CC. {WITHOUT_SHELL}"
    )


def _libpython() -> Path:
    """A Python that is itself linked statically, as Debian's and conda's are, may still have one beside it."""
    setting = sysconfig.get_config_var
    name = f"libpython{setting('LDVERSION')}"
    for folder in filter(None, (Path(sys.base_prefix, "lib"), setting("LIBDIR"), setting("LIBPL"))):
        for ending in (".so.1.0", ".so", ".dylib"):
            if (library := Path(folder, name + ending)).exists():
                return library
    raise SqlmineError(
        f"the shell needs a shared libpython, and {sys.executable} has none. Install it (Debian: apt install {name}; "
        f"conda: conda install libpython), or use a Python built with --enable-shared. {WITHOUT_SHELL}"
    )


def _footer() -> bytes:
    """What DuckDB reads from the end of an extension: eight fields, last first, and room for a signature."""
    import duckdb  # not at the top: this module is also imported inside the shell, which has a DuckDB of its own

    with duckdb.connect() as connection:
        [(platform,)] = connection.execute("PRAGMA platform").fetchall()
    fields = ["4", platform, API_VERSION, "", "C_STRUCT", "", "", ""]
    return b"".join(field.encode().ljust(32, b"\0") for field in reversed(fields)) + bytes(256)
