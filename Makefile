PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
LOCALE := src/gradewell/locale

.PHONY: demo test faults lint bench messages

demo: .venv/starters.installed
	$(BIN)/gradewell demo

test: .venv/dev.installed
	$(BIN)/pytest -n auto --dist worksteal $(ARGS)

faults: .venv/dev.installed
	FAULT_ROUNDS=100 $(BIN)/pytest tests/faults $(ARGS)

lint: .venv/dev.installed
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/dev.installed
	$(BIN)/python benchmarks/overhead.py $(ARGS)
	$(BIN)/python benchmarks/agent_tracing.py

# Copies the pages' messages from the source to the catalogues, where new ones then need translating.
messages: .venv/dev.installed
	$(BIN)/pybabel -q extract -F $(LOCALE)/babel.cfg --no-location --sort-output -c Translators: \
		--project gradewell -o .venv/messages.pot src/gradewell
	$(BIN)/pybabel -q update -i .venv/messages.pot -d $(LOCALE) --no-wrap --no-fuzzy-matching \
		--ignore-obsolete --ignore-pot-creation-date

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

# pip, since it knows a user's mirror.
.venv/starters.installed: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable ".[starters]"
	touch $@

# uv, since pip takes minutes over the tests' many packages.
.venv/dev.installed: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable ".[dev]"
	touch $@
