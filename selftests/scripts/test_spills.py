# SPDX-License-Identifier: MIT
"""The check of inner loops: on small loops of its own, and on the CPU's kernels."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

TOOL = Path(__file__).parents[2] / "tools/loops/inner_loops.py"
COMPILERS = {"neon": (16, ["aarch64-linux-gnu-gcc"])}
if platform.machine() == "x86_64":
    COMPILERS |= {"avx2": (32, ["gcc", "-mavx2", "-mfma"]), "avx512": (64, ["gcc", "-mavx512f"])}

SUMS = """
void kernel(vec *out, const vec *in, long count, long rounds)
{
    for (; rounds; rounds--, out += N) {
        vec sums[N];

        UNROLLED for (int i = 0; i < N; i++)
            sums[i] = out[i];
        for (long k = 0; k < count; k++, in += N) {
            UNROLLED for (int i = 0; i < N; i++)
                sums[i] += in[i] * in[0];
        }
        UNROLLED for (int i = 0; i < N; i++)
            out[i] = sums[i];
    }
}
"""
ARRAY = """
void use(vec *);
void kernel(const vec *in, long count)
{
    vec columns[N];

    use(columns);
    for (long k = 0; k < count; k++)
        columns[k] += in[k] * in[k];
    use(columns);
}
"""
CONSTANTS = """
void kernel(vec *data, const vec *in, long count)
{
    vec terms[N];

    UNROLLED for (int i = 0; i < N; i++)
        terms[i] = in[i];
    for (long k = 0; k < count; k++) {
        vec x = data[k], sum = x;

        UNROLLED for (int i = 0; i < N; i++)
            sum = sum * x + terms[i];
        data[k] = sum;
    }
}
"""


def check(*arguments):
    done = subprocess.run([sys.executable, "-B", TOOL, *arguments], capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


@pytest.fixture(params=COMPILERS)
def compiled(request, tmp_path):
    def compiled(source, count):
        width, compiler = COMPILERS[request.param]
        head = f"typedef float vec __attribute__((vector_size({width})));\n"
        head += f'#define N {count}\n#define UNROLLED _Pragma("GCC unroll 64")\n'
        command = [*compiler, "-O2", "-ffp-contract=fast", "-xc", "-c", "-", "-o", tmp_path / "a.o"]
        subprocess.run(command, input=head + source, text=True, check=True)
        return tmp_path / "a.o"

    return compiled


def test_passes_sums_in_registers(compiled):
    assert check("--strict", compiled(SUMS, 8)) == (0, "0 of 1 inner loops spill\n")


def test_catches_more_sums_than_registers(compiled):
    status, text = check(compiled(SUMS, 40))
    assert status == 1
    assert text.startswith("a kernel+0x")
    assert text.endswith("1 of 1 inner loops spill\n")


def test_passes_a_local_array(compiled):
    assert check("--strict", compiled(ARRAY, 64)) == (0, "0 of 1 inner loops spill\n")


def test_constants_in_the_frame_fail_only_if_strict(compiled):
    path = compiled(CONSTANTS, 40)
    assert check(path) == (0, "0 of 1 inner loops spill\n")
    assert check("--strict", path)[0] == 1


def test_fails_without_a_loop(compiled):
    status, text = check(compiled("void kernel(void) {}", 1))
    assert status == 1
    assert "found no loop" in text


def test_refuses_another_file():
    status, text = check(__file__)
    assert status == 1
    assert "is not an object file" in text


@pytest.mark.parametrize("folder", ["."] + ["aarch64"] * (platform.machine() != "aarch64"))
def test_no_kernel_spills(folder):
    status, text = check(
        *Path(os.environ["TRIGA_BUILD"], folder, "loop-objects").read_text().split()
    )
    assert status == 0, text
