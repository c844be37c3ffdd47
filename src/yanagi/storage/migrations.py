"""Brings the state in an older file up to today's format as it is read, so that `from_state` knows only one format.

Objects are migrated from the inside out. So a state's arrays are arrays already, and a model within it, such as a
blend's member, is already a model. docs/model-file.md lists what each format changed.
"""

from typing import Any

State = dict[str, Any]

FORMAT_VERSION = 2


def migrated(kind: str, state: State, version: int) -> State:
    """The state of one object of this kind, from a file in format `version`, as today's format has it."""
    if version < 2:
        _format_1_to_2(kind, state)
    return state


def _format_1_to_2(kind: str, state: State) -> None:
    """Change `state` in place. A recipe has no `fitted`, and nor has an unfitted model in a workflow or a blend."""
