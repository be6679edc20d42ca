PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install -q -c constraints.txt
RUN := runs/$(shell date +%Y%m%d-%H%M%S)
STEPS := 15_000_000
# PyPI's torch for Linux brings gigabytes of CUDA. Without an NVIDIA GPU, PyTorch's own CPU build is taken.
TORCH_INDEX ?= $(shell command -v nvidia-smi >/dev/null || echo --extra-index-url https://download.pytorch.org/whl/cpu)

.PHONY: train test test-slow lint docs bench

train: .venv/.training
	$(BIN)/tsap train --steps $(STEPS) --out $(RUN)
	$(BIN)/tsap eval $(RUN)

test: .venv/.development
	$(BIN)/pytest -q -n 2 --dist worksteal -rsfE -m "not slow"

test-slow: .venv/.development
	$(BIN)/pytest -q -n 2 --dist worksteal -rsfE -m slow

docs: .venv/.development
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --strict

lint: .venv/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/.development
	$(INSTALL) -e ".[bench]"
	$(BIN)/python experiments/benchmarks/benchmark.py

.venv/.training: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("tsap-env needs Python 3.11 or later, and $(PYTHON) is " + sys.version.split()[0] + ". Name another, as in: make train PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(INSTALL) --no-deps --retries 1 $(TORCH_INDEX) torch
	$(INSTALL) -e .
	touch $@

.venv/.development: .venv/.training
	$(INSTALL) -e ".[dev,cluster,docs,export,openspiel,tensorboard,web]"
	touch $@
