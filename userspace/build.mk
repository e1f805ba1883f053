# SPDX-License-Identifier: MIT
# libtriga: the core, and the backends that have added themselves to BUILTIN_OBJECTS.

CORE_OBJECTS := $(call objects,$(sort $(wildcard \
	$(patsubst %,userspace/%/*.c,base trace ir ir/ops passes sched runtime))))
LIBRARY_OBJECTS := $(CORE_OBJECTS) $(BUILTIN_OBJECTS)
LIBRARY := $(O)/lib/libtriga.so
# These files ask IS_STATIC, and are compiled once more for libtriga.a.
STATIC_VARIANTS := $(patsubst %,$(O)/obj/userspace/runtime/%.static.o,auto importer missing plugins)

OBJECTS += $(LIBRARY_OBJECTS) $(STATIC_VARIANTS)
PRODUCTS += $(LIBRARY) $(LIBRARY:.so=.a)

# Most of the core runs once for a model or a plan, and is compiled for size. These files hash,
# copy, compute many elements, or are on the path of each run.
HOT_OBJECTS := $(call objects,$(patsubst %,userspace/%.c, \
	$(addprefix base/,checksum digest fence hash pool types) trace/ring \
	$(addprefix ir/,element evaluate strided) \
	$(addprefix ir/ops/,binary conv matmul operand product reduce unary window) \
	$(addprefix runtime/,crew execution layout pipeline plan run)))

# With -g, debuggers and profilers find the frames in the debug information.
SMALL_CFLAGS := $(if $(filter -O2,$(CFLAGS)),$(if $(call has_header,stddef.h,-Oz),-Oz,-Os))
$(LIBRARY_OBJECTS): BASE_CFLAGS += $(if $(SMALL_CFLAGS),-fno-asynchronous-unwind-tables -fno-plt)

$(CORE_OBJECTS): PART_CFLAGS := -Iuserspace
$(filter-out $(HOT_OBJECTS),$(CORE_OBJECTS)) $(CPU_COLD_OBJECTS): PART_CFLAGS += $(SMALL_CFLAGS)

# Outside the kernels of the fast sets, only loops are aligned and only small functions copied.
DENSE_CFLAGS_x86_64 := -malign-data=abi -fno-partial-inlining -fno-thread-jumps
$(filter-out $(FAST_KERNEL_OBJECTS),$(LIBRARY_OBJECTS)): BASE_CFLAGS += $(if $(SMALL_CFLAGS), \
	$(call for_gcc,-falign-functions=1 -falign-jumps=1 -fno-inline-functions $(DENSE_CFLAGS_$(ARCH))))

# Relocations take 3% less of the file as bitmaps, where both the linker and the C library know them.
PACKED_RELOCATIONS = $(shell $(CC) -dM -E -include elf.h -x c /dev/null | grep -qw DT_RELR && \
	$(CC) -Wl,--help 2>&1 | grep -q 'z pack-relative-relocs' && echo -Wl,-z,pack-relative-relocs)

# As on Arm, the constants share the code's pages, and sections lie in the order that needs least
# padding.
DENSE_LDFLAGS := -Wl,-z,noseparate-code,--sort-section=alignment

# nodelete: a thread's exit runs a destructor of ours, even after dlclose().
$(LIBRARY).$(VERSION): $(LIBRARY_OBJECTS) userspace/libtriga.map
	@mkdir -p $(@D)
	$(call say,LD,$@) $(CC) -shared $(BASE_LDFLAGS) \
		-Wl,-soname,$(SONAME),--version-script,userspace/libtriga.map \
		-Wl,-z,defs,-z,nodelete,-Bsymbolic-functions,--build-id $(PACKED_RELOCATIONS) \
		$(DENSE_LDFLAGS) $(LDFLAGS) $(LIBRARY_OBJECTS) -lm -o $@

$(LIBRARY): $(LIBRARY).$(VERSION)
	@ln -sf $(<F) $(@D)/$(SONAME)
	@ln -sf $(SONAME) $@

$(STATIC_VARIANTS): PART_CFLAGS := -Iuserspace -DSTATIC_LIBRARY $(SMALL_CFLAGS)
$(O)/obj/%.static.o: %.c
	$(compile)

# An archive has one object, in which all but the public names are local and so cannot clash with a
# program's. Each function keeps its section, for --gc-sections.
define archive
@mkdir -p $(@D) && rm -f $@
$(call say,AR,$@) $(CC) -r -nostdlib -Wl,--force-group-allocation $^ -o $(@:.a=.o)
@$(shell $(CC) -print-prog-name=objcopy) --localize-hidden $(@:.a=.o)
@$(AR) rcsD $@ $(@:.a=.o) && rm $(@:.a=.o)
endef

$(LIBRARY:.so=.a): $(filter-out $(STATIC_VARIANTS:.static.o=.o),$(LIBRARY_OBJECTS)) $(STATIC_VARIANTS)
	$(archive)

# $(call side_library,NAME,OBJECTS AND OTHER PREREQUISITES,LINKER FLAGS) gives the rules for
# libtriga-NAME.so and .a, which stand on the public interface.
define side_library
SIDE_LIBRARIES += triga-$(1)
PRODUCTS += $(O)/lib/libtriga-$(1).so $(O)/lib/libtriga-$(1).a

$(O)/lib/libtriga-$(1).a: $(filter %.o,$(2))
	$$(archive)

$(O)/lib/libtriga-$(1).so.$(VERSION): $(2) $(LIBRARY) userspace/libtriga.map
	$$(call say,LD,$$@) $$(CC) -shared $$(BASE_LDFLAGS) \
		-Wl,-soname,$(SONAME:libtriga.%=libtriga-$(1).%),--version-script,userspace/libtriga.map \
		-Wl,-z,defs,--build-id,-rpath,'$$$$ORIGIN' $$(LDFLAGS) \
		$$(filter %.o,$$^) -L$(O)/lib $(3) -ltriga -lm -o $$@

$(O)/lib/libtriga-$(1).so: $(O)/lib/libtriga-$(1).so.$(VERSION)
	@ln -sf $$(<F) $$(@D)/$(SONAME:libtriga.%=libtriga-$(1).%)
	@ln -sf $(SONAME:libtriga.%=libtriga-$(1).%) $$@
endef
