CONDA := $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
BIN := .venv/bin

.PHONY: install demo test lint bench lgk-small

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

# The shipped agent, from nothing. Every line resumes, so run it again after an interruption.
SMALL := runs/lgk-small
# Batches vary in shape, and oneDNN compiles a kernel for each. Keeping them all fragments glibc's heap.
lgk-small: export LD_PRELOAD = $(wildcard $(CURDIR)/.venv/lib/libtcmalloc_minimal.so)
lgk-small: export ONEDNN_PRIMITIVE_CACHE_CAPACITY = $(if $(LD_PRELOAD),16384,1024)
lgk-small: install
	$(BIN)/vlnce-lgk houses --out $(SMALL)/houses --split train --count 100 --episodes 250 --tasks r2r
	$(BIN)/vlnce-lgk houses --out $(SMALL)/houses --split train --count 100 --episodes 60 --tasks r2r-ce
	$(BIN)/vlnce-lgk houses --out $(SMALL)/houses --split tune --count 10 --episodes 20 --tasks r2r r2r-ce
	$(BIN)/vlnce-lgk features --data $(SMALL)/houses --out $(SMALL)/features
	$(BIN)/vlnce-lgk train small-graph --data $(SMALL)/houses --features $(SMALL)/features --out $(SMALL)/graph
	$(BIN)/vlnce-lgk train small-continuous --data $(SMALL)/houses --features $(SMALL)/features \
		--init $(SMALL)/graph/last --out $(SMALL)/continuous
