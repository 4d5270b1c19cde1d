PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# The name of this mark holds the Python's version, so an environment of another Python is made anew.
MADE := $(VENV)/.made-by-$(shell $(PYTHON) -c 'import sys; print(sys.implementation.cache_tag)')

.PHONY: demo test lint speed accuracy dev

demo: $(VENV)/.installed
	$(BIN)/stream-fmm demo

test: dev
	$(BIN)/pytest

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# DATA names the folder of public data. Speed does without it.
speed: dev
	$(BIN)/python -m benchmarks.speed $(DATA)

accuracy: dev
	$(BIN)/python -m benchmarks.accuracy $(DATA)

dev: $(VENV)/.dev

$(MADE):
	@$(PYTHON) -c 'import sys; sys.exit("stream-fmm needs Python 3.14 or later: try make PYTHON=python3.14" if sys.version_info < (3, 14) else 0)'
	@test ! -e $(VENV) || test -f $(VENV)/pyvenv.cfg || { echo "$(VENV) is not a virtual environment: name another with VENV="; exit 1; }
	$(PYTHON) -m venv --clear $(VENV)
	touch $@

$(VENV)/.installed: $(MADE) pyproject.toml
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.dev: $(MADE) pyproject.toml
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ $(VENV)/.installed
