# SPDX-License-Identifier: MIT
# The profiler's BPF programs, as bytes in the command. They are left out without clang or libbpf.

BPF_CC ?= clang
BPF_PACKAGES := clang libbpf-dev
BPF_PROGRAMS := $(O)/bpf/programs.inc
BPF_LOADER := $(call objects,tools/profiler/kernel.c)

ifeq ($(and $(shell command -v $(BPF_CC)),$(call has_header,bpf/libbpf.h)),yes)
$(BPF_LOADER): PART_CFLAGS += -DBPF_PROGRAMS='"$(abspath $(BPF_PROGRAMS))"'
$(BPF_LOADER): $(BPF_PROGRAMS)
endif

# The types that libbpf relocates come with -g. Debian keeps <asm/types.h> by architecture.
$(BPF_PROGRAMS): tools/profiler/bpf/programs.c $(wildcard tools/profiler/bpf/*.h)
	@mkdir -p $(@D)
	$(call say,BPF,$<) $(BPF_CC) -target bpf -O2 -g -Wall $(if $(WERROR),-Werror) \
		-idirafter /usr/include/$(shell $(BPF_CC) -print-multiarch 2>/dev/null) -c $< -o $(@:.inc=.o)
	@od -An -v -tu1 $(@:.inc=.o) | sed 's/[0-9]\+/&,/g' >$@
