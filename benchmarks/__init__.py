"""Speed comparisons with peers. Run `python -m benchmarks --help`."""
