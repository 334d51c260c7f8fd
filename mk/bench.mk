# `make bench` runs every bench/bench_NAME.py, and `make bench-NAME` runs one.
# ARGS goes to the script, as in `make bench-peers ARGS=--models=100`.

BENCHMARKS := $(patsubst bench/bench_%.py,bench-%,$(wildcard bench/bench_*.py))

.PHONY: bench
bench: $(BENCHMARKS)

bench-%: build venv servers
	@scripts/setup.sh bench
	@scripts/setup.sh test
	PYTHONPATH=tests:python $(PYTHON) bench/bench_$*.py $(ARGS)
