# SPDX-License-Identifier: MIT
# The Python package. $(O)/python holds it as links, and works in place on PYTHONPATH.

# Expanded late, so that targets which do not need Python's headers build without them.
PYTHON_CFLAGS ?= $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags python3))
PYTHON_PACKAGES := libpython3-dev
PYTHON_TREE := $(O)/python/triga
PYTHON_SOURCES := $(sort $(wildcard $(addprefix userspace/python/triga/,*.py */*.py *.pyi py.typed)))
PYTHON_LINKS := $(PYTHON_SOURCES:userspace/%=$(O)/%)
PYTHON_OBJECTS := $(call objects,$(sort $(wildcard userspace/python/native/*.c)))
PYTHON_EXTENSION := $(PYTHON_TREE)/_native.abi3.so

OBJECTS += $(PYTHON_OBJECTS)

$(PYTHON_OBJECTS): PART_CFLAGS = $(PYTHON_CFLAGS)

$(PYTHON_EXTENSION): $(PYTHON_OBJECTS) $(LIBRARY)
	@mkdir -p $(@D)
	$(call say,LD,$@) $(CC) -shared $(BASE_LDFLAGS) -Wl,-rpath,'$$ORIGIN/lib' $(LDFLAGS) \
		$(PYTHON_OBJECTS) -L$(O)/lib -ltriga -o $@

$(PYTHON_LINKS): $(O)/%: userspace/%
	@mkdir -p $(@D) && ln -sfr $< $@

.PHONY: python
## python: build everything, and the Python package in build/python
python: all $(PYTHON_EXTENSION) $(PYTHON_LINKS)
	@ln -sfn ../../lib $(PYTHON_TREE)/lib && ln -sfn ../../bin $(PYTHON_TREE)/bin

# The compiled part of a wheel, which build_hook.py takes from WHEEL_FILES.
WHEEL_FILES ?= $(O)/wheel
WHEEL_FOLDER ?= $(O)/dist
WHEEL_LIBRARIES = $(patsubst %,$(O)/lib/lib%.so,triga $(SIDE_LIBRARIES))
WHEEL_PACKAGES = $(PYTHON_PACKAGES) $(GPU_PACKAGES) $(REFNPU_PACKAGES) $(BPF_PACKAGES)
WHEEL_STRIP = $(shell $(CC) -print-prog-name=strip) --strip-unneeded
# A wheel needs the C library that it was built with, or a later one.
WHEEL_PLATFORM = manylinux_2_$(shell $(CC) -dM -E -include features.h -x c /dev/null | \
	sed -n 's/.*define __GLIBC_MINOR__ //p')_$(ARCH)

.PHONY: wheel-files wheel check-wheel bench-python
wheel-files: $(CLI) $(WHEEL_LIBRARIES) $(PLUGINS) $(PYTHON_EXTENSION)
	@rm -rf $(addprefix "$(WHEEL_FILES)"/,bin lib licenses)
	@mkdir -p "$(WHEEL_FILES)/bin" "$(WHEEL_FILES)/lib/triga"
	@cp $(PYTHON_EXTENSION) "$(WHEEL_FILES)"
	@cp $(CLI) "$(WHEEL_FILES)/bin"
	@cp $(WHEEL_LIBRARIES:=$(suffix $(SONAME))) "$(WHEEL_FILES)/lib"
	@cp $(PLUGINS) "$(WHEEL_FILES)/lib/triga"
	@find "$(WHEEL_FILES)" -type f -exec $(WHEEL_STRIP) {} +

## wheel: build a wheel in build/dist, for any Linux with this C library or a later one
wheel:
	@$(call provide,$(WHEEL_PACKAGES),$(call pinned,hatchling))
	@$(MAKE) $(JOBS) --silent wheel-files
	@userspace/python/bundle-libraries.sh "$(WHEEL_FILES)" $(CC)
	@$(MAKE) --silent wheel-archive

# A make of its own, since the first may have had no compiler to ask.
.PHONY: wheel-archive
wheel-archive:
	@TRIGA_WHEEL_FILES="$(WHEEL_FILES)" TRIGA_WHEEL_PLATFORM=$(WHEEL_PLATFORM) \
		$(PYTHON) -m hatchling build --target wheel --directory "$(WHEEL_FOLDER)"

## check-wheel: install the wheel, the sdist and the last commit with pip; it compiles twice
check-wheel:
	@$(call provide,git,numpy onnx onnxruntime pytest $(call pinned,hatchling))
	@TRIGA_BUILD="$(abspath $(O))" $(PYTHON) -m pytest -v selftests/python/slow_installs.py

C_CALLS_OBJECT := $(call objects,tools/bench/c_calls.c)
OBJECTS += $(C_CALLS_OBJECT)

$(O)/bench/c_calls: $(C_CALLS_OBJECT) $(LIBRARY)
	@mkdir -p $(@D)
	$(call say,LD,$@) $(CC) $(BASE_LDFLAGS) $(LDFLAGS) $< -L$(O)/lib \
		-Wl,-rpath,'$$ORIGIN/../lib' -ltriga -o $@

## bench-python: time what Python adds to a run, and two threads; try BENCH_PYTHON_FLAGS=--help
bench-python:
	@$(call provide,$(PYTHON_PACKAGES),numpy onnx onnxruntime)
	@$(MAKE) $(JOBS) --silent python $(O)/bench/c_calls
	@PYTHONPATH="$(O)/python" $(PYTHON) tools/bench/python_calls.py $(O)/bench/c_calls \
		$(BENCH_PYTHON_FLAGS)
