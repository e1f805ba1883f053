# SPDX-License-Identifier: MIT
# The Python package. $(O)/python holds it as links, and works in place on PYTHONPATH.

# Expanded late, so that targets which do not need Python's headers build without them.
PYTHON_CFLAGS ?= $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags python3))
PYTHON_PACKAGES := libpython3-dev
PYTHON_TREE := $(O)/python/triga
PYTHON_SOURCES := $(sort $(wildcard $(addprefix userspace/python/triga/,*.py *.pyi py.typed)))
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
