PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
PYTEST := OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n 2 --dist loadgroup --no-loadscope-reorder \
	--nbval tests notebooks
# On Linux, torch comes from here as a CPU build. Leave it empty for the usual one, with CUDA.
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu
READY := $(VENV)/.installed
SUPPORTED := import sys; sys.exit(None if (3, 11) <= sys.version_info < (3, 15) else \
	'memfront needs Python 3.11 to 3.14, and this is %d.%d. Name another: make PYTHON=python3.12' \
	% sys.version_info[:2])
NO_WHEELS := The install failed. If pip found no matching distribution, a pinned package has no \
	wheel for this machine. There are none for Intel Macs, macOS 13 or Python 3.15.

.PHONY: reproduce setup lab lint test test-all notebooks course

reproduce: setup
	$(BIN)/memfront reproduce

setup: $(READY)

$(READY): pyproject.toml constraints.txt
	@test -d $(BIN) || $(PYTHON) -c "$(SUPPORTED)"
	@test -d $(BIN) || $(PYTHON) -m venv $(VENV)
	@echo "Installing into $(VENV). This takes some minutes, most of them for torch."
	@$(BIN)/python cpu_torch.py "$(TORCH_INDEX)"
	@$(BIN)/python -m pip install --constraint constraints.txt --editable ".[cluster,course,hub,test]" \
		|| { echo "$(NO_WHEELS)" >&2; exit 1; }
	touch $@

lab: setup
	$(BIN)/memfront lab

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test: setup
	$(PYTEST)

test-all: setup
	$(PYTEST) -m ""

notebooks: setup
	$(BIN)/memfront reproduce
	$(BIN)/python refresh_notebooks.py .

course: setup
	$(BIN)/python notebooks/course/solutions/assign.py build/course
	cp build/course/*/student/*.ipynb notebooks/course/
