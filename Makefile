PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench

demo: .venv/.base
	$(BIN)/yanagi demo

test: .venv/.test
	$(BIN)/pytest -n 2

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.bench
	$(BIN)/python -m benchmarks $(ARGS)

.venv/.base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -e .
	touch $@

.venv/.test: .venv/.base
	$(BIN)/pip install --quiet -e ".[test]"
	touch $@

.venv/.bench: .venv/.test
	$(BIN)/pip install --quiet -e ".[bench]"
	touch $@
