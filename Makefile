PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo demo-stop quick test lint

demo: .venv/installed
	@$(BIN)/graphium demo $(foreach input,$(OSM),'$(input)')

demo-stop:
	@$(BIN)/graphium demo --stop

quick: .venv/installed-dev
	$(BIN)/pytest --quick -q -rfE -n 3 --dist worksteal

test: .venv/installed-dev
	$(BIN)/pytest -n 4 --dist loadfile --no-loadscope-reorder

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	@echo "Installing Graphium into .venv"
	@$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@ .venv/installed
