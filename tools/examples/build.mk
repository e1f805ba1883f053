# SPDX-License-Identifier: MIT
# The examples, one C file each or a folder with its own build.mk, and `make demo`.

EXAMPLE_SOURCES := $(sort $(wildcard tools/examples/*.c))
EXAMPLES := $(EXAMPLE_SOURCES:tools/%.c=$(O)/%)

OBJECTS += $(call objects,$(EXAMPLE_SOURCES))
PRODUCTS += $(EXAMPLES)

# Each example keeps only the libraries that it calls, by --as-needed.
EXAMPLE_LIBRARIES := $(LIBRARY) $(O)/lib/libtriga-image.so $(O)/lib/libtriga-codec.so
link_example = $(call say,LD,$@) $(CC) $(BASE_LDFLAGS) $(LDFLAGS) $(filter %.o,$^) -L$(O)/lib \
	-Wl,-rpath,'$$ORIGIN/../lib' $(EXAMPLE_LIBS) -ltriga-codec -ltriga-image -ltriga -lm -o $@

$(EXAMPLES): $(O)/%: $(O)/obj/tools/%.o $(EXAMPLE_LIBRARIES)
	@mkdir -p $(@D)
	$(link_example)

$(O)/examples/train_fashion: $(TRAIN_LIBRARY)
$(O)/examples/train_fashion: EXAMPLE_LIBS := -ltriga-train

include $(wildcard tools/examples/*/build.mk)

DEMO := $(O)/demo
DEMO_PHOTO = $(DOWNLOADS)/chelsea.png
get_demo_photo = tools/scripts/package-file.sh python3-skimage \
	/usr/lib/python3/dist-packages/skimage/data/chelsea.png "$(DEMO_PHOTO)"

# The script writes the labels first, so they are there if the model is.
$(DEMO)/resnet18.onnx: tools/examples/export_resnet18.py
	$(call say,EXPORT,$@) $(PYTHON) $< $@ $(DEMO)/labels.txt

# For the tests of the examples.
$(DEMO)/photo.png:
	@$(get_demo_photo)
	@mkdir -p $(@D) && cp "$(DEMO_PHOTO)" $@

.PHONY: demo
## demo: install what is missing, build, get a trained classifier and name what a photo shows
demo:
	@$(call provide,,huggingface_hub numpy onnx)
	@$(get_demo_photo)
	@echo "Building Triga in $(O)"
	@$(MAKE) $(JOBS) --silent all $(DEMO)/resnet18.onnx
	$(O)/bin/triga run $(DEMO)/resnet18.onnx -i "$(DEMO_PHOTO)" --fit crop \
		--mean 123.675,116.28,103.53 --std 58.395,57.12,57.375 --labels $(DEMO)/labels.txt

FASHION_MNIST ?= /usr/share/datasets/fashion-mnist

.PHONY: demo-train
## demo-train: install what is missing, and train a small net on Fashion-MNIST
demo-train:
	@tools/scripts/install-packages.sh $(BUILD_PACKAGES) dataset-fashion-mnist
	@echo "Building Triga in $(O)"
	@$(MAKE) $(JOBS) --silent $(O)/examples/train_fashion
	@mkdir -p $(DEMO)
	$(O)/examples/train_fashion "$(FASHION_MNIST)" $(DEMO)/fashion.triga
