# SPDX-License-Identifier: MIT
"""The commands of driver.md, as they stand there, against an installed Triga and in the guest."""

import json
import os
import re
import shlex
import shutil
import subprocess
import textwrap
from pathlib import Path

import numpy as np
import onnx.parser

MODEL = """<ir_version: 8, opset_import: ["" : 17]>
    net (float[500, 4] x) => (float[500, 4] y)
    <float[4] gain = {2, -1, 0.5, 3}, float[4] bias = {1, 0, -0.25, 0.125}> {
        scaled = Mul(x, gain)
        shifted = Add(scaled, bias)
        positive = Relu(shifted)
        bent = Tanh(positive)
        y = Add(bent, x)
    }"""


def commands(root, heading):
    section = (root / "Documentation/driver.md").read_text().split(f"## {heading}\n")[1]
    return textwrap.dedent(re.search(r"(^    .*\n)+", section, re.MULTILINE)[0])


def run(command, folder, **env):
    done = subprocess.run(
        command,
        cwd=folder,
        env={**os.environ, "MAKEFLAGS": "", **{name: str(value) for name, value in env.items()}},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_renamed_copy_of_the_templates_runs_a_model_and_passes_the_kselftests(pytestconfig):
    root, boot = pytestconfig.rootpath, shlex.split(os.environ["TRIGA_GUEST"])
    build = boot[boot.index("--build") + 1]
    (headers,) = Path(boot[boot.index("--kernel") + 1]).glob("usr/src/linux-headers-*-amd64")
    kselftest = run(["make", "-s", "--eval=tell:; @echo $(KERNEL_TOOLS)", "tell"], root).strip()
    # The guest can write only below the source.
    home = root / build / "vendor"
    prefix, folder = home / "usr", home / "acme_npu"
    shutil.rmtree(home, ignore_errors=True)

    run(["make", f"O={build}", "install", f"PREFIX={prefix}"], root)
    run(
        ["make", "-j2", f"O={build}", "modules_install", f"KDIR={headers}", f"DESTDIR={home}"], root
    )
    run(
        ["sh", "-ec", commands(root, "From an empty folder") + commands(root, "The kselftests")],
        home,
        PKG_CONFIG_PATH=prefix / "lib/pkgconfig",
        KDIR=headers,
        ROOT=home,
        KSELFTEST=kselftest,
        CFLAGS="-O2 -Wall -Werror",
        KCFLAGS="-Werror",
    )
    assert b"template_npu" not in (folder / "plugin/device-acme_npu.so").read_bytes()

    x = np.random.default_rng(1).standard_normal((500, 4), np.float32)
    np.save(folder / "x.npy", x)
    onnx.save(onnx.parser.parse_model(MODEL), folder / "net.onnx")
    script = f"""cd {shlex.quote(str(folder))}; PATH={shlex.quote(str(prefix))}/bin:$PATH
        {commands(root, "Without hardware")}
        triga plan net.onnx --devices acme_npu --json >plan.json
        tests/build/run.sh"""
    printed = run([*boot, "--fast", "--", "sh", "-ec", script], root)

    assert re.search(r"acme_npu, seed 1: [1-9]\d* passed, .* 0 failed", printed)
    assert "# Programs that failed: none" in printed
    plan = json.loads((folder / "plan.json").read_text())
    assert {row["name"]: row["nodes"] for row in plan["devices"]} == {"acme_npu": 4, "cpu": 1}
    expected = np.tanh(np.maximum(x * [2, -1, 0.5, 3] + [1, 0, -0.25, 0.125], 0)) + x
    np.testing.assert_allclose(np.load(folder / "out/0_y.npy"), expected, atol=1e-5)


def test_the_template_driver_is_short(pytestconfig):
    sources = (pytestconfig.rootpath / "kmod/template").glob("*.[ch]")
    assert sum(len(file.read_text().splitlines()) for file in sources) < 350
