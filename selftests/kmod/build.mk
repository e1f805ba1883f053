# SPDX-License-Identifier: MIT
# The kselftests, which run in the guest. Most are static, since suspend takes its files away.

KMOD_TEST_SOURCES := $(sort $(wildcard selftests/kmod/*.c))
KMOD_TEST_MAINS := $(filter selftests/kmod/test_% selftests/kmod/bench_%,$(KMOD_TEST_SOURCES))
KMOD_TEST_OBJECTS := $(call objects,$(KMOD_TEST_SOURCES) $(wildcard selftests/kmod/*/*.c))
KMOD_TESTS := $(KMOD_TEST_MAINS:selftests/%.c=$(O)/tests/%)

# Those of conform/ are for any driver. Here they are linked for the reference NPU.
CONFORM_MAINS := $(sort $(wildcard selftests/kmod/conform/test_*.c))
CONFORM_HELPERS := $(filter-out $(CONFORM_MAINS),$(sort $(wildcard selftests/kmod/conform/*.c)))
REFNPU_SUBJECT := selftests/kmod/subjects/refnpu.c selftests/refnpu/commands.c
KMOD_TESTS += $(CONFORM_MAINS:selftests/%.c=$(O)/tests/%)

OBJECTS += $(KMOD_TEST_OBJECTS)

$(KMOD_TEST_OBJECTS): PART_CFLAGS = -Iuapi -Iselftests/kmod/conform -Ikmod/template \
	-Wno-missing-prototypes -isystem "$(KERNEL_TOOLS)" \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags libdrm))
$(KMOD_TEST_OBJECTS): | kernel-tools

KMOD_TEST_LIBS := -static
KMOD_LIBRARY_TESTS := $(addprefix $(O)/tests/kmod/test_,ahead container devices gpu library render_node \
	top trace)
KMOD_LIBRARY_TESTS += $(O)/tests/kmod/test_board_library
$(KMOD_LIBRARY_TESTS): KMOD_TEST_LIBS = -L$(O)/lib -Wl,-rpath,'$$ORIGIN/../../lib' -ltriga \
	-lcmocka -ljansson
$(KMOD_LIBRARY_TESTS): $(LIBRARY) | $(CLI) $(PLUGINS)
$(addprefix $(O)/tests/kmod/test_,ahead library): $(call objects,selftests/common/tiny_onnx.c)
$(O)/tests/kmod/test_ahead: | $(NPU_BARE_PLUGINS)
$(addprefix $(O)/tests/kmod/test_,container devices render_node): \
	$(call objects,selftests/common/tiny_onnx.c selftests/kmod/container/jail.c)

KMOD_CAMERA_TESTS := $(addprefix $(O)/tests/kmod/,bench_frames test_camera)
KMOD_WITNESS := $(O)/tests/kmod/libwitness.so
$(KMOD_CAMERA_TESTS): KMOD_TEST_LIBS = -L$(O)/lib -Wl,-rpath,'$$ORIGIN/../../lib' -ltriga-image \
	-ltriga
$(KMOD_CAMERA_TESTS): $(call objects,selftests/kmod/camera/model.c selftests/kmod/camera/vivid.c) \
	$(O)/lib/libtriga-image.so | $(CAMERA) $(KMOD_WITNESS) $(PLUGINS)

$(KMOD_WITNESS): $(call objects,selftests/kmod/camera/witness.c selftests/kmod/conform/system.c)
	@mkdir -p $(@D)
	$(call say,LD,$@) $(CC) -shared $(BASE_LDFLAGS) $(LDFLAGS) $^ -o $@

$(KMOD_TESTS): $(O)/tests/%: $(O)/obj/selftests/%.o \
		$(call objects,$(filter-out $(KMOD_TEST_MAINS),$(KMOD_TEST_SOURCES))) \
		$(call objects,$(CONFORM_HELPERS) $(REFNPU_SUBJECT))
	@mkdir -p $(@D)
	$(call say,LD,$@) $(CC) $(BASE_LDFLAGS) $(LDFLAGS) $(TEST_LDFLAGS) $(filter %.o,$^) \
		$(KMOD_TEST_LIBS) -ldrm -lm -o $@

.PHONY: kmod-tests
kmod-tests: $(KMOD_TESTS)

# What a vendor gets: conform/, the header that it needs, and an example of a subject.
CONFORM_FILES := $(wildcard selftests/kmod/conform/*) uapi/triga_accel.h
CONFORM_EXAMPLE := selftests/kmod/subjects/template.c kmod/template/template_npu.h
install_kselftests = install -D -p -m 644 -t $(1) $(CONFORM_FILES) && chmod 755 $(1)/run.sh && \
	install -D -p -m 644 -t $(1)/example $(CONFORM_EXAMPLE)
uninstall_kselftests = rm -f $(addprefix $(1)/,$(notdir $(CONFORM_FILES)) \
	$(addprefix example/,$(notdir $(CONFORM_EXAMPLE)))) && \
	for folder in $(1)/example $(1); do \
		[ ! -d "$$folder" ] || rmdir --ignore-fail-on-non-empty "$$folder" || exit; \
	done

.PHONY: kselftests-staged
kselftests-staged:
	@rm -rf $(O)/kselftests/source && $(call install_kselftests,$(O)/kselftests/source)

# kselftests-SUBJECT-ARCHITECTURE builds them from those files, as a vendor does. Another
# architecture's libdrm is only unpacked, since Debian's multilib conflicts with its cross compilers.
KSELFTEST_BUILDS := $(addprefix kselftests-,template-amd64 template-i386 template-arm64 refnpu-i386)
KSELFTEST_PACKAGES_i386 := gcc-i686-linux-gnu libc6-dev-i386-cross
KSELFTEST_PACKAGES_arm64 := gcc-aarch64-linux-gnu libc6-dev-arm64-cross
kselftest_cc_amd64 = $(CC)
kselftest_cc_i386 := i686-linux-gnu-gcc
kselftest_cc_arm64 := aarch64-linux-gnu-gcc
kselftest_libdrm_i386 := /usr/lib/i386-linux-gnu/libdrm.a
kselftest_libdrm_arm64 := /usr/lib/aarch64-linux-gnu/libdrm.a
kselftest_subject_template := $(O)/kselftests/source/example/template.c
kselftest_subject_refnpu := $(REFNPU_SUBJECT)
kselftest_arch = $(lastword $(subst -, ,$*))

.PHONY: $(KSELFTEST_BUILDS) libdrm-amd64 libdrm-i386 libdrm-arm64
libdrm-i386 libdrm-arm64: libdrm-%:
	@tools/scripts/package-file.sh libdrm-dev:$* $(kselftest_libdrm_$*) "$(DOWNLOADS)/$@/libdrm.a"

$(foreach name,$(KSELFTEST_BUILDS),$(eval $(name): libdrm-$(lastword $(subst -, ,$(name)))))
$(KSELFTEST_BUILDS): kselftests-%: kselftests-staged kernel-tools
	$(call say,MAKE,$@) $(MAKE) $(if $(V),,-s) -f $(O)/kselftests/source/Makefile \
		O=$(O)/kselftests/$* KSELFTEST="$(KERNEL_TOOLS)" CC="$(kselftest_cc_$(kselftest_arch))" \
		SUBJECT="$(kselftest_subject_$(firstword $(subst -, ,$*)))" \
		$(if $(filter refnpu-%,$*),CPPFLAGS=-Iuapi) \
		CFLAGS="-O1 -Werror" LDFLAGS='-L"$(DOWNLOADS)/libdrm-$(kselftest_arch)"' DRM_LIBS=-ldrm
