PYTHON ?= python3
BIN := .venv/bin
UV := build/uv/bin/uv

.PHONY: demo test test-platforms test-windows test-arm test-oldest test-wheel lint docs pictures bench

demo: .venv/.base
	$(BIN)/yanagi demo

test: .venv/.test
	$(BIN)/pytest -n 2

# Windows under Wine, and ARM under qemu. tests/platforms/set_up.sh says what they need. With -j2 they run at once.
test-platforms: test-windows test-arm

test-windows test-arm: .venv/.base $(UV)
	PATH="$$PATH:$(abspath $(dir $(UV)))" tests/platforms/run.sh $(@:test-%=%) build/platforms $(BIN)/python

# With the oldest release of each library that pyproject.toml allows.
test-oldest: $(UV)
	$(UV) venv --quiet --clear --python 3.11 build/oldest
	$(UV) pip compile --quiet --python 3.11 --resolution lowest-direct --no-deps \
	  --extra dask --extra export --extra holidays --extra pandas pyproject.toml -o build/oldest/pins
	$(UV) pip install --quiet --python build/oldest -c build/oldest/pins -e ".[test,docs]"
	build/oldest/bin/pytest -n 2 $(ARGS)

# The main job with only what a user installs: no extra, and first a wheel, then the last commit by its git URL.
test-wheel:
	$(PYTHON) -m venv --clear build/wheel
	build/wheel/bin/pip wheel --quiet --no-deps --wheel-dir build/wheel .
	build/wheel/bin/pip install --quiet build/wheel/*.whl
	build/wheel/bin/python tests/platforms/main_job.py build/wheel/from-wheel
	build/wheel/bin/pip uninstall --quiet --yes yanagi
	build/wheel/bin/pip install --quiet "git+file://$(CURDIR)"
	build/wheel/bin/python tests/platforms/main_job.py build/wheel/from-git

lint: docs
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.test
	$(BIN)/mkdocs build --strict

pictures: .venv/.test
	for script in $(filter-out %abalone.py,$(wildcard examples/*.py)); do $(BIN)/python $$script build/pictures || exit; done
	cp $(patsubst docs/%,build/%,$(wildcard docs/pictures/*.png)) docs/pictures

bench: .venv/.bench
	$(BIN)/python -m benchmarks $(ARGS)

$(UV):
	$(PYTHON) -m venv build/uv
	build/uv/bin/pip install --quiet uv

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
