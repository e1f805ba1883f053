# SPDX-License-Identifier: MIT
# The importers: each folder but common becomes a plug-in, and takes what it needs from there.

IMPORT_FORMATS := $(filter-out common,$(sort $(notdir $(patsubst %/,%,$(dir \
	$(wildcard userspace/import/*/*.c))))))
IMPORT_PLUGINS := $(IMPORT_FORMATS:%=$(O)/lib/triga/import-%.so)
IMPORT_COMMON := $(O)/obj/userspace/import/common.a
ONNX_PLUGIN := $(O)/lib/triga/import-onnx.so

import_objects = $(call objects,$(sort $(wildcard \
	userspace/import/$(1)/*.c userspace/import/$(1)/*/*.c)))
IMPORT_OBJECTS := $(call import_objects,*)

OBJECTS += $(IMPORT_OBJECTS)
PRODUCTS += $(IMPORT_PLUGINS)
PLUGINS += $(IMPORT_PLUGINS)

$(IMPORT_OBJECTS): PART_CFLAGS := -Iuserspace/import

$(IMPORT_COMMON): $(call import_objects,common)
	$(call say,AR,$@) rm -f $@ && $(AR) rcs $@ $^

$(foreach format,$(IMPORT_FORMATS),$(eval \
	$(O)/lib/triga/import-$(format).so: $(call import_objects,$(format))))

$(IMPORT_PLUGINS): $(IMPORT_COMMON) $(LIBRARY)
	@mkdir -p $(@D)
	$(call say,LD,$@) $(CC) -shared $(BASE_LDFLAGS) -Wl,-z,defs,-rpath,'$$ORIGIN/..' $(LDFLAGS) \
		$(filter %.o,$^) $(IMPORT_COMMON) -L$(O)/lib -ltriga -lm -o $@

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
