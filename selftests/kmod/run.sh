#!/bin/sh
# SPDX-License-Identifier: MIT
# Usage, in the guest: run.sh PROGRAM...
# Runs kselftests one after another, and then asks a kernel that has kmemleak for its leaks.
status=0
for program; do
	"$program" || status=1
done

leaks=/sys/kernel/debug/kmemleak
if [ -e $leaks ]; then
	# It reports only what is five seconds old, and unchanged since the scan before.
	echo scan >$leaks
	sleep 6
	echo scan >$leaks
	echo 1..1
	if grep . $leaks; then
		echo "not ok 1 kmemleak"
		status=1
	else
		echo "ok 1 kmemleak"
	fi
fi
exit $status
