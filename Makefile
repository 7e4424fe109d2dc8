PYTHON ?= python3
export PYTHON
UV := .venv/bin/uv
PIN := $(UV) pip compile --quiet --universal --python-version 3.10 --no-header --no-annotate

.PHONY: demo test quick lint bench generate lock java services

demo: java .venv/.ready
	.venv/bin/python scripts/demo.py

test: java services lint .venv-compat/.ready .venv-sail/.ready
	.venv/bin/pytest --numprocesses 2 --dist loadfile
	.venv-compat/bin/pytest -m compat --ignore tests/engine/reporting

quick: java lint
	.venv/bin/pytest --numprocesses 2 --dist loadfile -m "not slow and (compat or not spark)"

lint: .venv/.ready
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports --no-logo

bench: java .venv/.ready
	.venv/bin/python -m benchmarks $(ARGS)

generate: .venv/.ready
	.venv/bin/python scripts/generate.py

lock:
	$(PIN) pyproject.toml requirements/dev.in -o requirements/dev.txt
	$(PIN) pyproject.toml requirements/compat.in -o requirements/compat.txt
	$(PIN) requirements/sail.in -o requirements/sail.txt

java:
	@scripts/system-packages.sh java

services:
	@scripts/system-packages.sh postgresql chromium git

.venv/.ready: requirements/dev.txt pyproject.toml
	@scripts/system-packages.sh venv
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet "$$(grep '^uv==' $<)"
	$(UV) pip install --quiet --compile-bytecode --python .venv -r $<
	$(UV) pip install --quiet --python .venv --no-deps --no-build-isolation --editable .
	touch $@

.venv-compat/.ready: requirements/compat.txt .venv/.ready
	$(PYTHON) -m venv --without-pip .venv-compat
	$(UV) pip install --quiet --compile-bytecode --python .venv-compat -r $<
	$(UV) pip install --quiet --python .venv-compat --no-deps --no-build-isolation --editable .
	touch $@

.venv-sail/.ready: requirements/sail.txt .venv/.ready
	$(PYTHON) -m venv --without-pip .venv-sail
	$(UV) pip install --quiet --python .venv-sail -r $<
	touch $@
