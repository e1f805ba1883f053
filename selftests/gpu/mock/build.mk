# SPDX-License-Identifier: MIT
# The programs that hold the driver "mock": test_driver_*.c, and the guest's test_gpu.c.

GPU_MOCK_OBJECT := $(call objects,selftests/gpu/mock/mock.c)
GPU_MOCK_USERS := $(wildcard selftests/gpu/test_driver_*.c) selftests/kmod/test_gpu.c
GPU_MOCK_PROGRAMS := $(GPU_MOCK_USERS:selftests/%.c=$(O)/tests/%)

OBJECTS += $(GPU_MOCK_OBJECT)

$(GPU_MOCK_PROGRAMS): TEST_LDFLAGS := -Wl,--wrap=gpu_api -Wl,--push-state,--no-as-needed,-lz,--pop-state
$(GPU_MOCK_PROGRAMS): $(GPU_MOCK_OBJECT) $(GPU_OBJECTS) $(VULKAN_OBJECTS) $(VULKAN_KERNELS) \
	$(O)/kernels/table.o
