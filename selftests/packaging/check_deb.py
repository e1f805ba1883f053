# SPDX-License-Identifier: MIT
"""`make check-deb`: the life of the packages in a clean Debian 12 root. The tests run in order.

The root shares no file with the checkout, and no module is loaded.
"""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

FOLDER = Path(os.environ["TRIGA_BUILD"], "deb")
ROOT = FOLDER / "root"
MODULES = ["triga", "triga_gpuq", "triga_refnpu"]
SKIPPED = r"triga: no modules for 6\.1\.\S+ since they need Linux 6\.12 or later"


def inside(script):
    """Its mounts and processes end with it."""
    namespaces = ["unshare", "--pid", "--fork", f"--root={ROOT}", "--wd=/srv", "--mount-proc"]
    env = {"PATH": "/usr/sbin:/usr/bin", "DEBIAN_FRONTEND": "noninteractive", "HOME": "/srv"}
    done = subprocess.run(
        [*namespaces, "sh", "-ec", f"exec 2>&1; {script}"], env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(packages):
    return inside(f"apt-get -qy install --no-install-recommends {packages}")


def installed():
    return set(inside("dpkg-query -Wf '${db:Status-Status}=${Package} '").split())


@pytest.fixture(scope="module", autouse=True)
def root(run, app):
    assert os.geteuid() == 0, "a chroot needs root: sudo make check-deb"
    shutil.rmtree(ROOT, ignore_errors=True)
    # This machine's mirrors and proxies.
    listed = run(
        "apt-get", "indextargets", "--format", "deb $(REPO_URI) $(RELEASE) main", "Origin: Debian"
    )
    sources = sorted(set(re.findall(r".* bookworm(?:-security|-updates)? main", listed)))
    (FOLDER / "apt.conf").write_text(run("apt-config", "dump", "Acquire"))
    options = [
        "--variant=apt",
        "--dpkgopt=force-unsafe-io",
        f"--aptopt={FOLDER}/apt.conf",
        "--customize-hook=copy-in /etc/hosts /etc",
    ]
    run("unshare", "--mount", "mmdebstrap", "--mode=root", *options, "bookworm", ROOT, *sources)
    no_services = ROOT / "usr/sbin/policy-rc.d"
    no_services.write_text("#!/bin/sh\nexit 101\n")
    no_services.chmod(0o755)
    for file in [*FOLDER.glob("*.deb"), *app.iterdir()]:
        shutil.copy(file, ROOT / "srv")
    inside("apt-get -q update")
    yield
    shutil.rmtree(ROOT)


def test_lintian_finds_nothing(run):
    run("lintian", "--fail-on", "error,warning", *FOLDER.glob("*.changes"))


def test_command_runs_a_model_with_few_packages():
    before = installed()
    install("./triga_*.deb ./libtriga0_*.deb ./triga-importers_*.deb ./triga-devices_*.deb")
    others = {name.partition("=")[2] for name in installed() - before if "triga" not in name}
    assert others <= {"libdrm-common", "libdrm2", "libjansson4", "libjpeg62-turbo", "libpng16-16"}

    np.save(ROOT / "srv/x.npy", np.ones((1, 3, 4, 4), np.float32))
    inside("setpriv --reuid=nobody triga run net.onnx -i x.npy -o /tmp/out")
    assert np.load(ROOT / "tmp/out/0_y.npy").tolist() == [[5, 2]]


def test_simulator_comes_with_unicorn():
    command = "triga run net.onnx -i x.npy -o /tmp/npu --devices npu-sim --strict"
    assert "libunicorn2" in inside(f"! {command}")
    listed = json.loads(inside("triga devices --json 2>/dev/null"))
    assert "npu-sim" not in {device["name"] for device in listed["devices"]}
    assert "libunicorn2" in {each["name"]: each["reason"] for each in listed["missing"]}["npu-sim"]
    install("libunicorn2")
    inside(command)
    assert np.load(ROOT / "tmp/npu/0_y.npy").tolist() == [[5, 2]]
    plugins = {file.stem for file in ROOT.glob("usr/lib/*/triga/device-*.so")}
    assert plugins == {f"device-{name}" for name in ["gles", "npu", "npu-sim", "opencl", "vulkan"]}


def test_app_builds_by_pkg_config_and_cmake(app):
    install("./libtriga-*[a-z]0_*.deb ./libtriga-dev_*.deb cmake gcc libc6-dev make pkgconf")
    inside("cc -Wall -Werror app.c $(pkg-config --cflags --libs triga-train triga-quant) -o app")
    inside("cmake -B out . && cmake --build out")
    for program in "./app", "out/app":
        assert inside(f"{program} net.onnx photo.png") == (app / "answer").read_text()


def test_man_and_shells_find_their_files():
    install("bash-completion man-db zsh")
    assert "--labels" in inside("man triga run")
    assert "<triga/session.h>" in inside("man triga_session_run")
    load = ". /usr/share/bash-completion/bash_completion; __load_completion triga"
    assert "_triga" in inside(f"bash -c '{load}; complete -p triga'")
    assert "_triga" in inside("zsh -c 'autoload compinit; compinit -uD; echo $_comps[triga]'")


def check_default_kernel_still_installs():
    (kernel,) = ROOT.glob("lib/modules/6.1.*")
    assert re.search(SKIPPED, inside(f"dpkg-reconfigure linux-image-{kernel.name}"))


def check_modules():
    (kernel,) = ROOT.glob("lib/modules/6.12.*")
    assert f"{kernel.name}, x86_64: installed" in inside("dkms status")
    for module in MODULES:
        assert inside(f"modinfo -k {kernel.name} -F vermagic {module}").startswith(kernel.name)
    firmware = inside(f"modinfo -k {kernel.name} -F firmware triga_refnpu").strip()
    assert (ROOT / "lib/firmware" / firmware).is_file()
    inside("cp -rT /usr/share/triga/template_npu /tmp/vendor")
    inside(f"make -C /tmp/vendor/driver KDIR=/lib/modules/{kernel.name}/build")
    assert inside("modinfo -F depends /tmp/vendor/driver/template_npu.ko").strip() == "triga"
    inside("rm -r /tmp/vendor")


def test_dkms_skips_the_default_kernel_with_a_reason():
    install("linux-image-amd64 linux-headers-amd64 tiny-initramfs udev")
    assert re.search(SKIPPED, install("./triga-dkms_*.deb ./firmware-triga_*.deb"))
    assert "installed" not in inside("dkms status")
    check_default_kernel_still_installs()


def test_dkms_builds_for_a_new_kernel():
    install("linux-image-6.12-amd64 linux-headers-6.12-amd64")
    check_modules()
    check_default_kernel_still_installs()
    assert (ROOT / "lib/udev/rules.d/60-triga.rules").is_file()
    assert inside("getent group render").startswith("render:")


def test_dkms_builds_for_a_kernel_that_is_there():
    inside("apt-get -qy purge triga-dkms")
    assert not [*ROOT.glob("lib/modules/**/triga*")]
    install("./triga-dkms_*.deb")
    check_modules()


def test_purge_leaves_nothing():
    inside("apt-get -qy purge '?name(triga)'")
    assert not [name for name in installed() if "triga" in name]
    assert inside("find / -xdev -regex '/srv\\|/var/cache' -prune -o -iname '*triga*' -print") == ""
