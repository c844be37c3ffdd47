"""The `yanagi` command."""

from yanagi.cli.running import main

__all__ = ["main"]
