# Neovim, for tests/e2e/test_lsp.py, which reads its version from this file, and the extension for VS Code.

NVIM_VERSION := 0.12.2
NVIM := $(CACHE)/nvim-$(NVIM_VERSION)/.installed

TEST_NEEDS += $(NVIM)
LINTS += lint-vscode

.PHONY: editors vscode lint-vscode
editors: $(NVIM)

$(NVIM): | venv
	$(PYTHON) scripts/conda_install.py $(@D) nvim=$(NVIM_VERSION)

editors/vscode/node_modules/.package-lock.json: editors/vscode/package-lock.json
	@scripts/setup.sh build
	cd editors/vscode && npm ci --include=dev --prefer-offline --no-audit --no-fund --loglevel=error

lint-vscode: editors/vscode/node_modules/.package-lock.json
	cd editors/vscode && npm run --silent lint && npm run --silent build

# A folder that VS Code installs as it is.
vscode: editors/vscode/node_modules/.package-lock.json
	cd editors/vscode && npm run --silent build
	mkdir -p build/vscode && cp -r editors/vscode/package.json editors/vscode/dist LICENSE build/vscode/
