PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs bench fit

demo: .venv/.product
	$(BIN)/membrick demo

test: .venv/.dev
	$(BIN)/pytest -q -n auto -rs

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

docs: .venv/.product
	PYTHONPATH=tests $(BIN)/python -m support.reference

$(BIN)/python:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check 'pip>=25.2' # an older one writes a slow launcher

.venv/.product: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@ .venv/.product

# For example: make bench NAME=recall ARGS=/path/to/data
bench: .venv/.bench
	PYTHONPATH=tests $(BIN)/python -m benchmarks.$(NAME) $(ARGS)

# Fits recall's weights again. For example: make fit ARGS='/path/to/data /path/to/model'
fit: .venv/.bench
	PYTHONPATH=tests $(BIN)/python -m benchmarks.fit $(ARGS)

.venv/.bench: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[bench]'
	touch $@ .venv/.product
