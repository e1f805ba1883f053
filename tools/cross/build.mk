# SPDX-License-Identifier: MIT
# Builds for Arm on another machine, with Debian's cross compilers. The libraries that they link are
# unpacked in a sysroot among the downloads, and not installed.

## CROSS=arm64|armhf: what `cross` builds for; arm64 by default
CROSS ?= arm64

TRIPLET_arm64 := aarch64-linux-gnu
TRIPLET_armhf := arm-linux-gnueabihf
TRIPLET = $(or $(TRIPLET_$(CROSS)),$(error CROSS must be arm64 or armhf, and not "$(CROSS)"))

CROSS_ROOT = $(abspath $(DOWNLOADS))/sysroot-$(CROSS)
SYSROOT_PACKAGES := libbpf-dev libc6-dev libdrm-dev libegl-dev libgles-dev libjansson-dev \
	libjpeg-dev libpng-dev libpython3-dev libunicorn-dev libvulkan-dev opencl-c-headers zlib1g-dev
CROSS_PACKAGES = gcc-$(TRIPLET) libc6-dev-$(CROSS)-cross pkgconf clang gcc-riscv64-unknown-elf \
	glslang-tools

with_sysroot = SYSROOT="$(CROSS_ROOT)" PATH="$(CROSS_ROOT)/cross:$$PATH"
cross_make = $(with_sysroot) $(MAKE) $(JOBS) O=$(O)/$(CROSS) CC=$(TRIPLET)-gcc AR=$(TRIPLET)-ar \
	PKG_CONFIG=$(TRIPLET)-pkg-config

.PHONY: sysroot cross wheel-arm64 deb-arm64 check-arm
sysroot:
	@tools/scripts/install-packages.sh $(CROSS_PACKAGES)
	@tools/cross/sysroot.sh "$(CROSS_ROOT)" $(CROSS) $(TRIPLET) $(SYSROOT_PACKAGES)

## cross: build everything for CROSS in build/CROSS; CROSS_TARGETS=install names other targets
cross: sysroot
	@+$(cross_make) $(or $(CROSS_TARGETS),all)

## wheel-arm64: build the wheel for AArch64 in build/dist
wheel-arm64:
	@$(MAKE) CROSS=arm64 CROSS_TARGETS="wheel WHEEL_FOLDER=$(O)/dist WHEEL_PACKAGES=" cross

# What the build depends on is in the sysroot, where dpkg does not look.
## deb-arm64: build the Debian packages for arm64 in build/deb-arm64
deb-arm64: override CROSS = arm64
deb-arm64:
	@tools/scripts/install-packages.sh build-essential debhelper dh-dkms python3
	@$(MAKE) CROSS=arm64 sysroot
	@$(with_sysroot) tools/packaging/build-deb.sh $(O)/deb-arm64 --host-arch arm64 \
		--no-check-builddeps --build-profiles=cross,nocheck $(DEB_FLAGS)

ARM_TESTS := tests/backends/kernels tests/image/pixels

## check-arm: run the cross builds as a Cortex-A53, QEMU's max and ARMv7; PYTEST_ADDOPTS picks some
check-arm:
	@$(call provide,qemu-user,numpy onnx onnxruntime pillow pytest)
	@$(MAKE) $(JOBS) --silent all
	@$(MAKE) --silent CROSS=arm64 CROSS_TARGETS="all $(ARM_TESTS:%=$(O)/arm64/%)" cross
	@$(MAKE) --silent CROSS=armhf CROSS_TARGETS="all $(ARM_TESTS:%=$(O)/armhf/%)" cross
	@TRIGA_BUILD="$(abspath $(O))" TRIGA_DOWNLOADS="$(abspath $(DOWNLOADS))" \
		PYTHONPATH=selftests/models $(PYTHON) -m pytest -v selftests/arm
