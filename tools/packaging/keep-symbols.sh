#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Usage: keep-symbols.sh FOLDER
# DKMS throws its build away, but a vendor's module needs the list of triga.ko's symbols.
exec install -m 644 -t "$1" Module.symvers
