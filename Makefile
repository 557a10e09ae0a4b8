PYTHON ?= python3
PREFIX ?= $(HOME)/.local

BIN := .venv/bin
LIB := $(PREFIX)/lib/flux
NEEDS_PYTHON := import sys; sys.exit("flux needs Python 3.11 or later. Try: make PYTHON=python3.12" if sys.version_info < (3, 11) else 0)

.PHONY: run test lint test-real try bench docs check-install install uninstall clean

run: .venv/.run
	@$(BIN)/flux $(ARGS)

test: .venv/.dev
	$(BIN)/pytest -q -n 4 $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check -q flux tests scripts
	$(BIN)/mypy
	$(BIN)/lint-imports

test-real: .venv/.dev
	scripts/real-model test

try: .venv/.run
	@scripts/real-model try

bench: .venv/.dev
	$(BIN)/python -m tests.bench $(ARGS)

docs: .venv/.run
	$(BIN)/python -m scripts.manual

check-install: .venv/.dev
	$(BIN)/pytest -q -m install tests/install

install:
	@$(PYTHON) -c '$(NEEDS_PYTHON)'
	$(PYTHON) -m venv --clear "$(LIB)"
	"$(LIB)/bin/pip" install -q .
	rm -rf build
	mkdir -p "$(PREFIX)/bin" "$(PREFIX)/share/man/man1"
	ln -sf ../lib/flux/bin/flux "$(PREFIX)/bin/flux"
	install -m 644 man/flux.1 "$(PREFIX)/share/man/man1/flux.1"

uninstall:
	rm -rf "$(LIB)" "$(PREFIX)/bin/flux" "$(PREFIX)/share/man/man1/flux.1"

clean:
	rm -rf .venv .cache .*_cache build dist *.egg-info

$(BIN)/pip:
	@$(PYTHON) -c '$(NEEDS_PYTHON)'
	$(PYTHON) -m venv .venv

.venv/.run: setup.cfg | $(BIN)/pip
	$(BIN)/pip install -q -e .
	@touch $@

.venv/.dev: setup.cfg | $(BIN)/pip
	$(BIN)/pip install -q -e '.[dev]'
	@touch $@ .venv/.run
