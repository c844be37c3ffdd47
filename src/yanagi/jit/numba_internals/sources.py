"""A hash of all the source that can go into a module's kernels.

Imports are found by pattern, since parsing every module would slow each start. To follow too many is safe.
"""

import functools
import hashlib
import importlib.util
import os
import re
import sys
from pathlib import Path
from typing import NamedTuple

PACKAGE = __name__.partition(".")[0]

_DOTTED_NAME = re.compile(rf"{PACKAGE}(?:\.\w+)+")  # in `import a.b`, `from a.b import c` or `import_module("a.b")`
_FROM_IMPORT = re.compile(rf"from[ \t]+(\.[\w.]*|{PACKAGE}[\w.]*)[ \t]+import\b[ \t]*(\((?:#.*|[^)#])*|.*)")
# An example in a docstring imports the whole package too, which would make each start read all of it.
_WHOLE_PACKAGE = re.compile(rf"import(?<!>>> import)[ \t]+(?:[\w. \t]+,[ \t]*)*{PACKAGE}(?![\w.])")


class _Source(NamedTuple):
    digest: bytes
    imports: frozenset[str]


@functools.cache
def source_digest(module: str) -> str | None:
    """A hash of one of our modules and of all ours that it imports, however indirectly. None if it has no source."""
    if not _files(module):
        return None
    reached = {module}
    waiting = [module]
    while waiting:
        new = _source(waiting.pop()).imports - reached
        reached |= new
        waiting += new
    return hashlib.sha256(b"".join(_source(name).digest for name in sorted(reached))).hexdigest()


@functools.cache
def _source(module: str) -> _Source:
    text = "".join(file.read_bytes().decode() for file in _files(module))
    package = module if _is_package(module) else module.rpartition(".")[0]
    imports = frozenset(filter(None, map(_module_in, _imported_names(text, package))))
    return _Source(digest=hashlib.sha256(f"{module}\n{text}".encode()).digest(), imports=imports)


def _imported_names(text: str, package: str) -> set[str]:
    """Full names, of modules and of what is in them."""
    text = text.replace("\\\r\n", " ").replace("\\\n", " ")
    # A public name that is only mentioned, as in a docstring, is no module.
    names = {name for name in _DOTTED_NAME.findall(text) if _module_in(name) != PACKAGE}
    if _WHOLE_PACKAGE.search(text):
        names.add(PACKAGE)
    for origin, members in _FROM_IMPORT.findall(text):
        if origin.startswith("." * (package.count(".") + 2)):  # beyond the top of the package, so it is only prose
            continue
        parent = importlib.util.resolve_name(origin, package)
        names.add(parent)
        if _is_package(parent) or not _files(parent):  # a folder needs no __init__.py
            names.update(f"{parent}.{member}" for member in re.findall(r"\w+", members))
    return names


def _module_in(name: str) -> str:
    """The longest start of a dotted name that is a module, or the empty string."""
    while name and not _files(name):
        name = name.rpartition(".")[0]
    return name


def _is_package(module: str) -> bool:
    return any(file.name == "__init__.py" for file in _files(module))


@functools.cache
def _files(module: str) -> list[Path]:
    """A module's source. A package's includes the stub, which lists the names that it imports lazily."""
    top, *rest = module.split(".")
    for root in sys.modules[PACKAGE].__path__ if top == PACKAGE else []:
        place = "/".join([root, *rest])
        for files in [f"{place}.py"], [f"{place}/__init__.py", f"{place}/__init__.pyi"]:
            found = [Path(file) for file in files if os.access(file, os.R_OK)]
            if found:
                return found
    return []
