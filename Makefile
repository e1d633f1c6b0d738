PYTHON ?= python3
BIN := .venv/bin
PRINT_PACKAGES := import sysconfig; print(sysconfig.get_path("purelib"))
IS_NEW_ENOUGH := -c 'import sys; sys.exit(sys.version_info < (3, 11))'
PIP := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt
# Each of two test processes gets one thread, since threads that share a core wait for each other at every product.
# Tests start the app many times, and without bytecode each start would compile torch and Gradio again.
PYTEST := OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses 2 --dist loadgroup

# .ci/run installs llama.cpp and Ollama here, unless they are on PATH.
export PATH := $(PATH):$(CURDIR)/build/llama/bin:$(CURDIR)/build/ollama/bin

.PHONY: run test quick lint

run: .venv/installed
	$(BIN)/steering app $(ARGS)

test: .venv/installed-dev build/transformers4 build/space/installed
	$(PYTEST) $(ARGS)

quick: .venv/installed-dev
	$(PYTEST) -m "not heavy" $(ARGS)

lint: .venv/installed-dev node_modules/.package-lock.json
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint

# torch goes first and alone, so that no other package chooses its build.
.venv/installed: pyproject.toml requirements.txt constraints.txt
	@echo "Installing into .venv. The first time, this takes a few minutes."
	@$(BIN)/python $(IS_NEW_ENOUGH) 2>/dev/null || { \
		$(PYTHON) $(IS_NEW_ENOUGH) || { echo "This needs Python 3.11 or later: name one, as in make run PYTHON=python3.12"; exit 1; }; \
		$(PYTHON) -m venv --clear .venv; }
	$(PIP) torch
	$(PIP) --editable .
	touch $@

.venv/installed-dev: .venv/installed tests/requirements.txt
	$(PIP) --requirement tests/requirements.txt
	touch $@

node_modules/.package-lock.json: package-lock.json
	npm ci --silent

# A test loads a baked model in the last major version of transformers.
build/transformers4: | .venv/installed
	$(BIN)/python -m pip install --quiet --no-compile --no-deps --target $@ \
		transformers==4.57.6 'tokenizers==0.22.*' 'huggingface_hub==0.36.*' requests urllib3 idna charset-normalizer

# A Space takes the newest versions that requirements.txt and Gradio's extras allow. Those that we have are borrowed.
build/space/installed: .venv/installed-dev
	$(BIN)/python -m venv --clear --without-pip $(@D)
	$(BIN)/python -c '$(PRINT_PACKAGES)' > "$$($(@D)/bin/python -c '$(PRINT_PACKAGES)')/borrowed.pth"
	$(@D)/bin/python -m pip install --quiet --no-compile --no-warn-conflicts --upgrade --upgrade-strategy eager \
		--requirement requirements.txt spaces $$(grep '^torch==' constraints.txt) \
		"gradio[oauth,mcp]==$$(sed -n 's/^sdk_version: //p' README.md)"
	touch $@
