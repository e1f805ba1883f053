# SPDX-License-Identifier: MIT
# `make bench`.

BENCH_MODULES := numpy onnx onnxruntime

.PHONY: bench
## bench: measure Triga beside ONNX Runtime; BENCH_FLAGS=--help lists the choices
bench:
	@$(call provide,,$(BENCH_MODULES))
	@$(MAKE) $(JOBS) --silent all
	@$(PYTHON) tools/bench/compare.py --triga $(O)/bin/triga $(BENCH_FLAGS)

.PHONY: bench-priority
## bench-priority: time a small model beside another process's ResNet-50, on the guest's NPU
bench-priority: guest-ready
	@$(call provide,,$(BENCH_MODULES))
	@$(PYTHON) tools/bench/priority.py $(O)/models
	@$(GUEST) --fast -- tools/bench/priority.sh $(O)/bin/triga $(O)/models

.PHONY: bench-devices
## bench-devices: measure the NPU's simulator beside the CPU, and cached starts beside compiles
bench-devices:
	@$(call provide,$(REFNPU_PACKAGES),$(BENCH_MODULES))
	@$(MAKE) $(JOBS) --silent all
	@$(PYTHON) tools/bench/devices.py --triga $(O)/bin/triga
