# SPDX-License-Identifier: MIT
# The importers: one plug-in for each format.

WIRE_OBJECTS := $(call objects,$(sort $(wildcard userspace/import/wire/*.c)))
ONNX_OBJECTS := $(call objects,$(sort $(wildcard \
	userspace/import/onnx/*.c userspace/import/onnx/ops/*.c)))
ONNX_PLUGIN := $(O)/lib/triga/import-onnx.so

OBJECTS += $(WIRE_OBJECTS) $(ONNX_OBJECTS)
PRODUCTS += $(ONNX_PLUGIN)
PLUGINS += $(ONNX_PLUGIN)

$(WIRE_OBJECTS) $(ONNX_OBJECTS): PART_CFLAGS := -Iuserspace/import

$(ONNX_PLUGIN): $(WIRE_OBJECTS) $(ONNX_OBJECTS) $(LIBRARY)
	@mkdir -p $(@D)
	$(call say,LD,$@) $(CC) -shared $(BASE_LDFLAGS) -Wl,-z,defs,-rpath,'$$ORIGIN/..' $(LDFLAGS) \
		$(filter %.o,$^) -L$(O)/lib -ltriga -lm -o $@

FUZZ_OBJECT := $(call objects,selftests/fuzz/onnx.c)
FUZZ_SECONDS ?= 120
OBJECTS += $(FUZZ_OBJECT)

$(O)/tests/fuzz/onnx: $(FUZZ_OBJECT) $(LIBRARY) | $(ONNX_PLUGIN)
	@mkdir -p $(@D)
	$(call link_test,-fsanitize=fuzzer -ltriga)

# Clang links its sanitizers into the program alone, so the libraries must leave symbols open.
.PHONY: fuzz-onnx
## fuzz-onnx: fuzz the ONNX importer and planning for FUZZ_SECONDS (120); finds go to build/fuzz
fuzz-onnx:
	@$(call provide,clang libclang-rt-dev,numpy onnx onnxruntime)
	@$(MAKE) O=$(O)/fuzz CC=clang CFLAGS="-O1 -g -fsanitize=fuzzer-no-link" \
		SANITIZE=address,undefined LDFLAGS=-Wl,-z,undefs $(O)/fuzz/tests/fuzz/onnx
	@$(PYTHON) selftests/models/write_seeds.py $(O)/fuzz/corpus
	@ASAN_OPTIONS=allocator_may_return_null=1:max_allocation_size_mb=256 $(O)/fuzz/tests/fuzz/onnx \
		-max_total_time=$(FUZZ_SECONDS) -timeout=20 -malloc_limit_mb=1000000 \
		-artifact_prefix=$(O)/fuzz/ $(O)/fuzz/corpus
