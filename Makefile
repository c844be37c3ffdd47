PYTHON ?= python3
BIN := .venv/bin
SYSTEMS ?= windows arm

.PHONY: demo test test-platforms test-oldest test-wheel lint docs pictures bench

demo: .venv/.base
	$(BIN)/yanagi demo

test: .venv/.test
	$(BIN)/pytest -n 2

# Windows under Wine, and ARM under qemu. tests/platforms/set_up.sh says what they need.
test-platforms: .venv/.test
	$(BIN)/pip install --quiet uv
	for system in $(SYSTEMS); do \
	  PATH="$$PATH:$(CURDIR)/$(BIN)" tests/platforms/run.sh $$system build/platforms $(BIN)/python || exit; \
	done

# With the oldest release of each dependency that pyproject.toml allows.
test-oldest: .venv/.base
	$(BIN)/pip install --quiet uv
	$(BIN)/uv venv --quiet --clear --python 3.11 build/oldest
	$(BIN)/uv pip compile --quiet --python 3.11 --resolution lowest-direct --no-deps pyproject.toml -o build/oldest/pins
	$(BIN)/uv pip install --quiet --python build/oldest -c build/oldest/pins -e ".[test,docs]"
	build/oldest/bin/pytest -n 2 $(ARGS)

# The main job with only what a user installs: a wheel, and no extra.
test-wheel:
	$(PYTHON) -m venv --clear build/wheel
	build/wheel/bin/pip wheel --quiet --no-deps --wheel-dir build/wheel .
	build/wheel/bin/pip install --quiet build/wheel/*.whl
	build/wheel/bin/python tests/platforms/main_job.py build/wheel/out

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
