PYTHON ?= python3
BIN := .venv/bin
POSTILLA := $(BIN)/postilla
# The sample has a home of its own, so that it never mixes with your documents.
SAMPLE := QDRANT_URL= POSTILLA_DATABASE_URL= POSTILLA_HOME=.postilla-sample $(POSTILLA)
NO_DOCUMENTS := $(POSTILLA) status --json | grep '"documents": 0,' > /dev/null

# Passed through the environment, so that quotes and dollar signs in them stay text.
override Q := $(or $(value Q),Can I expense a taxi?)
override DOCS := $(value DOCS)
override QUESTIONS := $(value QUESTIONS)
override SET := $(or $(value SET),data/sample)
override HANDBOOKS := $(value HANDBOOKS)
export Q DOCS QUESTIONS SET HANDBOOKS

.PHONY: help ask ingest eval serve test lint bench judge

help: ## List these commands
	@sed -n 's/^\([a-z]*\):.*## /\1|/p' Makefile | awk -F'|' '{printf "make %-7s %s\n", $$1, $$2}'

ask: .venv/installed ## Answer Q="..." from your documents, or from the sample if there are none
	@if $(NO_DOCUMENTS); then $(use-sample) && $(SAMPLE) ask -- "$$Q"; \
	else $(POSTILLA) ask -- "$$Q"; fi

ingest: .venv/installed ## Index DOCS=folder; without DOCS, update what was indexed before
	@if [ -n "$$DOCS" ]; then $(POSTILLA) ingest -- "$$DOCS"; \
	elif $(NO_DOCUMENTS); then $(SAMPLE) ingest data/sample/docs && \
	  echo "That was the sample. For your own files: make ingest DOCS=folder"; \
	else $(POSTILLA) ingest; fi

eval: .venv/installed ## Score QUESTIONS=file on your documents; without it, score the sample
	@if [ -n "$$QUESTIONS" ] && ! { $(NO_DOCUMENTS) && [ -f "$$QUESTIONS" ]; }; then \
	  $(POSTILLA) eval -- "$$QUESTIONS"; \
	else $(use-sample) && $(SAMPLE) eval -- "$${QUESTIONS:-data/sample/questions.jsonl}"; fi

serve: .venv/installed ## Serve the web page and the API on http://127.0.0.1:8000
	@if $(NO_DOCUMENTS); then $(use-sample) && $(SAMPLE) serve; else $(POSTILLA) serve; fi

test: .venv/installed-dev ## Run the tests
	$(BIN)/pytest --numprocesses 2 --dist loadfile --durations 15

lint: .venv/installed-dev node_modules/installed ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	node_modules/.bin/biome ci --error-on-warnings

bench: .venv/installed ## Compare with Haystack and LlamaIndex on SET=folder, or on the sample
	$(BIN)/python -m benchmarks.peers "$$SET"

judge: .venv/installed-dev ## Rebuild the judge's weights from HANDBOOKS=folder; see docs/judge.md
	$(BIN)/python -m training "$$HANDBOOKS" build/training

define use-sample
echo "Using the sample policies. For your own: make ingest DOCS=folder" >&2 && \
$(SAMPLE) ingest data/sample/docs > /dev/null
endef

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
	"Postilla needs Python 3.11 or newer. Name one: make ask PYTHON=python3.12")'
	@echo "Setting up .venv; the first time takes a few minutes." >&2
	@$(PYTHON) -m venv .venv
	@echo "[1/2] Installing PyTorch" >&2
	@$(BIN)/python scripts/install_torch.py
	@echo "[2/2] Installing Postilla and its libraries" >&2
	@$(PIP_INSTALL) -e '.[ocr,postgres]'
	@touch $@

.venv/installed-dev: .venv/installed
	@echo "Installing the test tools" >&2
	@$(PIP_INSTALL) -e '.[ocr,postgres,dev]'
	@touch $@

node_modules/installed: package-lock.json
	@command -v npm > /dev/null || { echo "Linting the page needs Node.js and npm." >&2; exit 1; }
	@npm ci --silent --no-audit --no-fund
	@touch $@

PIP_INSTALL = $(BIN)/python -m pip install -qq --disable-pip-version-check -c constraints.txt
