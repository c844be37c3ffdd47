PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs pictures bench

demo: .venv/.base
	$(BIN)/yanagi demo

test: .venv/.test
	$(BIN)/pytest -n 2

lint: docs
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.test
	$(BIN)/mkdocs build --strict

pictures: .venv/.test
	for script in $(filter-out %abalone.py,$(wildcard examples/*.py)); do $(BIN)/python $$script build/pictures || exit; done
	cp $(patsubst docs/%,build/%,$(wildcard docs/pictures/*)) docs/pictures

bench: .venv/.bench
	$(BIN)/python -m benchmarks $(ARGS)

.venv/.base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -e .
	touch $@

.venv/.test: .venv/.base
	$(BIN)/pip install --quiet -e ".[test,docs]"
	touch $@

.venv/.bench: .venv/.test
	$(BIN)/pip install --quiet -e ".[bench]"
	touch $@
