PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
READY := $(VENV)/.installed

.PHONY: reproduce setup lab lint test test-all notebooks

reproduce: setup
	$(BIN)/memfront reproduce

setup: $(READY)

$(READY): pyproject.toml constraints.txt
	test -d $(BIN) || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[cluster,hub,test]"
	touch $@

lab: setup
	$(BIN)/memfront lab

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test: setup
	$(BIN)/python -m pytest

test-all: setup
	$(BIN)/python -m pytest -m ""

notebooks: setup
	$(BIN)/memfront reproduce
	$(BIN)/python -m memfront.report.refresh .
