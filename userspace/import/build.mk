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

.PHONY: ops-table
## ops-table: write Documentation/ops.md again, after a format or backend has gained an op
ops-table: $(IMPORT_PLUGINS)
	@python3 -B tools/scripts/ops_table.py . $(O) >$(O)/ops.md
	@mv $(O)/ops.md Documentation/ops.md
