# `make demo` and `make test` need only Python 3.11+, git and make. The team stack's targets are in stack.mk.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
PYTEST := $(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile

.PHONY: demo test test-all lint docs lock

demo: $(READY)  ## Index this repository, store a memory and search in each way, in a throwaway data folder
	@export MOORINGS_HOME="$$(mktemp -d)"; unset QDRANT_URL MOORINGS_URL MOORINGS_SYNC_URL MEMORY_SSE_ENABLED; \
	trap '$(BIN)/moorings stop >/dev/null; rm -rf "$$MOORINGS_HOME"' EXIT; set -e; \
	run() { printf '\n$$ moorings'; printf ' "%s"' "$$@"; echo; $(BIN)/moorings "$$@"; }; \
	run index; \
	run remember "File events get lost on network mounts, so the watcher treats them as hints and checks periodically." \
		--topic watching; \
	run search "how does the watcher notice file changes" --language python --limit 4; \
	run search "Nothing found." --limit 1 --explain; \
	run search 'File "/srv/app/moorings_core/text.py", line 30, in read_text' --language python --limit 1; \
	run search --match regex 'def (un)?pack\w*\('; \
	run search "which shader draws the terrain's shadows" --language python

test: $(READY)
	$(PYTEST) -m "not slow"

test-all: $(READY)  ## With the slow tests, most of which restart processes or fill a store, and with more seeds
	TEST_SEEDS=$${TEST_SEEDS:-2} $(PYTEST)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python docs/generate.py --check

docs: $(READY)  ## Write the tool, command and settings references again
	$(BIN)/python docs/generate.py

lock: $(READY)  ## Pin the versions again after a change to pyproject.toml
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml \
		--extra sync --extra s3 --extra dev -o requirements-dev.txt
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml \
		--extra sync -c requirements-dev.txt -o requirements.txt

$(READY): pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q --disable-pip-version-check "$$(grep '^uv==' requirements-dev.txt)"
	$(BIN)/uv pip install -q --python $(BIN)/python --compile-bytecode -r requirements-dev.txt
	$(BIN)/uv pip install -q --python $(BIN)/python --no-deps -e .
	$(BIN)/python -m compileall -q moorings moorings_core indexer memory_server
	@touch $@

include stack.mk
