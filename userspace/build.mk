# SPDX-License-Identifier: MIT
# libtriga: the core, and the backends that have added themselves to BUILTIN_OBJECTS.

CORE_OBJECTS := $(call objects,$(sort $(wildcard \
	$(patsubst %,userspace/%/*.c,base trace ir ir/ops passes sched runtime))))
LIBRARY_OBJECTS := $(CORE_OBJECTS) $(BUILTIN_OBJECTS)
LIBRARY := $(O)/lib/libtriga.so

OBJECTS += $(LIBRARY_OBJECTS)
PRODUCTS += $(LIBRARY)

$(CORE_OBJECTS): PART_CFLAGS := -Iuserspace

# nodelete: a thread's exit runs a destructor of ours, even after dlclose().
$(LIBRARY).$(VERSION): $(LIBRARY_OBJECTS) userspace/libtriga.map
	@mkdir -p $(@D)
	$(call say,LD,$@) $(CC) -shared $(BASE_LDFLAGS) \
		-Wl,-soname,$(SONAME),--version-script,userspace/libtriga.map \
		-Wl,-z,defs,-z,nodelete,-Bsymbolic-functions $(LDFLAGS) $(LIBRARY_OBJECTS) -lm -o $@

$(LIBRARY): $(LIBRARY).$(VERSION)
	@ln -sf $(<F) $(@D)/$(SONAME)
	@ln -sf $(SONAME) $@
