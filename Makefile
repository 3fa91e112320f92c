PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: demo test faults lint bench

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
