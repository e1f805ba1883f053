# SPDX-License-Identifier: MIT
# What test_loaders.py runs: a shim round the OpenCL, EGL and GLES loaders, and cmocka programs.

loader_test_objects = $(call objects,$(sort $(wildcard $(1:%=selftests/gpu/loaders/%.c))))

LOADER_TESTS := $(O)/tests/gpu/loaders
LOADER_SHIM := $(LOADER_TESTS)/libshim.so
LOADER_PROGRAMS := $(addprefix $(LOADER_TESTS)/,faults sharing apps)
LOADER_LIBS := -Wl,--no-as-needed -lOpenCL -lEGL -lGLESv2

OBJECTS += $(call loader_test_objects,*)
$(call loader_test_objects,*): PART_CFLAGS := $(GPU_TEST_CFLAGS)

$(LOADER_SHIM): $(call loader_test_objects,shim*)
	@mkdir -p $(@D)
	$(call say,LD,$@) $(CC) -shared $(BASE_LDFLAGS) $(LDFLAGS) $^ $(LOADER_LIBS) -o $@

$(LOADER_TESTS)/apps: $(call loader_test_objects,app_*)
$(LOADER_TESTS)/faults: $(GPU_ALLOCATION_COUNTER)

$(LOADER_PROGRAMS): $(LOADER_TESTS)/%: $(call loader_test_objects,rig) \
		$(O)/obj/selftests/gpu/loaders/%.o $(TEST_COMMON_OBJECTS) $(LIBRARY) $(LOADER_SHIM) \
		| $(PLUGINS)
	$(call link_test,-Xlinker -rpath='$$ORIGIN:$$ORIGIN/../../../lib' -L$(@D) -lshim -ltriga \
		-lcmocka $(LOADER_LIBS))

.PHONY: loader-tests
loader-tests: $(LOADER_PROGRAMS)
gpu-tests: loader-tests
