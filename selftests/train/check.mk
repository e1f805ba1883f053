# SPDX-License-Identifier: MIT
# The tests of training that need PyTorch or a real data set. They are too slow for `make check`.

# Installs the zoo's environment with PyTorch, and gives the path of its Python.
TORCH_PYTHON = $(ZOO_PYTHON) selftests/zoo/store.py selftests/zoo/torch.txt $(call pinned,pytest)

.PHONY: check-train
## check-train: follow PyTorch's steps; distil, fine-tune, and train for int8, on Fashion-MNIST
check-train:
	@$(call provide,$(PYTHON_PACKAGES) $(REFNPU_PACKAGES),huggingface_hub numpy onnx)
	@tools/scripts/package-file.sh dataset-fashion-mnist /usr/share/datasets/fashion-mnist/ \
		"$(DOWNLOADS)/zoo/fashion-mnist"
	@$(MAKE) $(JOBS) --silent python $(O)/demo/resnet18.onnx
	@python=$$($(TORCH_PYTHON)) && PYTHONPATH="$(abspath $(O)/python)" $(ZOO_VARIABLES) \
		"$$python" -B -m pytest -q -raP selftests/train
