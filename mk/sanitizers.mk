# Checks that need a build of their own, and so stay out of CI.

FUZZ_SECONDS ?= 60
FUZZERS ?= $(notdir $(wildcard tests/fuzz/seeds/*))
TSAN_TESTS ?= $(addprefix tests/e2e/test_,run.py sinks.py python_models.py outside_connectors.py watch.py explorer_api.py lsp.py)

# $(call sanitized_build,FOLDER,FLAGS,TARGET)
define sanitized_build
	@scripts/setup.sh build
	@scripts/setup.sh sanitize
	@test -f $(1)/build.ninja || cmake -S . -B $(1) -G Ninja -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22 \
	  -DCMAKE_CXX_COMPILER_LAUNCHER=env -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=mold \
	  -DCMAKE_CXX_FLAGS="-O0 -g1 -Wno-deprecated-declarations $(2)"
	@cmake --build $(1) -j $(JOBS) --target $(3)
endef

FUZZ_FLAGS := -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS
# What a fuzzer learns stays in build-fuzz/corpus, and an input that fails is written to build-fuzz/NAME-crash-HASH.
FUZZ_ARGUMENTS = -max_total_time=$(FUZZ_SECONDS) -max_len=2048 -timeout=30 -verbosity=0 -print_funcs=0 -print_final_stats=1 \
  -artifact_prefix=build-fuzz/$*- build-fuzz/corpus/$* tests/fuzz/seeds/$*

.PHONY: build-fuzz build-tsan fuzz test-tsan

build-fuzz:
	$(call sanitized_build,build-fuzz,$(FUZZ_FLAGS),fuzzers)

build-tsan:
	$(call sanitized_build,build-tsan,-fsanitize=thread,headwater)

fuzz: $(addprefix fuzz-,$(FUZZERS))

fuzz-%: tests/fuzz/%.cpp build-fuzz
	@mkdir -p build-fuzz/corpus/$*
	build-fuzz/fuzz_$* $(FUZZ_ARGUMENTS)

fuzz-%: tests/fuzz/%.py venv
	@mkdir -p build-fuzz/corpus/$*
	PYTHONPATH=python $(VENV)/bin/uv run -q --no-project --python $(PYTHON) --with atheris==3.0.0 $< $(FUZZ_ARGUMENTS)

test-tsan: build-tsan venv
	@scripts/setup.sh test
	@ln -sf $(VENV)/bin/uv build-tsan/uv
	HEADWATER=$(CURDIR)/build-tsan/headwater TSAN_OPTIONS="halt_on_error=1 ignore_noninstrumented_modules=1" \
	  $(PYTHON) -m pytest -m "not long" $(TSAN_TESTS)
