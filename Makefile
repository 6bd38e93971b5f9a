# Each target makes its own virtual environment. Only Python 3.10 or later is needed.

PYTHON ?= python3
BAZEL ?= bazel
BIN := .venv/bin

.PHONY: demo test docs lint bazel-test test-oldest test-newest fuzz frameworks benchmarks

demo: .venv/.examples
	$(BIN)/python examples/ensemble_search.py

# With REQUIRE_FRAMEWORKS=1, also the slowest tests and those that need what `make frameworks` installs.
test: .venv/.dev
	QUICK=1 $(BIN)/python -m pytest -q -n 2

docs: .venv/.docs
	$(BIN)/python tools/command_reference.py > docs/command.md
	PATH="$(CURDIR)/$(BIN):$$PATH" NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Without --batch, a server stays behind and holds the caller's pipes open.
# This builds every target, and runs enough suites to show that they work. `make test` runs them all.
bazel-test: .venv/.dev
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BAZEL) --batch run //:scoped-summary -- --version
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BAZEL) --batch test --test_output=errors \
		--test_env=QUICK=1 --test_tag_filters=names,tab,testing //:all

# The suites that lean on a library, at the lowest versions that setup.cfg allows. TensorFlow 2.15
# needs Python 3.10 or 3.11.
OLDEST_SUITES := graph kinds events tab adanet_test.py keras_test.py keras_resume_test.py \
	report_test.py stats_test.py testing_test.py analysis/saved_test.py analysis/verdict_test.py \
	cli/rank_test.py reader/logs_test.py reader/other_writers_test.py reader/sidefiles_test.py \
	writer/filewriter_test.py writer/run_test.py
test-oldest: .venv-oldest/.installed
	.venv-oldest/bin/python -m pytest -q -n 2 $(addprefix tests/,$(OLDEST_SUITES))

# The suites that lean on Python itself, for its threads, forks or argparse. TensorFlow has no build
# for the newest Python, so this also shows that the rest works without it.
NEWEST_PYTHON ?= python3.14
NEWEST_SUITES := writer loop tab cli/command_test.py cli/dialogue_test.py analysis/saved_test.py
test-newest: .venv-newest/.installed
	.venv-newest/bin/python -m pytest -q -n 2 $(addprefix tests/,$(NEWEST_SUITES))

# The property tests, with fresh seeds instead of the fixed ones.
fuzz: .venv/.dev
	FRESH_SEEDS=1 $(BIN)/python -m pytest -q -n 2 $$(grep -rl --include '*_test.py' SEEDED tests)

# PyTorch and JAX are large. Without them, the tests that need them are skipped.
TORCH ?= torch
frameworks: .venv/.dev
	$(BIN)/python -m pip install -q "$(TORCH)" -e ".[frameworks]"

benchmarks: .venv/.dev
	for name in graph writing release arrays reading scale remote study verdict report tab faults; do $(BIN)/python benchmarks/$$name.py || exit; done

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.examples .venv/.dev .venv/.docs: .venv/.%: setup.cfg | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[$*]"
	touch $@

.venv-oldest/.installed: setup.cfg
	$(PYTHON) -m venv .venv-oldest
	$(PYTHON) tools/requirements.py --lowest pandas remote > .venv-oldest/wanted.txt
	.venv-oldest/bin/python -m pip install -q -r .venv-oldest/wanted.txt \
		hypothesis joblib pytest pytest-xdist "scikit-learn<1.6" tf-slim \
		gin-config gym==0.23.0 tensorflow-hub==0.15.0 tensorflow-probability==0.23.0
	.venv-oldest/bin/python -m pip install -q --no-deps \
		tensorflow-gan==2.1.0 tf-agents==0.19.0 tf-models-official==2.15.0
	touch $@

.venv-newest/.installed: setup.cfg
	$(NEWEST_PYTHON) -m venv .venv-newest
	$(PYTHON) tools/requirements.py --without tensorflow pandas remote > .venv-newest/wanted.txt
	.venv-newest/bin/python -m pip install -q -r .venv-newest/wanted.txt \
		hypothesis joblib pytest pytest-xdist
	touch $@
