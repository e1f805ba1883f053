# SPDX-License-Identifier: MIT
# Whole models beside their own runtimes. They are too large for `make check`.

ZOO_MODULES := huggingface_hub numpy onnx onnxruntime pillow pytest
ZOO_MODULES += ai-edge-litert MNN ncnn

# TRIGA_ZOO keeps what the tests export, and the Python environments of the exporters.
ZOO_VARIABLES = TRIGA="$(abspath $(O)/bin/triga)" TRIGA_BUILD="$(abspath $(O))" \
	TRIGA_ZOO="$(DOWNLOADS)/zoo"
ZOO_PYTHON = $(ZOO_VARIABLES) $(PYTHON)

.PHONY: check-zoo
## check-zoo: fetch or export real models, and compare with their own runtimes
check-zoo:
	@$(call provide,,$(ZOO_MODULES))
	@$(MAKE) $(JOBS) --silent all
	@$(ZOO_PYTHON) -m pytest -q -ra selftests/zoo

.PHONY: bench-zoo
## bench-zoo: time the zoo's ONNX models beside ONNX Runtime; BENCH_ZOO_FLAGS=--help lists choices
bench-zoo:
	@$(call provide,,$(ZOO_MODULES))
	@$(MAKE) $(JOBS) --silent all
	@$(ZOO_PYTHON) selftests/zoo/bench.py $(BENCH_ZOO_FLAGS)

.PHONY: check-accuracy
## check-accuracy: quantise trained nets, and compare with ONNX Runtime's quantiser
check-accuracy:
	@$(call provide,,huggingface_hub numpy onnx onnxruntime pillow)
	@tools/scripts/package-file.sh dataset-fashion-mnist /usr/share/datasets/fashion-mnist/ \
		"$(DOWNLOADS)/zoo/fashion-mnist"
	@tools/scripts/package-file.sh python3-skimage /usr/lib/python3/dist-packages/skimage/data/ \
		"$(DOWNLOADS)/zoo/photos"
	@$(MAKE) $(JOBS) --silent all
	@PYTHONPATH=selftests/models $(ZOO_PYTHON) selftests/zoo/accuracy.py $(ACCURACY_FLAGS)

.PHONY: bench-int8
## bench-int8: time quantised models beside peers and float32; BENCH_INT8_FLAGS=--help lists choices
bench-int8:
	@$(call provide,,$(ZOO_MODULES))
	@$(MAKE) $(JOBS) --silent all
	@$(ZOO_PYTHON) selftests/zoo/bench_int8.py $(BENCH_INT8_FLAGS)
