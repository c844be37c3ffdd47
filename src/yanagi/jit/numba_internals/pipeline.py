"""Spares Numba's compiler the work that it would throw away.

Left alone, it optimises each subroutine and turns it into machine code, and then does both again in every caller.
Here a subroutine stays LLVM text until it is part of a kernel.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

from numba.core import codegen, compiler, config


@contextmanager
def _jit_enabled() -> Iterator[None]:
    """Set NUMBA_DISABLE_JIT aside. People use it to debug their own functions, and ours cannot run as Python."""
    disabled = config.DISABLE_JIT
    config.DISABLE_JIT = 0
    try:
        yield
    finally:
        config.DISABLE_JIT = disabled


class _KernelLibrary(codegen.JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """The passes over the whole module include these."""
        module.data_layout = self._codegen._data_layout


class _SubroutineLibrary(_KernelLibrary):
    codegen: Any = SimpleNamespace(set_env=lambda *_: None)  # there is no machine code to hold an environment

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class Pipeline(compiler.Compiler):
    """For Numba's `pipeline_class`. What Python cannot call is a subroutine."""

    def compile_extra(self, function: Any) -> Any:
        kind = _SubroutineLibrary if self.state.flags.no_cpython_wrapper else _KernelLibrary
        self.state.library = kind(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        collects = gc.isenabled()
        gc.disable()  # nearly all that the compiler makes is still in use until it ends
        try:
            with _jit_enabled():  # Numba's lock keeps other compiles out meanwhile
                return super().compile_extra(function)
        finally:
            if collects:
                gc.enable()
