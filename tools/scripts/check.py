# SPDX-License-Identifier: MIT
"""Builds and runs the test suites for `make check`, from the top of the tree."""

import argparse
import os
import platform
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from suites import TIMEOUT_S, Result, kill_running, run_pytest, run_tap

JOBS = len(os.sched_getaffinity(0))
FULL_GPU_TIMEOUT_S = 2 * 3600
KERNELS = "tests/backends/kernels"
PIXELS = "tests/image/pixels"
TEMPLATE_MODULES = ["--load", "triga", "--load", "template_npu", "--load", "triga_softnpu"]
PYTEST_FOLDERS = ["models", "cli", "packaging"]
# Tests ask for more memory than there is, and expect an error.
SANITIZER_ENV = {
    "ASAN_OPTIONS": "detect_leaks=1:detect_stack_use_after_return=1:allocator_may_return_null=1",
    "TSAN_OPTIONS": "halt_on_error=1:allocator_may_return_null=1",
    "UBSAN_OPTIONS": "print_stacktrace=1",
}

Suites = dict[str, Callable[[], Result]]


@dataclass
class Group:
    """Suites, and the arguments to make that build them."""

    make: list[str]
    suites: Suites


def unit_tests(pattern: str, folder: str = "unit") -> list[str]:
    sources = sorted(Path("selftests", folder).glob(pattern))
    return [f"tests/{folder}/{source.stem}" for source in sources]


def without_aslr() -> list[str]:
    """GCC 12's sanitizers crash under high ASLR entropy. Containers may forbid turning it off."""
    prefix = ["setarch", "-R"]
    if not shutil.which("setarch"):
        return []
    probe = subprocess.run([*prefix, "true"], capture_output=True)
    return [] if probe.returncode else prefix


def programs(build: Path, settings: list[str], prefix: list[str], names: list[str]) -> Group:
    paths = [str(build / name) for name in names]
    suites: Suites = {path: partial(run_tap, [*prefix, path], SANITIZER_ENV) for path in paths}
    if not suites:
        suites[str(build)] = lambda: Result(failed=1, log="there is no test program\n")
    # Line numbers are enough for a report, and tracking variables is slow to compile.
    return Group([f"O={build}", "CFLAGS=-O2 -g1", *settings, *paths], suites)


def lint(build: Path) -> Group:
    return Group([f"O={build}", "--keep-going", "lint"], {})


def asan(build: Path) -> Group:
    names = [KERNELS, *unit_tests("test_*.c"), *unit_tests("internal_*.c")]
    names += unit_tests("test_*.c", "refnpu") + unit_tests("test_*.c", "profiler")
    names += [*unit_tests("test_*.c", "mix"), PIXELS, *unit_tests("test_*.c", "image")]
    names += unit_tests("test_*.c", "train")
    return programs(build / "asan", ["SANITIZE=address,undefined"], without_aslr(), names)


def tsan(build: Path) -> Group:
    names = [*unit_tests("test_threads*.c"), *unit_tests("test_chip.c", "refnpu")]
    names += unit_tests("test_threads*.c", "mix") + unit_tests("test_threads*.c", "train")
    return programs(build / "tsan", ["SANITIZE=thread"], without_aslr(), names)


def aarch64(build: Path) -> Group:
    native = platform.machine() == "aarch64"
    emulator = [] if native else ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]
    settings = ["CC=aarch64-linux-gnu-gcc", "WERROR=1"]
    return programs(build / "aarch64", settings, emulator, [KERNELS, PIXELS])


def armv7(build: Path) -> Group:
    """A share of the trials, on a core without FMA or float16. `make check-arm` has them all."""
    group = programs(build / "armv7", ["CC=arm-linux-gnueabihf-gcc", "WERROR=1"], [], [KERNELS])
    emulator = ["qemu-arm", "-cpu", "cortex-a8", "-L", "/usr/arm-linux-gnueabihf"]
    (path,) = group.suites
    return Group(group.make, {path: partial(run_tap, [*emulator, path, "", "0.1", "neonv7"], {})})


def pytest_env(build: Path) -> dict[str, str]:
    return {"TRIGA": str(build.absolute() / "bin/triga"), "TRIGA_BUILD": str(build.absolute())}


def pytest(name: str, build: Path, **env: str) -> Group:
    folder = Path("selftests", name)
    env |= pytest_env(build)
    return Group([f"O={build}", "all"], {str(folder): partial(run_pytest, folder, env)})


def python(build: Path) -> Group:
    group = pytest("python", build, PYTHONPATH=str(build.absolute() / "python"))
    return Group([*group.make, "python", str(build / "bench/c_calls")], group.suites)


def scripts(build: Path) -> Group:
    group = pytest("scripts", build)
    return Group([*group.make, "loop-objects"], group.suites)


def openvino(build: Path) -> Group:
    """The plug-in goes in a folder of its own, so that the other suites run without it."""
    plugin = build / "tests/openvino/device-openvino.so"
    group = pytest("openvino", build, TRIGA_PLUGIN_PATH=str(plugin.parent.absolute()))
    sdk = os.environ["TRIGA_OPENVINO"]
    needed = [build / "bin/triga", build / "lib/triga/import-onnx.so", plugin]
    return Group([f"O={build}", f"OPENVINO={sdk}", *map(str, needed)], group.suites)


