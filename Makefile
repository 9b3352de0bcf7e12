PYTHON ?= python3
BIN := .venv/bin
# Python compiles what it imports, once, which is a small part of what pip would.
unexport PYTHONDONTWRITEBYTECODE
# So that the demo, tests and benchmarks need no other site. LEMMATA_LEAN_SOURCE=official overrides it.
export LEMMATA_LEAN_SOURCE ?= conda-forge
INSTALL := $(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable

.PHONY: demo test lint bench

demo: $(BIN)/lemmata
	$(BIN)/lemmata demo

test: $(BIN)/pytest
	.ci/chromium
	$(BIN)/pytest -n 2 --dist loadfile

lint: $(BIN)/pytest
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(BIN)/lemmata
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/lemmata: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) .
	touch $@

$(BIN)/pytest: $(BIN)/lemmata
	$(INSTALL) '.[dev,dojo]'
	touch $@
