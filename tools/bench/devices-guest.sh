#!/bin/bash
# SPDX-License-Identifier: MIT
# Usage, in the guest: devices-guest.sh BUILD MODEL
# Times a cached start on the NPU beside a compile, as devices.py does on the host.
set -eu
rounds=6

# The host's files are slow to reach from the guest.
scratch=$(mktemp -d)
mount -t tmpfs scratch "$scratch"
trap 'umount "$scratch"' EXIT
cp -a "$1/bin" "$1/lib" "$scratch"
cp "$2" "$scratch/model"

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
