#!/bin/sh
# SPDX-License-Identifier: MIT
# Usage, in the guest: run.sh PROGRAM...
# Runs kselftests one after another, and then asks a kernel that has kmemleak for its leaks.
status=0 sweep=
for program; do
	case $program in
	*/test_enomem) sweep=$program ;;
	*) "$program" || status=1 ;;
	esac
done

# Only the debug kernel can fail allocations. Last, since one can switch DMA debugging off.
if [ -n "$sweep" ] && [ -e /proc/self/fail-nth ]; then
	"$sweep" || status=1
fi

leaks=/sys/kernel/debug/kmemleak
if [ -e $leaks ]; then
	# It reports only what is five seconds old, and unchanged since the scan before.
	echo scan >$leaks
	sleep 6
	echo 1..1
	if ! echo scan >$leaks || grep . $leaks; then
		echo "not ok 1 kmemleak"
		status=1
	else
		echo "ok 1 kmemleak"
	fi
fi
exit $status
