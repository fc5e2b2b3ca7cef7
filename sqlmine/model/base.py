"""What the catalog and the browsing functions need of any model."""

from abc import ABC, abstractmethod
from typing import ClassVar

import pyarrow as pa

from sqlmine.forms.stored import Tables


class StoredModel(ABC):
    advice: ClassVar[str] = "Use predict or evaluate."  # for whoever calls another family's function on it

    @property
    @abstractmethod
    def form_name(self) -> str: ...

    @property
    @abstractmethod
    def task(self) -> str: ...

    @property
    @abstractmethod
    def typed_values(self) -> list[tuple[str, pa.Array]]:
        """The stored texts that functions write into SQL as types, each with texts that they cast to it."""

    @property
    def each_member(self) -> list[StoredModel]:
        """With `per`, each group's model; otherwise just this one."""
        return [self]

    @abstractmethod
    def content(self) -> pa.Table:
        """The rows of model_content, as `forms.content.CONTENT`."""

    @abstractmethod
    def to_tables(self) -> Tables: ...
