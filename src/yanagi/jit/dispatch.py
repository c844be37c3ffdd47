"""Hands a kernel its mathematics: a subroutine whose body is chosen by the class of its first argument."""

from collections.abc import Callable
from typing import Any

from numba.extending import overload

from yanagi.jit.decorators import jit_options


def by_type(default: Callable[..., Any]) -> Any:
    """Like `functools.singledispatch`, for `NamedTuple`s in kernels. The choice is made when compiling.

    Register a body with `@function.register(Class)`. All bodies have the same parameter names, and the
    kernel's module must import the modules that hold them, so that its cache notices when they change.
    """
    bodies: dict[type, Callable[..., Any]] = {}

    def register(kind: type) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
        return lambda body: bodies.setdefault(kind, body)

    def choose(*arguments: Any) -> Callable[..., Any]:
        return bodies.get(arguments[0].instance_class, default)

    options: Any = jit_options(inline=True)
    overload(default, jit_options=options, strict=False)(choose)
    default.register = register  # type: ignore[attr-defined]
    return default
