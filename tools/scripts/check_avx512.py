# SPDX-License-Identifier: MIT
"""Runs the property tests of the AVX-512 kernels under Bochs, for `make check-avx512`."""

import argparse
import signal
import sys
import tempfile
from functools import partial

from check import run_suites
from suites import Result, run_tap

# Each set's name for the test program, and in what the library says that it runs.
SETS = {"avx512": "avx512", "avx512vnni": "int8-avx512vnni"}


def emulate(options: argparse.Namespace) -> Result:
    boot = ["tools/guest/bochs.sh", options.kernel]
    test = [options.program, options.match, str(options.share), *SETS]
    # A script that is killed cannot remove its own files.
    with tempfile.TemporaryDirectory() as scratch:
        result = run_tap([*boot, *test], {"TMPDIR": scratch}, options.minutes * 60)
    for name in SETS.values():
        if f"# the library runs {name}" in result.log.splitlines():
            print(f"The library ran {name}")
        else:
            result.condemn(f"the library did not run {name}")
    return result


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernel", help="the folder of the guest's kernel")
    parser.add_argument("program", help="the kernels' test program")
    parser.add_argument("--match", default="", metavar="TEXT", help="properties with such a name")
    parser.add_argument("--share", type=float, default=1, help="of their trials; default: 1")
    parser.add_argument("--minutes", type=float, default=120, help="then it fails; default: 120")
    options = parser.parse_args()

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print("Booting Bochs; the results come at the end", flush=True)
    total = Result()
    run_suites({options.program: partial(emulate, options)}, total, [])
    print(total)
    return int(total.failed > 0)


if __name__ == "__main__":
    sys.exit(main())
