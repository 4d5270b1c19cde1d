PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint speed accuracy

demo: $(VENV)/.installed
	$(BIN)/stream-fmm demo

test: $(VENV)/.dev
	$(BIN)/pytest

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# DATA names the folder of public data. Speed does without it.
speed: $(VENV)/.dev
	$(BIN)/python -m benchmarks.speed $(DATA)

accuracy: $(VENV)/.dev
	$(BIN)/python -m benchmarks.accuracy $(DATA)

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.dev: $(VENV)/.installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
