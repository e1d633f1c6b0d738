PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt

.PHONY: run test quick lint

run: .venv/installed
	$(BIN)/steering app $(ARGS)

test: .venv/installed-dev
	$(BIN)/pytest $(ARGS)

quick: .venv/installed-dev
	$(BIN)/pytest -m "not heavy and not long" $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# torch goes first and alone, so that no other package chooses its build.
.venv/installed: pyproject.toml requirements.txt constraints.txt
	@echo "Installing into .venv. The first time, this takes a few minutes."
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(PIP) torch
	$(PIP) --editable .
	touch $@

.venv/installed-dev: .venv/installed tests/requirements.txt
	$(PIP) --requirement tests/requirements.txt
	touch $@
