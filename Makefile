# Each target makes its own virtual environment. Only Python 3.10 or later is needed.

PYTHON ?= python3
BAZEL ?= bazel
BIN := .venv/bin

.PHONY: demo test lint bazel-test test-oldest fuzz frameworks benchmarks

demo: .venv/.examples
	$(BIN)/python examples/ensemble_search.py

test: .venv/.dev
	$(BIN)/python -m pytest -q -n 2

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Without --batch, a server stays behind and holds the caller's pipes open.
# The slowest suites are left to `make test`.
bazel-test: .venv/.dev
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BAZEL) --batch run //:scoped-summary -- --version
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BAZEL) --batch test --test_output=errors \
		--test_tag_filters=-graph,-keras,-writer //:all

# On TensorFlow 2.15, the last with Estimator. It needs Python 3.10 or 3.11.
test-oldest: .venv-oldest/.installed
	.venv-oldest/bin/python -m pytest -q -n 2 --ignore tests/system

# The property tests, with fresh seeds instead of the fixed ones.
fuzz: .venv/.dev
	FRESH_SEEDS=1 $(BIN)/python -m pytest -q -n 2 $$(grep -rl --include '*_test.py' SEEDED tests)

# PyTorch and JAX are large. Without them, the tests that need them are skipped.
TORCH ?= torch
frameworks: .venv/.dev
	$(BIN)/python -m pip install -q "$(TORCH)" -e ".[frameworks]"

benchmarks: .venv/.dev
	for name in graph writing reading scale faults; do $(BIN)/python benchmarks/$$name.py || exit; done

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.examples .venv/.dev: .venv/.%: setup.cfg | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[$*]"
	touch $@

.venv-oldest/.installed: setup.cfg
	$(PYTHON) -m venv .venv-oldest
	.venv-oldest/bin/python -m pip install -q -e ".[plot,pandas]" \
		tensorflow==2.15.1 "setuptools<81" hypothesis pytest pytest-xdist tf-slim
	touch $@
