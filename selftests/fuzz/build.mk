# SPDX-License-Identifier: MIT
# `make fuzz-NAME`: one instrumented program for all formats, and a corpus for each.

FUZZ_FORMATS := $(IMPORT_FORMATS) triga
FUZZ_TARGETS := $(FUZZ_FORMATS:%=fuzz-%)
FUZZ_PROGRAM := $(O)/fuzz/tests/fuzz/model
FUZZ_SECONDS ?= 600

# As under any cap on memory, a huge allocation fails. Where a parser asks for one, that is a find.
FUZZ_ENVIRONMENT := ASAN_OPTIONS=allocator_may_return_null=1:max_allocation_size_mb=64
FUZZ_LIMITS := -rss_limit_mb=2048 -malloc_limit_mb=1000000 -timeout=20 -max_len=65536

$(O)/tests/fuzz/model: $(call objects,selftests/fuzz/model.c) $(LIBRARY) | $(IMPORT_PLUGINS)
	@mkdir -p $(@D)
	$(call link_test,-fsanitize=fuzzer -ltriga)

.PHONY: fuzz-program $(FUZZ_TARGETS)

# Clang links its sanitizers into the program alone, so the libraries must leave symbols open.
# The macro turns off the checksums of .triga files, which no mutation would get past.
# Planning runs none of the vector kernels, which take minutes to instrument.
fuzz-program:
	@$(call provide,clang libclang-rt-dev,$(LINT_MODULES) pytest)
	@$(MAKE) $(JOBS) O=$(O)/fuzz CC=clang CFLAGS="-O1 -g1 -fsanitize=fuzzer-no-link" \
		CPPFLAGS=-DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION SANITIZE=address,undefined \
		CPU_KERNEL_CFLAGS=-fno-sanitize=all LDFLAGS=-Wl,-z,undefs $(FUZZ_PROGRAM)

## fuzz-FORMAT: fuzz one format's parser and planning for FUZZ_SECONDS (600); finds go to build/fuzz
$(FUZZ_TARGETS): fuzz-%: fuzz-program
	@$(if $(filter triga,$*),$(MAKE) $(JOBS) --silent $(CLI) $(ONNX_PLUGIN))
	@TRIGA_BUILD=$(O) $(PYTHON) selftests/fuzz/corpus.py $* $(O)/fuzz/corpus-$*
	@$(FUZZ_ENVIRONMENT) $(FUZZ_PROGRAM) $(FUZZ_LIMITS) -max_total_time=$(FUZZ_SECONDS) \
		-artifact_prefix=$(O)/fuzz/$*- $(O)/fuzz/corpus-$*
