# SPDX-License-Identifier: MIT
# Builds for Arm on another machine, with Debian's cross compilers. The libraries that they link are
# unpacked in a sysroot among the downloads, and not installed.

## CROSS=arm64|armhf: what `cross`, `cross-deb` and `cross-wheel` build for; arm64 by default
CROSS ?= arm64

TRIPLET_arm64 := aarch64-linux-gnu
TRIPLET_armhf := arm-linux-gnueabihf
TRIPLET = $(or $(TRIPLET_$(CROSS)),$(error CROSS must be arm64 or armhf, and not "$(CROSS)"))

SYSROOT = $(DOWNLOADS)/sysroot-$(CROSS)
SYSROOT_PACKAGES := libbpf-dev libc6-dev libdrm-dev libegl-dev libgles-dev libjansson-dev \
	libjpeg-dev libpng-dev libpython3-dev libunicorn-dev libvulkan-dev opencl-c-headers zlib1g-dev
CROSS_PACKAGES = gcc-$(TRIPLET) libc6-dev-$(CROSS)-cross pkgconf clang gcc-riscv64-unknown-elf \
	glslang-tools

with_sysroot = PATH="$(abspath $(SYSROOT))/cross:$$PATH"
cross_make = $(with_sysroot) $(MAKE) $(JOBS) O=$(O)/$(CROSS) CC=$(TRIPLET)-gcc AR=$(TRIPLET)-ar \
	PKG_CONFIG=$(TRIPLET)-pkg-config

.PHONY: sysroot cross cross-wheel cross-deb check-arm
sysroot:
	@tools/scripts/install-packages.sh $(CROSS_PACKAGES)
	@tools/cross/sysroot.sh "$(SYSROOT)" $(CROSS) $(TRIPLET) $(SYSROOT_PACKAGES)

## cross: build everything for CROSS in build/CROSS; CROSS_TARGETS=install and its like go on
cross: sysroot
	@+$(cross_make) $(or $(CROSS_TARGETS),all)
