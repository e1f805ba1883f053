# SPDX-License-Identifier: MIT
# The recorded ABI. Debian's Python runs the check, since only it sees libclang's bindings.

ABI_PACKAGES := libdrm-dev pkg-config python3-clang
ABI_LIBRARIES = $(LIBRARY) $(SIDE_LIBRARIES:%=$(O)/lib/lib%.so)
abi_check = $(MAKE) $(ABI_LIBRARIES) && \
	/usr/bin/python3 -B tools/abi/abi.py $(1) tools/abi/record.txt $(ABI_LIBRARIES) \
	$(wildcard userspace/include/triga/*.h uapi/*.h) \
	-Iuserspace/include $$(pkg-config --cflags-only-I libdrm)

# After lint-code, whose objects it links.
lint-abi: lint-code
	+$(call say,LINT,abi) $(call abi_check)

.PHONY: abi
## abi: add what is new in the public headers, the uAPI and the libraries to the recorded ABI
abi:
	@tools/scripts/install-packages.sh $(BUILD_PACKAGES) $(ABI_PACKAGES)
	+@$(call abi_check,--add)
