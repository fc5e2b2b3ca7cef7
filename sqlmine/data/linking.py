"""A numba pipeline for functions that only run inside others.

numba optimises every function and makes machine code of it, then does both again in each caller. Leaving that to the
last caller spares nearly half of the time that compiling takes.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class LinkingCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Unfinished(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


class _Unfinished(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    @property
    def codegen(self) -> _Unfinished:
        """numba asks for this to call `set_env`, which would write to machine code that is not there."""
        return self

    def set_env(self, *_: Any) -> None:
        pass
