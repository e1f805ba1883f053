# SPDX-License-Identifier: MIT
# The example that runs a model on a V4L2 camera.

CAMERA_OBJECTS := $(call objects,$(sort $(wildcard tools/examples/camera/*.c)))
CAMERA := $(O)/examples/camera

OBJECTS += $(CAMERA_OBJECTS)
PRODUCTS += $(CAMERA)

$(CAMERA): $(CAMERA_OBJECTS) $(EXAMPLE_LIBRARIES)
	@mkdir -p $(@D)
	$(link_example)
