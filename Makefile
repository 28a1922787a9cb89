# Needed only to fetch uv where it is missing. uv then finds Python 3.15 by itself.
PYTHON ?= python3
VERSION := $(shell cat .python-version)
BIN := .venv/bin
UV ?= $(or $(shell command -v uv),.uv/bin/uv)
# lime and odfpy publish only source archives, of pure Python. Nothing is ever compiled.
WHEELS_ONLY := --only-binary :all: --no-binary lime --no-binary odfpy
INSTALL := $(UV) pip install --python .venv --constraint requirements.lock $(WHEELS_ONLY) \
	--compile-bytecode --quiet
HAS_CURRENT_VENV := $(shell $(BIN)/python -V 2>/dev/null | grep -F "Python $(VERSION).")

.PHONY: run test docs lint pytest tools bench lock $(if $(HAS_CURRENT_VENV),,.venv/pyvenv.cfg)

run: .venv/.installed
	$(BIN)/scrm

# mypy uses one core for minutes, so the tests run beside it.
test: .venv/.installed-for-tests tools
	$(MAKE) --no-print-directory --jobs 2 lint pytest

lint: .venv/.installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Two test processes that each start a thread per core would spend their time waiting on each other.
pytest: .venv/.installed-for-tests
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

docs: .venv/.installed-for-tests
	$(BIN)/python -m scripts.update_python_reference

tools: .venv/.installed-for-tests
	sh tests/install_tools.sh

# About an hour and a half. Name a few to run only those: make bench BENCHMARKS="ui_latency scale"
BENCHMARKS ?= backorders explanations decisions networks lab demand reading outcomes scenarios \
	leakage_detection dataset studies ui_latency table_shapes scale workshop
bench: .venv/.installed-for-tests tools | $(UV)
	UV=$(abspath $(UV)) bash -c 'set -o pipefail; for name in $(BENCHMARKS); do echo "## $$name"; \
		$(BIN)/python -u -m benchmarks.$$name || exit; done | tee benchmarks/latest.md'
	@echo "| Task | Peer | SCRM, s | Peer, s | Ratio | Quality, SCRM / peer |"
	@sed -n '/× |/p' benchmarks/latest.md

# Pins that still fit are kept; add UPGRADE=--upgrade to move them all.
lock: | $(UV)
	$(UV) pip compile pyproject.toml --all-extras --universal --python-version $(VERSION) \
		$(WHEELS_ONLY) --no-header --no-annotate --quiet -o requirements.lock $(UPGRADE)

.uv/bin/uv:
	@echo "Fetching the installer, uv, into .uv."
	$(PYTHON) -m pip install --quiet --only-binary :all: --upgrade --target .uv uv

.venv/pyvenv.cfg: | $(UV)
	@if [ -e .venv ]; then \
		echo "Replacing .venv, which is not Python $(VERSION). Your tables and runs are not in it."; fi
	$(UV) venv --quiet --clear --seed --python $(VERSION) .venv

.venv/.installed: pyproject.toml requirements.lock .venv/pyvenv.cfg | $(UV)
	@echo "Installing into .venv. The first time takes about a minute."
	$(INSTALL) --editable .
	touch $@

.venv/.installed-for-tests: pyproject.toml requirements.lock .venv/pyvenv.cfg | $(UV)
	$(INSTALL) --editable '.[test]'
	touch $@ .venv/.installed
