# SPDX-License-Identifier: MIT
# The kselftests, which run in the guest. Most are static, since suspend takes its files away.

KMOD_TEST_SOURCES := $(sort $(wildcard selftests/kmod/*.c))
KMOD_TEST_MAINS := $(filter selftests/kmod/test_% selftests/kmod/bench_%,$(KMOD_TEST_SOURCES))
KMOD_TEST_OBJECTS := $(call objects,$(KMOD_TEST_SOURCES) $(wildcard selftests/kmod/*/*.c))
KMOD_TESTS := $(KMOD_TEST_MAINS:selftests/%.c=$(O)/tests/%)

OBJECTS += $(KMOD_TEST_OBJECTS)

$(KMOD_TEST_OBJECTS): PART_CFLAGS = -Iuapi -Wno-missing-prototypes \
	-isystem "$(KERNEL_TOOLS)" \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags libdrm))
$(KMOD_TEST_OBJECTS): | kernel-tools

KMOD_TEST_LIBS := -static
KMOD_LIBRARY_TESTS := $(addprefix $(O)/tests/kmod/test_,container devices gpu library top trace)
$(KMOD_LIBRARY_TESTS): KMOD_TEST_LIBS = -L$(O)/lib -Wl,-rpath,'$$ORIGIN/../../lib' -ltriga \
	-lcmocka -ljansson
$(KMOD_LIBRARY_TESTS): $(LIBRARY) | $(CLI) $(PLUGINS)
$(O)/tests/kmod/test_library: $(call objects,selftests/common/tiny_onnx.c)
$(addprefix $(O)/tests/kmod/test_,container devices): \
	$(call objects,selftests/common/tiny_onnx.c selftests/kmod/container/jail.c)

KMOD_CAMERA_TESTS := $(addprefix $(O)/tests/kmod/,bench_frames test_camera)
KMOD_WITNESS := $(O)/tests/kmod/libwitness.so
$(KMOD_CAMERA_TESTS): KMOD_TEST_LIBS = -L$(O)/lib -Wl,-rpath,'$$ORIGIN/../../lib' -ltriga-image \
	-ltriga
$(KMOD_CAMERA_TESTS): $(call objects,selftests/kmod/camera/model.c selftests/kmod/camera/vivid.c) \
	$(O)/lib/libtriga-image.so | $(CAMERA) $(KMOD_WITNESS) $(PLUGINS)

$(KMOD_WITNESS): $(call objects,selftests/kmod/camera/witness.c selftests/kmod/system.c)
	@mkdir -p $(@D)
	$(call say,LD,$@) $(CC) -shared $(BASE_LDFLAGS) $(LDFLAGS) $^ -o $@

$(KMOD_TESTS): $(O)/tests/%: $(O)/obj/selftests/%.o \
		$(call objects,$(filter-out $(KMOD_TEST_MAINS),$(KMOD_TEST_SOURCES))) \
		$(call objects,selftests/refnpu/commands.c)
	@mkdir -p $(@D)
	$(call say,LD,$@) $(CC) $(BASE_LDFLAGS) $(LDFLAGS) $(TEST_LDFLAGS) $(filter %.o,$^) \
		$(KMOD_TEST_LIBS) -ldrm -lm -o $@

.PHONY: kmod-tests
kmod-tests: $(KMOD_TESTS)
