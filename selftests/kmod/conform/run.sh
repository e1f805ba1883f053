#!/bin/sh
# SPDX-License-Identifier: MIT
# Usage: run.sh [TEST]...
# Runs the tests that lie beside it, or those named, and then restores the limits of triga.ko.
parameters=/sys/module/triga/parameters
limits="timeout_ms client_memory_mib client_jobs"

lacks() {
	echo "The tests need $1." >&2
	exit 2
}

[ "$(id -u)" = 0 ] || lacks "root"
[ -d $parameters ] || lacks "triga.ko and your driver to be loaded"
[ -d /sys/module/vgem ] || modprobe vgem || lacks "CONFIG_DRM_VGEM, for fences of another driver"
[ -e /dev/udmabuf ] || modprobe udmabuf || lacks "CONFIG_UDMABUF, for memory of another driver"
[ -d /sys/class/devcoredump ] || lacks "CONFIG_DEV_COREDUMP"
[ -d /sys/kernel/tracing/events/triga ] || lacks "tracefs on /sys/kernel/tracing"

saved=$(for name in $limits; do echo "$name=$(cat "$parameters/$name")"; done)
restore() {
	for limit in $saved; do
		echo "${limit#*=}" >"$parameters/${limit%=*}"
	done
}
trap restore EXIT
trap 'exit 1' HUP INT TERM

cd "$(dirname "$0")" || exit
[ $# -gt 0 ] || set -- test_*
failed=
for program; do
	"./$program" || failed="$failed $program"
done
echo "# Programs that failed:${failed:- none}"
[ -z "$failed" ]
