# The explorer's checks. CMake builds the page itself: src/serve/layer.cmake.

LINTS += lint-web

.PHONY: lint-web format-web

web/node_modules/.package-lock.json: web/package-lock.json
	@scripts/setup.sh build
	cd web && npm ci --include=dev --prefer-offline --no-audit --no-fund --loglevel=error

lint-web: web/node_modules/.package-lock.json
	cd web && npm run --silent lint
	@echo "tsc, ESLint and Prettier passed"

format: format-web
format-web: web/node_modules/.package-lock.json
	cd web && npm run --silent format
