#!/bin/bash
# SPDX-License-Identifier: MIT
# Usage, in the guest: priority.sh TRIGA FOLDER KERNEL
# Times a small model on the NPU, alone and beside another process that runs ResNet-50.
# Then, since the guest is up, it times a cached start there.
set -eu
triga=$1 models=$2
runs=200

report() {
	"$triga" bench "$models/small.onnx" --devices npu --runs $runs --priority "$2" --json |
		awk -F '[:,]' -v what="$1" -v priority="$2" '
			/"median_ms"/ { median = $2 }
			/"p99_ms"/ { p99 = $2 }
			END { printf "%-34s %-9s %9.1f %9.1f\n", what, priority, median, p99 }'
}

beside_resnet() {
	"$triga" bench "$models/resnet50.onnx" --devices npu --runs 1000000 "${@:2}" &
	until grep -qs 'drm-engine-npu:\s[1-9]' /proc/$!/fdinfo/*; do
		kill -0 $!
		sleep 1
	done
	report "$1" normal
	report "$1" high
	kill $!
	wait
}

echo "A simulated NPU in an emulated guest; $runs runs each."
printf '%-34s %-9s %9s %9s\n' "beside" priority "median ms" "p99 ms"
report nothing normal
beside_resnet "ResNet-50 in one job"
beside_resnet "ResNet-50 in jobs of 100 us" --job-us 100

echo
"$(dirname "$0")/devices-guest.sh" "$(dirname "$triga")/.." "$models/resnet50.onnx" "$3"
