PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint envs/pins.txt --editable
PARALLEL := --numprocesses 3 --dist loadfile --no-loadscope-reorder

.PHONY: setup run test lint validate bench docs tables pins lowest

setup: .venv/.installed

run: setup  ## The studies of config.yaml. More options: make run FLAGS="--configfile mine.yaml"
	$(BIN)/snakemake --cores all $(FLAGS)

test: .venv/.installed-dev
	$(BIN)/pytest $(PARALLEL) $(FLAGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

validate: .venv/.installed-dev  ## Long statistical checks. Resumes where it stopped.
	PYTHONPATH=tests/support $(BIN)/python -m validation $(FLAGS)
	$(if $(FLAGS),,$(BIN)/pytest --long --stepwise)

bench: .venv/.installed-dev  ## Speed beside the peers. Quick mode: make bench FLAGS=--quick
	$(INSTALL) '.[bench]'
	PYTHONPATH=tests/support $(BIN)/python -m benchmarks.calls $(FLAGS)
	PYTHONPATH=tests/support $(BIN)/python benchmarks/kernels.py $(FLAGS)
	PYTHONPATH=tests/support $(BIN)/python benchmarks/density.py $(FLAGS)
	PYTHONPATH=.:tests/support $(BIN)/python benchmarks/samples.py $(FLAGS)
	PYTHONPATH=tests/support $(BIN)/python benchmarks/equilibrium.py $(FLAGS)
	$(BIN)/python benchmarks/counting.py $(FLAGS)
	$(BIN)/python benchmarks/cuts.py $(FLAGS)
	$(BIN)/python benchmarks/recording.py

docs: tables  ## The manual's tables and figures. One figure only: make docs FLAGS=minima
	$(BIN)/python docs/draw_figures.py $(FLAGS)

tables: setup  ## The manual's tables of options and variables, in seconds
	$(BIN)/python docs/write_tables.py

lowest:  ## The tests with every dependency at its lower bound; needs uv
	uv venv --quiet --clear --python 3.11 .venv-lowest
	uv pip install --quiet --python .venv-lowest --resolution lowest-direct --editable .
	uv pip freeze --quiet --python .venv-lowest --exclude-editable > .venv-lowest/held.txt
	uv pip install --quiet --python .venv-lowest --constraint .venv-lowest/held.txt --editable '.[dev]'
	.venv-lowest/bin/pytest -W ignore::DeprecationWarning -W ignore::PendingDeprecationWarning $(PARALLEL) $(FLAGS)

pins:  ## Resolve envs/pins.txt anew; needs uv
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file envs/pins.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed; try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml envs/pins.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/.installed-dev: pyproject.toml envs/pins.txt | $(BIN)/python
	$(INSTALL) '.[dev]'
	touch .venv/.installed $@
