"""`python -m yanagi` is the `yanagi` command."""

from yanagi.cli import main

main()
