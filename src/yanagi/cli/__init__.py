"""The `yanagi` command."""

from yanagi.cli.app import main

__all__ = ["main"]
