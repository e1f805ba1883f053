#!/bin/bash
# SPDX-License-Identifier: MIT
# Usage, in the guest: devices-guest.sh BUILD MODEL KERNEL
# Times a cached start on the NPU beside a compile, as devices.py does on the host.
set -eu
rounds=6

# The host's files are slow to reach from the guest, so it gets a disk of its own.
scratch=$(mktemp -d)
modprobe -d "$3" brd rd_nr=1 rd_size=400000
modprobe -d "$3" -a crc32c_generic ext4
mkfs.ext4 -q -E lazy_itable_init=0,lazy_journal_init=0 /dev/ram0
mount /dev/ram0 "$scratch"
trap 'umount "$scratch"' EXIT
cp -a "$1/bin" "$1/lib" "$scratch"
cp "$2" "$scratch/model"
sync

for ((round = 0; round < rounds; round++)); do
	for cache in /dev/null/cache "$scratch/cache"; do
		began=$EPOCHREALTIME
		TRIGA_CACHE_DIR=$cache "$scratch/bin/triga" plan "$scratch/model" --devices npu \
			--threads 1 --no-predict >/dev/null
		echo -n "$began $EPOCHREALTIME "
	done
	echo
done >"$scratch/times"

awk '
	NR == 1 || $2 - $1 < compiled { compiled = $2 - $1 }
	NR == 1 || $4 - $3 < cached { cached = $4 - $3 }
	END { printf "npu: compiled %.0f ms, cached %.0f ms, ratio %.2f\n",
		1000 * compiled, 1000 * cached, compiled / cached }' "$scratch/times"
