# SPDX-License-Identifier: MIT
# `make bench`.

BENCH_MODULES := numpy onnx onnxruntime
PEER_MODULES := ai-edge-litert MNN ncnn openvino
NCNN_MODULE = $(shell grep ^ncnn tools/scripts/constraints.txt)
BENCH_GPU_PACKAGES = $(GPU_PACKAGES) $(GPU_DRIVER_PACKAGES) libclblast1

.PHONY: bench bench-cpu bench-gpu bench-gpu-bundle
## bench: bench-cpu, bench-train, and then bench-gpu
bench:
	@$(MAKE) bench-cpu
	@echo
	@$(MAKE) bench-train
	@echo
	@$(MAKE) bench-gpu

PEAK_OBJECT := $(call objects,tools/bench/peak.c)
OBJECTS += $(PEAK_OBJECT)
$(PEAK_OBJECT): PART_CFLAGS := -O2 -march=native -ffp-contract=fast

$(O)/bench/peak: $(PEAK_OBJECT)
	@mkdir -p $(@D)
	$(call say,LD,$@) $(CC) $(BASE_LDFLAGS) $(LDFLAGS) $< -o $@

## bench-cpu: measure the CPU beside five other engines; BENCH_FLAGS=--help lists the choices
bench-cpu:
	@$(call provide,,$(BENCH_MODULES) $(PEER_MODULES) huggingface_hub)
	@$(MAKE) $(JOBS) --silent all $(O)/bench/peak
	@$(PYTHON) tools/bench/compare.py --build $(O) $(BENCH_FLAGS)

.PHONY: bench-cliffs bench-threads bench-overhead
## bench-cliffs: time batches, odd sizes and odd channel counts; BENCH_CLIFFS_FLAGS=--help for more
bench-cliffs:
	@$(call provide,,$(BENCH_MODULES) $(PEER_MODULES))
	@$(MAKE) $(JOBS) --silent all
	@$(PYTHON) tools/bench/cliffs.py --build $(O) $(BENCH_CLIFFS_FLAGS)

## bench-threads: time thread counts on free and crowded cores; BENCH_THREADS_FLAGS=--help for more
bench-threads:
	@$(call provide,,$(BENCH_MODULES))
	@$(MAKE) $(JOBS) --silent all
	@$(PYTHON) tools/bench/threads.py --build $(O) $(BENCH_THREADS_FLAGS)

## bench-overhead: time tiny ops beside ONNX Runtime's; BENCH_OVERHEAD_FLAGS=--help for more
bench-overhead:
	@$(call provide,,$(BENCH_MODULES))
	@$(MAKE) $(JOBS) --silent all
	@$(PYTHON) tools/bench/overhead.py --build $(O) $(BENCH_OVERHEAD_FLAGS)

## bench-gpu: measure GPUs beside ncnn and CLBlast; BENCH_GPU_FLAGS=--help lists the choices
bench-gpu:
	@$(call provide,$(BENCH_GPU_PACKAGES),$(BENCH_MODULES) $(NCNN_MODULE))
	@$(MAKE) $(JOBS) --silent all
	@$(PYTHON) tools/bench/gpu.py --library $(LIBRARY) $(BENCH_GPU_FLAGS)

## bench-gpu-bundle: gather bench-gpu in one folder, for a machine with Python BUNDLE_PYTHON (3.12)
BUNDLE_PYTHON ?= 3.12
bench-gpu-bundle:
	@$(call provide,$(GPU_PACKAGES) libclblast1)
	@$(MAKE) $(JOBS) --silent all
	@CC='$(CC)' tools/bench/bundle.sh $(O) $(O)/bench-gpu "$(PYTHON_ENV)/bin/python" \
		$(BUNDLE_PYTHON)

.PHONY: bench-start bench-load
## bench-start: time cold and warm starts beside ONNX Runtime's; BENCH_START_FLAGS=--help for more
bench-start:
	@$(call provide,,$(BENCH_MODULES))
	@$(MAKE) $(JOBS) --silent all
	@$(PYTHON) tools/bench/start.py --triga $(O)/bin/triga $(BENCH_START_FLAGS)

## bench-load: show that loading grows linearly with the nodes; BENCH_LOAD_FLAGS=--help for more
bench-load:
	@$(call provide,,$(BENCH_MODULES))
	@$(MAKE) $(JOBS) --silent all
	@$(PYTHON) tools/bench/load.py --triga $(O)/bin/triga $(BENCH_LOAD_FLAGS)

.PHONY: bench-narrow
## bench-narrow: time int4, int8 and 16-bit weights; BENCH_NARROW_FLAGS=--help lists the choices
bench-narrow:
	@$(call provide,,$(BENCH_MODULES))
	@$(MAKE) $(JOBS) --silent all
	@$(PYTHON) tools/bench/narrow.py --triga $(O)/bin/triga $(BENCH_NARROW_FLAGS)

.PHONY: bench-priority
## bench-priority: time a small model beside another process's ResNet-50, on the guest's NPU
bench-priority: guest-ready
	@$(call provide,e2fsprogs,$(BENCH_MODULES))
	@$(PYTHON) tools/bench/priority.py $(O)/models
	@$(GUEST) --fast -- tools/bench/priority.sh $(O)/bin/triga $(O)/models "$(GUEST_KERNEL)"

.PHONY: bench-devices
## bench-devices: measure the NPU's simulator beside the CPU, and cached starts beside compiles
bench-devices:
	@$(call provide,$(REFNPU_PACKAGES),$(BENCH_MODULES))
	@$(MAKE) $(JOBS) --silent all
	@$(PYTHON) tools/bench/devices.py --triga $(O)/bin/triga $(BENCH_MODELS)

.PHONY: bench-mix
## bench-mix: measure plans and sets of devices; BENCH_MIX_FLAGS=--help lists the choices
bench-mix:
	@$(call provide,libcmocka-dev $(REFNPU_PACKAGES) $(GPU_PACKAGES) $(GPU_DRIVER_PACKAGES), \
		$(BENCH_MODULES))
	@$(MAKE) $(JOBS) --silent all $(O)/tests/mix/bench_plans $(O)/tests/mix/bench_pair
	@$(PYTHON) tools/bench/mix.py --build $(O) $(BENCH_MIX_FLAGS)

.PHONY: bench-trace
## bench-trace: measure what tracing costs, on and off; BENCH_TRACE_FLAGS=--help lists the choices
bench-trace:
	@$(call provide,,$(BENCH_MODULES))
	@$(MAKE) $(JOBS) --silent all
	@$(PYTHON) tools/bench/tracing.py --triga $(O)/bin/triga $(BENCH_TRACE_FLAGS)

.PHONY: bench-images
## bench-images: time image processing beside OpenCV's; BENCH_IMAGES_FLAGS=--help lists the choices
bench-images:
	@$(call provide,$(PYTHON_PACKAGES),$(BENCH_MODULES) $(call pinned,opencv))
	@$(MAKE) $(JOBS) --silent python
	@PYTHONPATH=$(O)/python $(PYTHON) tools/bench/images.py $(BENCH_IMAGES_FLAGS)

.PHONY: bench-train
## bench-train: time a training step beside PyTorch's; BENCH_TRAIN_FLAGS=--help lists the choices
bench-train:
	@$(call provide,$(PYTHON_PACKAGES),$(BENCH_MODULES))
	@$(MAKE) $(JOBS) --silent python
	@torch=$$($(TORCH_PYTHON)) && PYTHONPATH=$(O)/python $(PYTHON) tools/bench/training.py \
		--torch-python "$$torch" $(BENCH_TRAIN_FLAGS)
