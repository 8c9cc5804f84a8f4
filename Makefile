PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint reference bench

run: .venv/run-ready
	$(BIN)/gateway serve

test: .venv/test-ready
	$(BIN)/pytest -q -n 2

lint: .venv/test-ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Rewrites the files that are made from the command table and the settings.
reference: .venv/run-ready
	$(BIN)/python -m tests.reference

# As root, with Debian's postfix installed: make bench DATA=FOLDER [EARLIER=CHECKOUT] [SHORT=1].
# See benchmarks/README.md.
bench: .venv/test-ready $(if $(SHORT),,.venv/mailman/bin/mailman)
	$(BIN)/python -m benchmarks.speed $(DATA) $(if $(EARLIER),--earlier $(EARLIER)) \
		$(if $(SHORT),--short,--mailman .venv/mailman)

.venv/mailman/bin/mailman: | $(BIN)/pip
	$(PYTHON) -m venv .venv/mailman
	.venv/mailman/bin/pip install --quiet mailman==3.3.10

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/run-ready: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/test-ready: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[test,lint]'
	touch $@ .venv/run-ready
