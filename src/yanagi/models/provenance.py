"""What a model knows of the analysis that made it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from yanagi import storage


@dataclass(frozen=True, kw_only=True)
class Provenance:
    """A fit of the model by any other means forgets it."""

    arguments: Mapping[str, Any]
    """Those of `analyze`'s that a later command needs, as plain values."""

    @property
    def id(self) -> str | None:
        """The column that names the rows."""
        return self.arguments.get("id")

    def to_state(self) -> dict[str, Any]:
        return {"arguments": dict(self.arguments)}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Provenance":
        arguments = dict(state["arguments"])
        storage.require(isinstance(arguments.get("id"), str | None), "the id is not a column's name")
        return cls(arguments=arguments)
