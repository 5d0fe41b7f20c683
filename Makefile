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
	$(BIN)/pytest --numprocesses 4 --dist worksteal

broker: .venv/.has-test
	$(BIN)/python -m tests.broker --port $(PORT)

bench: .venv/.has-test .venv/.has-bench
	$(BIN)/python -m benchmarks.paper
	$(BIN)/python -m benchmarks.accuracy
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.state
	$(BIN)/python -m benchmarks.distance
	$(BIN)/python -m benchmarks.soak
	$(BIN)/python -m benchmarks.hosts
	$(BIN)/python -m benchmarks.million
	$(BIN)/python -m benchmarks.features
	$(BIN)/python -m benchmarks.backtest
	$(BIN)/python -m benchmarks.backtest.first_demo
	$(BIN)/python -m benchmarks.feeder
	$(BIN)/python -m benchmarks.scrape
	$(BIN)/python -m benchmarks.decoding
	$(BIN)/python -m benchmarks.costly
	$(BIN)/python -m benchmarks.churn
	$(BIN)/python -m benchmarks.paging
	$(BIN)/python -m benchmarks.versions
	$(BIN)/python -m benchmarks.outlook $(LABELLED)
	$(if $(LABELLED),$(BIN)/python -m benchmarks.alerts $(LABELLED))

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
