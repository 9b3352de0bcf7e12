PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test lint bench bytecode

demo: $(BIN)/lemmata
	$(BIN)/lemmata demo

test: $(BIN)/pytest bytecode
	.ci/chromium
	$(BIN)/pytest -n 2 --dist loadfile

lint: $(BIN)/pytest
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(BIN)/lemmata bytecode
	$(BIN)/python -m benchmarks $(ARGS)

# As an installed Lemmata has it. Where PYTHONDONTWRITEBYTECODE is set, each process would compile the source anew.
bytecode: $(BIN)/lemmata
	$(BIN)/python -m compileall -q src

$(BIN)/lemmata: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) .
	touch $@

$(BIN)/pytest: $(BIN)/lemmata
	$(INSTALL) '.[dev,dojo]'
	touch $@
