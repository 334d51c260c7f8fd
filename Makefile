# Entry points. Each installs what it needs. mk/*.mk add their own targets, and join in through
# the variables LINTS and TEST_NEEDS.

BUILD_TYPE ?= Release
JOBS ?= $(shell nproc)
CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/headwater
VENV ?= $(CURDIR)/.venv
PYTHON := $(VENV)/bin/python
REQUIREMENTS := $(wildcard requirements/*.txt)
CXX_FILES = $(shell find src tests -name '*.cpp' -o -name '*.hpp')

export HEADWATER_CACHE := $(CACHE)
# Without this, each Python that a test starts would compile its libraries anew.
unexport PYTHONDONTWRITEBYTECODE
# pip then compiles exactly as `make build` does, and finds every object in ccache.
wheel test-long: export CXX := $(or $(shell printenv CXX),c++)
wheel test-long: export CMAKE_ARGS := -DHEADWATER_WERROR=ON

LINTS := lint-cpp lint-python
TEST_NEEDS :=

.DEFAULT_GOAL := build
.PHONY: configure build build-tests venv demo test test-long lint lint-cpp lint-python format wheel clean

include $(wildcard mk/*.mk)

configure:
	@scripts/setup.sh build
	@grep -qsx 'CMAKE_BUILD_TYPE:STRING=$(BUILD_TYPE)' build/CMakeCache.txt && test -f build/build.ninja || \
	  cmake -S . -B build -G Ninja -DCMAKE_BUILD_TYPE=$(BUILD_TYPE) -DHEADWATER_DEVELOP=ON $(CMAKE_FLAGS)

build: configure
	@cmake --build build -j $(JOBS) --target headwater

build-tests: configure
	@cmake --build build -j $(JOBS)

venv:
	@scripts/setup.sh build
	@test -x $(VENV)/bin/uv || { python3 -m venv $(VENV) && $(PYTHON) -m pip install -q -r requirements/tools.txt; }
	@$(VENV)/bin/uv pip install -q --python $(PYTHON) $(addprefix -r ,$(REQUIREMENTS))
	@mkdir -p build && ln -sf $(VENV)/bin/uv build/uv

demo: build
	@rm -rf build/demo
	build/headwater init build/demo
	build/headwater run --project build/demo
	build/headwater query --project build/demo "from marts.customers order by all limit 5"

test: build-tests venv $(TEST_NEEDS)
	@scripts/setup.sh test
	ctest --test-dir build -j $(JOBS) --output-on-failure
	$(PYTHON) -m pytest -n $(JOBS) --dist loadfile -m "not long"

test-long: build venv $(TEST_NEEDS)
	@scripts/setup.sh test
	$(PYTHON) -m pytest -m long

lint: $(LINTS)

# Each folder of src/ is read as one unit, which also finds any two private names that would collide in a build.
lint-cpp:
	@scripts/setup.sh build
	@scripts/setup.sh lint
	@clang-format-22 --dry-run --Werror $(CXX_FILES)
	@cmake -S . -B build-lint -G Ninja -DHEADWATER_DEVELOP=ON -DHEADWATER_UNIT_SIZE=1000 \
	  -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON --log-level=WARNING
	@python3 scripts/tidy.py build-lint $(CACHE) $(JOBS)

lint-python: venv
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/ruff check .
	$(VENV)/bin/mypy

format: venv
	@scripts/setup.sh lint
	@clang-format-22 -i $(CXX_FILES)
	$(VENV)/bin/ruff format .

wheel: venv
	$(PYTHON) -m pip wheel --no-deps --wheel-dir dist .

clean:
	rm -rf build build-wheel dist
