"""Makes the API page show what `help()` shows. mkdocstrings reads the source, and so misses the shared text."""

import inspect
import re
from collections.abc import Iterator
from typing import Any

import griffe

from yanagi.core.docstrings import PLACEHOLDER

BASE_MODULE = "yanagi.models.base."
CHOICES = re.compile(r"(?<= : )\{(.*?)\}")


def objects_in(parent: griffe.Object) -> Iterator[griffe.Object]:
    for member in list(parent.members.values()):
        if not member.is_alias:
            yield member
            yield from objects_in(member)


class ApiPage(griffe.Extension):
    def on_class_instance(self, *, cls: griffe.Class, **_: Any) -> None:
        """The methods that all models have are listed once, under `Model`."""
        cls.bases = [base for base in cls.bases if not base.canonical_path.startswith(BASE_MODULE)]

    def on_package(self, *, pkg: griffe.Module, **_: Any) -> None:
        for found in objects_in(pkg):
            if found.docstring is None:
                continue
            if found.is_attribute:  # its class's docstring lists it
                found.docstring = None
                continue
            if PLACEHOLDER.search(found.docstring.value):
                found.docstring.value = inspect.cleandoc(griffe.dynamic_import(found.path).__doc__)
            # Griffe would take the first choice in braces for the default.
            found.docstring.value = CHOICES.sub(lambda choices: choices[1].replace(", ", " | "), found.docstring.value)
            if found.is_class and "Parameters\n" not in found.docstring.value:  # users never construct a result
                found.members.pop("__init__", None)
