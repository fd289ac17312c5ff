PYTHON ?= python3
BIN := .venv/bin
NATIVE := CMakeLists.txt $(shell find cpp -type f)
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: run test lint sanitize bench

run: .venv/has-core
	$(BIN)/emgp run --plugin cema

test: .venv/has-test
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

lint: .venv/has-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/clang-format --dry-run --Werror $(shell git ls-files '*.cpp' '*.hpp' '*.c' '*.h')

# The tests of the kernels, on an extension built with AddressSanitizer and UBSan (GCC, Linux).
sanitize: .venv/has-test .venv/has-lint
	$(BIN)/cmake -B build/sanitize -G Ninja -DEMGP_SANITIZE=ON -DCMAKE_COMPILE_WARNING_AS_ERROR=ON \
		-DPython_EXECUTABLE="$(CURDIR)/$(BIN)/python" -Dpybind11_DIR="$$($(BIN)/pybind11-config --cmakedir)"
	$(BIN)/cmake --build build/sanitize
	LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)" \
		ASAN_OPTIONS=detect_leaks=0 EMGP_TEST_EXTENSION="$$(echo build/sanitize/_native*.so)" \
		$(BIN)/pytest -m native --capture=sys --numprocesses auto --maxprocesses 4

bench: .venv/has-test .venv/has-bench
	$(BIN)/pytest benchmarks

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-core: pyproject.toml constraints.txt $(NATIVE) | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

# An extra's packages, without building the extension again.
.venv/has-%: .venv/has-core
	$(BIN)/python -c "import tomllib; extras = tomllib.load(open('pyproject.toml', 'rb'))['project']\
	['optional-dependencies']; print(*extras['$*'], sep='\n')" > $@.txt
	$(BIN)/pip install --quiet --constraint constraints.txt --requirement $@.txt
	touch $@
