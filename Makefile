PYTHON ?= python3
VENV ?= .venv
PORT ?= 8000
# `make run FETCH=` downloads no model, and searches by words alone.
FETCH ?= --fetch-model
BIN := $(VENV)/bin
READY := $(VENV)/.installed

.PHONY: help install demo run test lint format requirements check-data drills bench
help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-14s%s\n", $$1, $$2}' $(MAKEFILE_LIST)

install: $(READY) ## Install the requirements; the other targets do it when needed

demo: $(READY) ## Serve the dashboard with sample data (PORT=8000)
	@exec $(BIN)/python manage.py demo --port $(PORT) $(FETCH)

run: $(READY) ## Serve an empty installation (PORT=8000)
	@exec $(BIN)/python manage.py serve --port $(PORT) $(FETCH)

test: $(READY) ## Run the tests; on PostgreSQL if DATABASE_URL is set (ARGS= goes to pytest)
	$(BIN)/python -m pytest $(ARGS)

lint: $(READY) ## Check style, types, import layers and migrations
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	DATABASE_URL= $(BIN)/python -m django makemigrations --check --dry-run --settings tests.settings

format: $(READY) ## Format the code
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

requirements: $(READY) ## Compile requirements.txt from pyproject.toml
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --extra dev \
		--custom-compile-command "make requirements" pyproject.toml --output-file requirements.txt

check-data: $(READY) ## Run the checks on public data sets (DATA=folder)
	@test -d "$(DATA)" || { echo "Name the data folder: make check-data DATA=folder" >&2; exit 2; }
	CHECK_DATA="$(DATA)" $(BIN)/python -m pytest checks $(ARGS)

drills: $(READY) ## Break a running installation, on SQLite or DATABASE_URL (ARGS= goes to pytest)
	$(BIN)/python -m pytest drills $(ARGS)

bench: $(READY) ## Run the benchmarks (ARGS= goes to them)
	$(BIN)/python -m benchmarks.run $(ARGS)

$(READY): requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "memadmin needs Python 3.11 or later. Name one: make PYTHON=python3.12 ...")'
	@test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	@echo "Installing the requirements into $(VENV)"
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check --requirement requirements.txt
	@touch $@
