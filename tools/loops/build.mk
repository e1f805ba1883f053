# SPDX-License-Identifier: MIT
# The check of the CPU kernels' inner loops: this machine's sets, and those of AArch64.

LLVM_MCA ?= llvm-mca-19
LOOP_PACKAGES := $(if $(filter aarch64,$(ARCH)),,gcc-aarch64-linux-gnu libc6-dev-arm64-cross)
# Whatever is compiled for an instruction set. Portable C is the compiler's business.
LOOP_OBJECTS := $(filter-out %portable.o, \
	$(foreach object,$(CPU_OBJECTS),$(if $(findstring /kernels/,$(object:$(O)/%=%)),$(object))))
LOOP_LISTS := $(O)/loop-objects $(if $(LOOP_PACKAGES),$(O)/aarch64/loop-objects)

.PHONY: inner-loops loop-objects $(O)/loop-objects
## inner-loops: fail if a kernel's inner loop spills, and estimate NEON's; try LOOPS_FLAGS=--help
inner-loops:
	@$(call provide,$(LOOP_PACKAGES) llvm-19)
	@$(MAKE) $(JOBS) --silent loop-objects
	@$(PYTHON) tools/loops/inner_loops.py --mca $(LLVM_MCA) $(LOOPS_FLAGS) $$(cat $(LOOP_LISTS))

# The cross build is that of the suite aarch64, so that neither compiles it again.
loop-objects: $(O)/loop-objects
	$(if $(LOOP_PACKAGES),@$(MAKE) O=$(O)/aarch64 CC=aarch64-linux-gnu-gcc CFLAGS="-O2 -g1" \
		$(O)/aarch64/loop-objects)

$(O)/loop-objects: $(LOOP_OBJECTS)
	@printf '%s\n' $^ >$@
