# TypeScript models: the checks of their runner, and the runtimes that tests/runtimes.py finds by the versions here.
# CMake bundles the runner itself: cmake/Languages.cmake.

BUN_VERSION := 1.3.11
DENO_VERSION := 2.8.0
NODEJS_VERSION := 25.2.1
RUNTIMES := $(CACHE)/runtimes-$(BUN_VERSION)-$(DENO_VERSION)-$(NODEJS_VERSION)/.installed
RUNNER := src/run/languages/typescript/runner
RUNNER_MODULES := $(RUNNER)/node_modules/.package-lock.json

TEST_NEEDS += $(RUNTIMES) $(RUNNER_MODULES)
LINTS += lint-runner

.PHONY: lint-runner format-runner

$(RUNTIMES): | venv
	$(PYTHON) scripts/conda_install.py $(@D) bun=$(BUN_VERSION) deno=$(DENO_VERSION) nodejs=$(NODEJS_VERSION)

$(RUNNER_MODULES): $(RUNNER)/package-lock.json
	@scripts/setup.sh build
	cd $(RUNNER) && npm ci --include=dev --prefer-offline --no-audit --no-fund --loglevel=error

lint-runner: $(RUNNER_MODULES)
	cd $(RUNNER) && npm run --silent lint

format: format-runner
format-runner: $(RUNNER_MODULES)
	cd $(RUNNER) && npm run --silent format
