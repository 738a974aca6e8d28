PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint wheel-check cluster secrets constraints

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python \
		--constraint constraints.txt --editable '.[dev]'
	touch $@

## Tags a small collection made from the photos inside scikit-image.
demo: .venv/installed
	$(BIN)/python -m demo.make_photos .demo/photos
	$(BIN)/regiontag annotate .demo/photos --tags .demo/photos/tags.csv --collection .demo/collection --broker ''
	@echo "Review them: $(BIN)/regiontag serve --collection .demo/collection"

## Installs Redis, MinIO, exiftool and Chromium where they are missing, and runs every test.
test: .venv/installed
	$(BIN)/python -m compileall -q regiontag core orchestrator workers
	$(BIN)/python -m tests.prepare
	PATH="$(CURDIR)/.services/tools/bin:$$PATH" $(BIN)/python -m pytest --numprocesses 4 --dist worksteal

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

## Installs the built wheel in a new environment outside the checkout, and uses it there.
wheel-check: .venv/installed
	$(BIN)/python -m tests.installed_check

## Redis, MinIO, a coordinator, workers and Flower as local processes.
cluster: .venv/installed
	$(BIN)/python -m deploy.cluster

## The passwords that docker-compose.yml needs.
secrets:
	$(PYTHON) -m deploy.make_secrets

constraints:
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		--output-file constraints.txt pyproject.toml
