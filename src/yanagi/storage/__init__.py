"""The model file: a zip of one JSON tree and the arrays that it points to. docs/model-file.md gives the format."""

from yanagi.storage.archive import packed, read, write
from yanagi.storage.checks import checked_array, checked_number, require
from yanagi.storage.tree import can_save

__all__ = ["can_save", "checked_array", "checked_number", "packed", "read", "require", "write"]
