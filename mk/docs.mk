# `make docs` writes the pages that are generated from the code. `make test` fails while one is stale.

.PHONY: docs
docs: build
	python3 scripts/write_diagnostics.py build/headwater > build/diagnostics.md
	mv build/diagnostics.md docs/diagnostics.md
