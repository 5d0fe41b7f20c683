PYTHON ?= python3
PORT ?= 9092
# A folder of labelled series for the alerts' benchmark; see docs/alerts.md.
LABELLED ?=
BIN := .venv/bin

.PHONY: demo test broker bench schemas monitoring

demo: .venv/.has-vffm
	$(BIN)/vffm demo

test: .venv/.has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m vffm_worker.cli.compiling
	$(BIN)/pytest --numprocesses 6 --dist loadfile --no-loadscope-reorder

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
