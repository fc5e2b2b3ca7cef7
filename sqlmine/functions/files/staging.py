"""Output that appears whole or not at all."""

import os
import secrets
import shutil
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlmine.catalog.cursor import Cursor, QueryError
from sqlmine.errors import SqlmineError, shown
from sqlmine.functions.shards import absolute, is_url
from sqlmine.sql import literal


class Staging:
    """DuckDB writes the parts into a hidden folder beside the destination, under names that are not Parquet's."""

    def __init__(self, destination: object) -> None:
        if not isinstance(destination, str) or not destination.strip() or "\0" in destination or is_url(destination):
            raise SqlmineError(
                f"destination cannot be {shown(destination)}. Give the path of a new folder or a new .parquet file, on "
                "a local or shared disk."
            )
        self.destination = Path(os.path.normpath(absolute(destination)))
        self.is_file = self.destination.suffix.lower() == ".parquet"
        self._target = Path(os.path.realpath(absolute(destination)))  # a link may lead to another disk
        self._folder = self._target.parent / f".{self._target.name}.incomplete-{secrets.token_hex(4)}"
        self.discard = weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)

    def open(self, cursor: Cursor) -> None:
        """Nothing is touched unless DuckDB's access settings allow both places."""
        try:
            for place in (self._target, self._folder):
                cursor.run(f"FROM glob({literal(str(place))})")
        except QueryError as error:
            raise SqlmineError(f"nothing can be written to {shown(self.destination)}. {error}") from None
        with self._errors():
            if self._target.exists() and (self.is_file or any(self._target.iterdir())):
                raise FileExistsError
            self._folder.mkdir()

    def part(self, number: int) -> str:
        return str(self._folder / f"{number}.part")

    def publish(self, parts: list[str]) -> None:
        with self._errors():
            if self.is_file:
                self._target.touch(exist_ok=False)  # since a rename would replace another's file
                Path(*parts).replace(self._target)
            else:
                (ready := self._folder / "ready").mkdir()
                for number, part in enumerate(parts):
                    Path(part).rename(ready / f"part-{number:06}.parquet")
                ready.rename(self._target)  # fails unless that is absent or empty
        self.discard()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.discard()
            taken = self._target.is_file() or isinstance(error, FileExistsError)
            fault = "it exists already, and nothing is overwritten" if taken else error.strerror
            raise SqlmineError(f"{shown(self.destination)} cannot be written: {fault}. Choose another.") from None
