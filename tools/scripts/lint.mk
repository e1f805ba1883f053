# SPDX-License-Identifier: MIT
# `make lint`. Each check of a C file leaves a stamp, so only changes cost time.

LINT_PACKAGES = clang-format clang-tidy g++ libcmocka-dev perl shellcheck sparse $(GUEST_PACKAGES) \
	$(GPU_PACKAGES) ocl-icd-opencl-dev $(PYTHON_PACKAGES) $(ABI_PACKAGES)
LINT_MODULES = huggingface_hub mypy numpy onnx onnxruntime ruff \
	$(call pinned,hatchling tokenizers)

LINT := $(O)/lint
LINTED_FOLDERS := uapi kmod firmware userspace backends tools selftests
sources = $(sort $(shell find $(wildcard $(LINTED_FOLDERS)) -name '$(1)'))

STYLE_STAMPS := $(patsubst %/,$(LINT)/style/%.ok,$(sort $(dir $(call sources,*.[ch]))))
HEADER_STAMPS := $(patsubst %,$(LINT)/alone/%.ok,$(wildcard userspace/include/triga/*.h))
LINTS := lint-includes lint-python lint-shell lint-headers lint-style lint-code lint-modules \
	lint-abi

.PHONY: lint $(LINTS)
## lint: check style, static analysis and the direction of includes
lint:
	@$(call provide,$(LINT_PACKAGES),$(LINT_MODULES))
	@tools/scripts/get-kernel-tools.sh "$(KERNEL_TOOLS)"
	@$(provide_openvino)
	@$(MAKE) $(JOBS) --output-sync OPENVINO="$(OPENVINO_SDK)" $(LINTS)

lint-includes:
	$(call say,LINT,includes) $(PYTHON) tools/scripts/check_includes.py .

PYTHON_FOLDERS := userspace/python tools selftests
lint-python:
	$(call say,LINT,ruff) $(PYTHON) -m ruff check --quiet --no-cache $(PYTHON_FOLDERS)
	@$(PYTHON) -m ruff format --quiet --no-cache --diff $(PYTHON_FOLDERS)
	$(call say,LINT,mypy) $(PYTHON) -m mypy --no-error-summary --cache-dir $(LINT)/mypy \
		$(filter-out selftests,$(PYTHON_FOLDERS))

lint-shell:
	$(call say,LINT,shellcheck) shellcheck .ci/run tools/guest/init $(call sources,*.sh)

lint-headers: $(HEADER_STAMPS)
$(HEADER_STAMPS): $(LINT)/alone/%.ok: % $(wildcard userspace/include/triga/*.h)
	@mkdir -p $(@D)
	$(call say,ALONE,$<) $(CC) -x c -std=c11 $(STRICT_HEADER) $<
	@$(CXX) -x c++ -std=c++11 $(STRICT_HEADER) $<
	@touch $@
STRICT_HEADER := -Iuserspace/include -pedantic -Wall -Wextra -Werror -fsyntax-only

lint-style: $(STYLE_STAMPS)
# A folder at a time, since checkpatch is slow to start.
.SECONDEXPANSION:
$(STYLE_STAMPS): $(LINT)/style/%.ok: $$(wildcard $$*/*.[ch] $$*/*.cl) .clang-format \
		.checkpatch.conf
	@mkdir -p $(@D)
	$(call say,STYLE,$*) clang-format --dry-run --Werror $(styled)
	@$(if $(filter kmod/% uapi,$*),$(KERNEL_CHECKPATCH),$(CHECKPATCH) $(EXCUSES) --file $(styled))
	@touch $@
styled = $(filter %.c %.cl %.h,$(if $(filter .%,$?),$^,$?))
# The firmware has no readl().
$(LINT)/style/firmware/refnpu.ok: EXCUSES := --ignore VOLATILE
# Each instruction set names its own vector.
$(LINT)/style/backends/cpu/integer/kernels.ok $(LINT)/style/userspace/image/kernels.ok: \
	EXCUSES := --ignore NEW_TYPEDEFS
# The dialect's macros hold declarations of GLSL and OpenCL C, which checkpatch cannot parse.
$(LINT)/style/backends/gpu/kernels.ok: EXCUSES := --ignore MULTISTATEMENT_MACRO_USE_DO_WHILE \
	--ignore BRACKET_SPACE,FUNCTION_WITHOUT_ARGS,MACRO_ARG_PRECEDENCE \
	--ignore LINE_SPACING,NEW_TYPEDEFS,TRAILING_SEMICOLON
# A macro that is applied to a table of an API's functions makes a member or statement of each.
$(patsubst %,$(LINT)/style/%.ok,backends/gles backends/opencl backends/vulkan \
	selftests/gpu/vulkan tools/profiler): EXCUSES := \
	--ignore MULTISTATEMENT_MACRO_USE_DO_WHILE,MACRO_ARG_PRECEDENCE,TRAILING_SEMICOLON
# A macro makes the program of each tracepoint.
$(LINT)/style/tools/profiler/bpf.ok: EXCUSES := --ignore MACRO_WITH_FLOW_CONTROL
CHECKPATCH = perl "$(KERNEL_TOOLS)/checkpatch.pl"
# Away from .checkpatch.conf: what the kernel compiles is excused nothing.
KERNEL_CHECKPATCH = cd $* && $(CHECKPATCH) --no-tree --strict --terse --no-summary --file \
	$(notdir $(styled))

lint-modules: WERROR = 1
lint-modules: guest-kernel
	$(call guest_kbuild,$(LINT)/modules,W=1 C=1 CF=-Wsparse-error \
		CONFIG_DEBUG_INFO_BTF_MODULES= modules)

lint-code:
	@$(MAKE) WERROR=1 CC_WRAPPER=tools/scripts/lint-cc.sh \
		OBJECT_PREREQUISITES="$(LINT_CODE_SETTINGS)" objects
LINT_CODE_SETTINGS := .clang-tidy tools/scripts/analyser.h tools/scripts/lint-cc.sh
