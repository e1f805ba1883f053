# SPDX-License-Identifier: MIT
# `make bench`.

BENCH_MODULES := numpy onnx onnxruntime

.PHONY: bench
## bench: measure Triga beside ONNX Runtime; BENCH_FLAGS=--help lists the choices
bench:
	@$(call provide,,$(BENCH_MODULES))
	@$(MAKE) $(JOBS) --silent all
	@$(PYTHON) tools/bench/compare.py --triga $(O)/bin/triga $(BENCH_FLAGS)
