PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench

demo: $(BIN)/lemmata
	$(BIN)/lemmata demo

test: $(BIN)/lemmata
	$(BIN)/pytest -n 2 --dist loadfile

lint: $(BIN)/lemmata
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(BIN)/lemmata
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/lemmata: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev,dojo]'
	touch $@
