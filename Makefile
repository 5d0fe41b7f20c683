PYTHON ?= python3
PORT ?= 9092
# A folder of labelled series for the alerts' benchmark; see docs/alerts.md.
LABELLED ?=
BIN := .venv/bin
PIP := $(BIN)/python -m pip
# More to make while the model compiles, before the tests.
MEANWHILE :=

.PHONY: demo test lint compiled collected tools broker bench schemas monitoring

demo: .venv/.has-vffm
	$(BIN)/vffm demo

test:
	$(MAKE) --no-print-directory --jobs lint compiled collected $(MEANWHILE)
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 6 --dist loadfile --no-loadscope-reorder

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

tools:
	bash .ci/install-tools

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
	$(PIP) install --quiet --editable .
	touch $@

.venv/.has-%: pyproject.toml | $(BIN)/python
	$(PIP) install --quiet --editable ".[$*]"
	touch $@
