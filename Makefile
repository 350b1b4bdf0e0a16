PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
# Pinned for repeatable tests. To avoid a CUDA download, install a CPU build of it into $(VENV) first.
TORCH = torch==2.13.0

.PHONY: demo test lint

demo: $(VENV)/base.done
	$(BIN)/hearward demo

test: $(VENV)/dev.done
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --dist loadfile

lint: $(VENV)/dev.done
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/base.done: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/dev.done: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q $(TORCH) -e ".[dev]"
	touch $@
