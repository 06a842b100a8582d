CONDA := $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
BIN := .venv/bin

.PHONY: install demo test lint bench

install: .venv/.installed

demo: install
	$(BIN)/vlnce-lgk demo

test: install
	$(BIN)/python -m pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: install
	$(BIN)/python -m benchmarks

$(BIN)/python:
ifneq ($(CONDA),)
	"$(CONDA)" env create --yes --prefix "$(CURDIR)/.venv" --file environment.yml
else
	python3 -m venv .venv
endif

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