def gpu(build: Path) -> Group:
    """With the slow tests, each file is a suite, so that they share the cores."""
    suites = pytest("gpu", build).suites
    if os.environ.get("TRIGA_TEST_FULL"):
        suites = {
            str(file): partial(run_pytest, file, pytest_env(build), FULL_GPU_TIMEOUT_S)
            for file in sorted(Path("selftests/gpu").glob("test_*.py"))
        }
    for name in unit_tests("test_*.c", "gpu"):
        suites[str(build / name)] = partial(run_tap, [str(build / name)], {})
    return Group([f"O={build}", "python", "gpu-tests"], suites)


def boot_then_read_trace(boot: Callable[[], Result], build: Path) -> Result:
    result = boot()
    env = {**pytest_env(build), "PYTHONPATH": "selftests/cli"}
    reading = run_pytest(Path("selftests/kmod"), env)
    result.add(reading)
    result.log += reading.log
    return result


def kernel(build: Path) -> Group:
    """The kselftests, in several boots. The makefile says how to boot, and how slow that is."""
    boot = shlex.split(os.environ["TRIGA_GUEST"])
    slowdown = int(os.environ["TRIGA_TEST_SLOWDOWN"])
    names = unit_tests("test_*.c", "kmod/conform") + unit_tests("test_*.c", "kmod")
    tests = [str(build / name) for name in names]
    apart = ["conform/test_stress", "test_suspend", "test_bounce"]
    alone = [str(build / "tests/kmod" / name) for name in apart]
    others = [test for test in tests if test not in alone]
    stress, suspend, bounce = alone
    full = os.environ.get("TRIGA_TEST_FULL")
    stress_run = ["env", "TRIGA_TEST_FULL=1", stress] if full else [stress]
    # Recording where each allocation came from would make a debug kernel take an hour.
    unrecorded = ["--append", "kmemleak=off kasan.stacktrace=off"]
    commands = {
        stress: [*unrecorded, "--", *stress_run],
        # A guest with 3 GiB has a third of it above 4 GiB, and uses that first.
        "selftests/kmod": ["--memory-mib", "3072", "--", "selftests/kmod/run.sh", *others],
        suspend: ["--standalone", "--", suspend],
        bounce: ["--standalone", "--append", "swiotlb=force", "--", bounce],
    }
    # Any driver's tests again, as a vendor builds them. One run serves both the template and i386.
    builds = ["template-i386", *(["template-amd64", "refnpu-i386"] if full else [])]
    for name in builds:
        folder = str(build / "kselftests" / name)
        modules = TEMPLATE_MODULES if name.startswith("template") else []
        commands[folder] = [*unrecorded, *modules, "--folder", folder, "--", "./run.sh"]
    suites: Suites = {
        name: partial(run_tap, [*boot, *command], {}, TIMEOUT_S * slowdown)
        for name, command in commands.items()
    }
    suites["selftests/kmod"] = partial(boot_then_read_trace, suites["selftests/kmod"], build)
    # The other kernels' headers cannot be used as a vendor would use them.
    if os.environ.get("TRIGA_TEST_FULL") and any(word.endswith("kernel-stock") for word in boot):
        vendor = Path("selftests/kmod/new_vendor.py")
        suites[str(vendor)] = partial(run_pytest, vendor, pytest_env(build))
    return Group([f"O={build}", "guest-parts", *(f"kselftests-{name}" for name in builds)], suites)


# The slow suites come early, so that none runs alone at the end.
GROUPS: dict[str, Callable[[Path], Group]] = {
    "lint": lint,
    "gpu": gpu,
    "kernel": kernel,
    "aarch64": aarch64,
    "armv7": armv7,
    **{name: partial(pytest, name) for name in PYTEST_FOLDERS},
    "python": python,
    "scripts": scripts,
    "openvino": openvino,
    "asan": asan,
    "tsan": tsan,
}


def run_make(name: str, group: Group) -> bool:
    print(f"== make for {name}", flush=True)
    command = ["make", f"-j{JOBS}", "--output-sync", "--silent", *group.make]
    return subprocess.run(command).returncode == 0


def timed(suite: Callable[[], Result]) -> tuple[Result, float]:
    start = time.monotonic()
    return suite(), time.monotonic() - start


def run_suites(suites: Suites, total: Result, failures: list[str]) -> None:
    pool = ThreadPoolExecutor(JOBS + 1)  # the guest spends much of its time waiting
    try:
        names = {pool.submit(timed, suite): name for name, suite in suites.items()}
        for future in as_completed(names):
            result, seconds = future.result()
            if result.failed or result.skipped or os.environ.get("V"):
                print(result.log.rstrip())
            if result.failed:
                failures.append(names[future])
            verdict = "FAIL" if result.failed else "ok"
            print(f"{verdict:4} {names[future]:48} {seconds:6.1f} s  ({result})", flush=True)
            total.add(result)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        kill_running()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)}; default: all")
    options = parser.parse_args()
    if unknown := [name for name in options.groups if name not in GROUPS]:
        parser.error(f"no suite is called {unknown[0]}; there are {', '.join(GROUPS)}")

    # The calling make's job server is not handed down, but its variables are.
    _, separator, variables = os.environ.get("MAKEFLAGS", "").partition("-- ")
    os.environ["MAKEFLAGS"] = separator + variables

    suites: Suites = {}
    failures = []
    for name in options.groups or GROUPS:
        group = GROUPS[name](options.build)
        if run_make(name, group):
            suites |= group.suites
        else:
            failures.append(f"make for {name}")
    total = Result(failed=len(failures))
    run_suites(suites, total, failures)
    for name in failures:
        print(f"failed: {name}")
    print(total)
    return int(total.failed > 0)


if __name__ == "__main__":
    sys.exit(main())
