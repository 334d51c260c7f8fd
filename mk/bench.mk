# `make bench` runs every bench/bench_NAME.py, and `make bench-NAME` runs one.

BENCHMARKS := $(patsubst bench/bench_%.py,bench-%,$(wildcard bench/bench_*.py))

.PHONY: bench
bench: $(BENCHMARKS)

bench-%: build venv
	@scripts/setup.sh bench
	@scripts/setup.sh test
	PYTHONPATH=tests:python $(PYTHON) bench/bench_$*.py
