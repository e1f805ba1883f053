# SPDX-License-Identifier: MIT
# The reference NPU: its firmware, its simulator, and the program that puts it on QEMU's bus.

REFNPU_PACKAGES := gcc-riscv64-unknown-elf libunicorn-dev
RISCV ?= riscv64-unknown-elf-

FIRMWARE := $(O)/firmware/triga/refnpu.bin
FIRMWARE_OBJECTS := $(call objects,$(sort $(wildcard firmware/refnpu/*.c)))
FIRMWARE_TARGET := -march=rv32imac -mabi=ilp32 -ffreestanding
SIM_OBJECTS := $(call objects,$(sort $(wildcard firmware/sim/*.c firmware/sim/engines/*.c)))
SIM_QEMU_OBJECTS := $(call objects,$(sort $(wildcard firmware/sim/qemu/*.c)))
SIM_LIBRARY := $(O)/lib/librefnpu-sim.a
SIM_PROGRAM := $(O)/bin/triga-refnpu

OBJECTS += $(FIRMWARE_OBJECTS) $(SIM_OBJECTS) $(SIM_QEMU_OBJECTS)

$(FIRMWARE_OBJECTS): compiler = $(CC_WRAPPER) $(RISCV)gcc $(FIRMWARE_TARGET) -std=gnu11 -O2 \
	$(WARNINGS) -Iuapi -Ifirmware/refnpu/include
# The engines' loops are written for the vectoriser, and use their arrays as several types.
$(SIM_OBJECTS): PART_CFLAGS := -Iuapi -O3 -fno-trapping-math -fno-strict-aliasing
$(SIM_QEMU_OBJECTS): PART_CFLAGS := -Iuapi

$(FIRMWARE:.bin=.elf): $(FIRMWARE_OBJECTS) firmware/refnpu/image.lds
	@mkdir -p $(@D)
	$(call say,LD,$@) $(RISCV)gcc $(FIRMWARE_TARGET) -nostdlib -T firmware/refnpu/image.lds \
		-Wl,--no-relax,--no-warn-rwx-segments $(FIRMWARE_OBJECTS) -o $@

$(FIRMWARE): $(FIRMWARE:.bin=.elf)
	$(call say,IMAGE,$@) $(RISCV)objcopy -O binary $< $@

$(SIM_LIBRARY): $(SIM_OBJECTS)
	@mkdir -p $(@D)
	$(call say,AR,$@) rm -f $@ && $(AR) rcs $@ $^

$(SIM_PROGRAM): $(SIM_QEMU_OBJECTS) $(SIM_LIBRARY)
	@mkdir -p $(@D)
	$(call say,LD,$@) $(CC) $(BASE_LDFLAGS) $(LDFLAGS) $^ -o $@

.PHONY: refnpu
## refnpu: build the reference NPU's firmware, simulator and triga-refnpu
refnpu: $(FIRMWARE) $(SIM_PROGRAM)

FIRMWARE_DIR ?= /lib/firmware

.PHONY: firmware firmware_install
firmware: $(FIRMWARE)

firmware_install: $(FIRMWARE)
	install -D -m 644 -t $(call quote,$(DESTDIR)$(FIRMWARE_DIR)/triga) $(FIRMWARE)
