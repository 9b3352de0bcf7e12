PYTHON ?= python3
BIN := .venv/bin
# Python compiles what it imports, once, which is a small part of what pip would.
unexport PYTHONDONTWRITEBYTECODE
# So that the demo, tests and benchmarks need no other site. LEMMATA_LEAN_SOURCE=official overrides it.
export LEMMATA_LEAN_SOURCE ?= conda-forge
PIP_INSTALL ?= $(BIN)/pip install --no-compile
INSTALL := $(PIP_INSTALL) --quiet --constraint constraints.txt --editable

.PHONY: judge demo test quick lint bench

demo: $(BIN)/lemmata
	$(BIN)/lemmata demo

# Tests also wait, so one process more than there are cores keeps two cores busy.
test: $(BIN)/pytest
	.ci/chromium
	$(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder

# The tests that need no Lean, PostgreSQL or browser. tests/plan.py lists them.
quick: $(BIN)/pytest
	$(BIN)/pytest --quick -n 2 --dist loadfile

# Installs Lean and builds the judge, which the first check would otherwise do.
judge: $(BIN)/lemmata
	$(BIN)/python -c 'from lemmata.lean.startup import tested_runtime; from tests.support import lean; tested_runtime(lean())'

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
