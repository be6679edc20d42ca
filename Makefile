PYTHON ?= python3
BIN := .venv/bin
RUN := runs/$(shell date +%Y%m%d-%H%M%S)
STEPS := 15_000_000

.PHONY: train test test-slow lint docs bench

train: .venv/.installed
	$(BIN)/tsap train --steps $(STEPS) --out $(RUN)
	$(BIN)/tsap eval $(RUN)

test: .venv/.installed
	$(BIN)/pytest -q -n 2 --dist worksteal -rsfE -m "not slow"

test-slow: .venv/.installed
	$(BIN)/pytest -q -n 2 --dist worksteal -rsfE -m slow

docs: .venv/.installed
	$(BIN)/python tools/generate_docs.py

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/.installed
	$(BIN)/pip install -q -c constraints.txt -e ".[bench]"
	$(BIN)/python experiments/benchmarks/benchmark.py

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt -e ".[dev,cluster,export,openspiel,web]"
	touch $@
