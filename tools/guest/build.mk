# SPDX-License-Identifier: MIT
# The QEMU guest in which the kernel modules run.

## KERNEL=NAME: the guest's kernel: stock (Debian's 6.12), debug (KASAN and lockdep) or newest
KERNEL ?= stock

GUEST_PACKAGES = $(REFNPU_PACKAGES) $(GPU_PACKAGES) $(BPF_PACKAGES) busybox-static cpio kmod \
	libcmocka-dev libelf1 libvulkan1 mesa-vulkan-drivers qemu-system-x86 xz-utils \
	$(KSELFTEST_PACKAGES_i386) $(GUEST_PACKAGES_$(KERNEL))
GUEST_PACKAGES_stock := pahole
GUEST_PACKAGES_debug := bc bison flex libelf-dev libssl-dev perl
GUEST_PACKAGES_newest := debian-archive-keyring mmdebstrap

# How many times longer the tests make their jobs, and their patience.
GUEST_SLOWDOWN = $(if $(filter debug,$(KERNEL)),5,1)

GUEST_KERNEL = $(DOWNLOADS)/kernel-$(KERNEL)
GUEST_MODULES = $(O)/modules/$(KERNEL)
GUEST = tools/guest/boot.sh --kernel "$(GUEST_KERNEL)" --modules $(GUEST_MODULES) --build $(O) \
	$(if $(filter debug,$(KERNEL)),--fast)

# $(call guest_kbuild,FOLDER,ARGUMENTS)
define guest_kbuild
$(call stage_modules,$(1))
$(call say,KBUILD,$(1)) env -u MAKEFLAGS -u MAKELEVEL -u O -u CC -u CFLAGS -u LDFLAGS \
	"$(GUEST_KERNEL)/kbuild" $(abspath $(1)) -j$(shell nproc) $(if $(V),,-s) \
	TRIGA_TESTS=1 $(if $(WERROR),KCFLAGS=-Werror) $(2)
endef

.PHONY: guest-kernel guest-modules guest-parts guest-ready guest-shell check-kernel bench-kernel
guest-kernel:
	@tools/guest/get-kernel.sh $(KERNEL) "$(GUEST_KERNEL)"

guest-modules: guest-kernel
	$(call guest_kbuild,$(GUEST_MODULES),modules)

guest-parts: guest-modules refnpu kmod-tests

guest-ready:
	@tools/scripts/install-packages.sh $(sort $(BUILD_PACKAGES) $(GUEST_PACKAGES))
	@$(MAKE) $(JOBS) --silent all guest-parts

## guest-shell: open a shell in a guest that has the NPU and the modules; RUN=COMMAND runs that
guest-shell: guest-ready
	@$(GUEST) $(if $(RUN),-- sh -c $(call quote,$(value RUN)))

## check-kernel: run the modules' tests in the guest; also try KERNEL=debug and KERNEL=newest
check-kernel: guest-ready
	@$(call provide,nodejs,numpy onnx pytest $(PERFETTO_MODULE))
	@TRIGA_TEST_FULL=1 $(CHECK) kernel

## ARM64_KERNEL=NAME: the kernel of check-arm64: arm64 (Debian's 6.12), or arm64-16k for such pages
ARM64_KERNEL ?= arm64

.PHONY: check-arm64 arm64-run
## check-arm64: cross-build the modules, and run any driver's kselftests on the template, in QEMU
check-arm64:
	@$(if $(filter arm64 arm64-16k,$(ARM64_KERNEL)),,$(error ARM64_KERNEL is arm64 or arm64-16k))
	@tools/scripts/install-packages.sh $(BUILD_PACKAGES) $(KSELFTEST_PACKAGES_arm64) cpio kmod \
		libdrm-dev libelf1 qemu-system-arm xz-utils
	@$(MAKE) $(JOBS) --silent KERNEL=$(ARM64_KERNEL) arm64-run

# The modules get no BTF, which only the profiler reads.
arm64-run: guest-kernel kselftests-template-arm64
	$(call guest_kbuild,$(GUEST_MODULES),CONFIG_DEBUG_INFO_BTF_MODULES= modules)
	@$(GUEST) --load triga --load template_npu --load triga_softnpu \
		--folder $(O)/kselftests/template-arm64 -- ./run.sh </dev/null

## bench-kernel: time jobs beside bare doorbell round trips, and a camera's frames, in the guest
bench-kernel: guest-ready
	@$(GUEST) --fast -- sh -c '$(O)/tests/kmod/bench_latency && $(O)/tests/kmod/bench_frames'

.PHONY: trace-picture
## trace-picture: trace a net of three branches in the guest, and draw Documentation/trace.svg
trace-picture: guest-ready
	@$(call provide,,)
	@$(GUEST) --fast -- $(CLI) trace -o $(O)/trace.json -- \
		$(O)/tests/kmod/test_trace --scene branches
	@$(PYTHON) tools/profiler/picture.py $(O)/trace.json >$(O)/trace.svg
	@mv $(O)/trace.svg Documentation
