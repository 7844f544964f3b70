PYTHON ?= python3
BIN := .venv/bin

SERVERS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/counterspeech-servers

.PHONY: run test test-platforms lint browser

run: .venv/installed
	$(BIN)/counterspeech serve $(ARGS)

test: .venv/installed browser
	$(BIN)/pytest -n 2 --dist worksteal $(ARGS)

test-platforms: .venv/installed browser
	PYTHON=$(PYTHON) tests/platforms/install.sh "$(SERVERS)"
	TEST_SERVERS="$(SERVERS)" $(BIN)/pytest -n 2 --dist worksteal -m servers $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/deno lint --rules-include=eqeqeq,no-eval --rules-exclude=no-window,no-window-prefix counterspeech/ui/static

browser: .venv/installed
	@test -n "$$CHROMIUM" || command -v chromium >/dev/null || command -v chromium-browser >/dev/null \
		|| $(BIN)/playwright install chromium \
		|| { echo "The tests need Chromium. Install it (apt-get install chromium), or set CHROMIUM to its path."; exit 1; }

.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit("Python 3.11 or later is needed: make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --no-compile -r requirements.txt
	$(BIN)/pip install --no-deps -e .
	touch $@
