# For a CUDA build of torch, name its index: make run TORCH_INDEX=https://download.pytorch.org/whl/cu130
PYTHON ?= python3
TORCH ?= torch==2.13.0
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
PIP := $(BIN)/python -m pip install --quiet

.PHONY: run test
run: .venv/ready
	$(BIN)/python app.py

test: .venv/ready-to-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -q

# torch goes in first, from a local wheel if pip knows of one, so that nothing else pulls in a CUDA build.
# basic-pitch is wanted only for its ONNX weights; its dependencies include TensorFlow.
.venv/ready: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(PIP) --no-deps --no-index $(TORCH) 2>/dev/null || $(PIP) $(TORCH) --index-url $(TORCH_INDEX)
	$(PIP) -e ".[audio]"
	$(PIP) --no-deps basic-pitch==0.4.0
	touch $@

.venv/ready-to-test: .venv/ready
	$(PIP) -e ".[dev]"
	touch $@
