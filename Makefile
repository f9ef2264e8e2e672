# Every target sets up what it needs in $(VENV).
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-slow lint

demo: $(VENV)/.product
	$(BIN)/oncozoo fit aifsdl_pcd --data wdbc --out runs/demo

test: $(VENV)/.tools
	$(BIN)/pytest -n 2

test-slow: $(VENV)/.tools
	$(BIN)/pytest -n 2 -m slow

# mypy needs the folders under their installed names, so it reads a freshly built wheel.
lint: $(VENV)/.tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build
	$(BIN)/pip install --quiet --no-deps --no-compile --target build/typed .
	cd build/typed && $(abspath $(BIN))/mypy --config-file $(CURDIR)/pyproject.toml oncozoo

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.product: setup.cfg | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.tools: setup.cfg | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[test]'
	touch $@ $(VENV)/.product
