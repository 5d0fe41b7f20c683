PYTHON ?= python3
PORT ?= 9092
# A folder of labelled series for the alerts' benchmark; see docs/alerts.md.
LABELLED ?=
BIN := .venv/bin

.PHONY: demo test lint compiled collected broker bench schemas monitoring

demo: .venv/.has-vffm
	$(BIN)/vffm demo

test: .venv/.has-test
	$(MAKE) --no-print-directory --jobs lint compiled collected
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 4 --dist loadfile --no-loadscope-reorder

lint: .venv/.has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	nice $(BIN)/mypy
	$(BIN)/lint-imports

# These two fill the caches of Numba and of Python, which each test process would fill for itself.
compiled: .venv/.has-test
	$(BIN)/python -m vffm_worker.cli.compiling

collected: .venv/.has-test
	nice $(BIN)/pytest --collect-only --quiet | tail -n 1

broker: .venv/.has-test
	$(BIN)/python -m tests.broker --port $(PORT)

bench: .venv/.has-test .venv/.has-bench
	$(BIN)/python -m benchmarks $(LABELLED)

schemas: .venv/.has-vffm
	$(BIN)/python -m schemas

monitoring: .venv/.has-test
	$(BIN)/python -m deploy.grafana.build
	$(BIN)/python -m deploy.manual_tables

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.has-vffm: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
