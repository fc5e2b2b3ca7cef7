"""Keeps recently used models in memory."""

import threading
from collections import OrderedDict

from sqlmine.catalog.catalog import Catalog
from sqlmine.catalog.names import Version
from sqlmine.model.base import StoredModel
from sqlmine.model.members import load, stored_tables

_MOST_MODELS, _MOST_BYTES = 64, 512 << 20


class ModelCache:
    """A version never changes, so its id is all that a key needs."""

    def __init__(self) -> None:
        self._models: OrderedDict[tuple[str, str], tuple[StoredModel, int]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, catalog: Catalog, version: Version) -> StoredModel:
        key = version.database, version.id
        with self._lock:
            if key in self._models:
                self._models.move_to_end(key)
                return self._models[key][0]
        with catalog.snapshot(version) as snapshot:
            tables = snapshot.read(stored_tables(version.algorithm, version.form, version.members))
            model = load(tables, version.algorithm, version.form, version.members)
            snapshot.check_casts(model)
        with self._lock:
            self._models[key] = model, sum(table.nbytes for table in tables.values())
            while len(self._models) > 1 and (
                len(self._models) > _MOST_MODELS or sum(size for _, size in self._models.values()) > _MOST_BYTES
            ):
                self._models.popitem(last=False)
        return model

    def forget(self, version: Version) -> None:
        with self._lock:
            self._models.pop((version.database, version.id), None)
