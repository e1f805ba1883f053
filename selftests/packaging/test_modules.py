# SPDX-License-Identifier: MIT
"""What is installed for DKMS, and which kernels it takes. `make check-deb` has DKMS build it."""

import os
import re
import subprocess

import pytest

NEEDED = ["DRM_SCHED", "DRM_EXEC", "DRM_GEM_SHMEM_HELPER"]


@pytest.fixture(scope="module")
def staged(make, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dkms") / "with space"
    make("dkms_install", f"DESTDIR={folder}")
    return folder


@pytest.fixture(scope="module")
def source(run, staged):
    return staged / f"usr/src/triga-{run(os.environ['TRIGA'], '--version').split()[1]}"


def test_has_the_firmware_the_rule_and_no_test_module(staged, source):
    assert (staged / "lib/firmware/triga/refnpu.bin").stat().st_size
    assert 'GROUP="render"' in (staged / "lib/udev/rules.d/60-triga.rules").read_text()
    assert {part.name for part in source.glob("kmod/*")} == {"core", "gpuq", "include", "refnpu"}


def test_debian_has_the_version_of_the_library(pytestconfig, source):
    changelog = (pytestconfig.rootpath / "debian/changelog").read_text()
    assert source.name == "-".join(re.match(r"(\S+) \((.*?)\)", changelog).groups())


@pytest.mark.parametrize(
    ("kernel", "options", "reason"),
    [
        ("6.12.57+deb12-amd64", NEEDED, None),
        ("7.3.0", NEEDED, None),
        ("6.2.0", NEEDED, "Linux 6.12 or later"),
        ("6.1.0-40-amd64", NEEDED[1:], "Linux 6.12 or later, CONFIG_DRM_SCHED"),
        ("6.12.57+deb12-arm64", NEEDED[1:], "CONFIG_DRM_SCHED"),
    ],
)
@pytest.mark.parametrize(("action", "read_for"), [("build", None), ("autoinstall", "6.12.1")])
def test_unfit_kernels_are_skipped_with_a_reason(
    source, tmp_path, kernel, options, reason, action, read_for
):
    config = tmp_path / kernel / "build/.config"
    config.parent.mkdir(parents=True)
    config.write_text("".join(f"CONFIG_{name}=m\n" for name in options))
    # The scopes are those of DKMS.
    script = """action=$1 install_tree=$2 kernelver=$3
        safe_source() { . "$0"; echo "$AUTOINSTALL"; }
        read_conf() { local kernelver=$1 kernel_source_dir=$install_tree/$1/build; safe_source; }
        read_conf "$4"
    """
    done = subprocess.run(
        ["bash", "-c", script, source / "dkms.conf", action, tmp_path, kernel, read_for or kernel],
        capture_output=True,
        text=True,
    )
    skipped = ("\n", f"triga: no modules for {kernel}, since they need {reason}.\n")
    assert (done.stdout, done.stderr) == (skipped if reason else ("yes\n", ""))


@pytest.mark.parametrize(
    ("config", "modules"),
    [
        ("CONFIG_PCI=y\n", "triga triga_gpuq triga_refnpu"),
        ("# CONFIG_PCI is not set\n", "triga triga_gpuq"),
        (None, "triga triga_gpuq triga_refnpu"),
    ],
)
def test_the_reference_driver_needs_pci(pytestconfig, tmp_path, config, modules):
    if config:
        (tmp_path / ".config").write_text(config)
    script = """kernel_source_dir=$1
        . "$0"
        echo "${BUILT_MODULE_NAME[*]}, ${#DEST_MODULE_LOCATION[@]}"
    """
    conf = pytestconfig.rootpath / "tools/packaging/dkms.conf.in"
    listed = subprocess.check_output(["bash", "-c", script, conf, tmp_path], text=True)
    assert listed == f"{modules}, {len(modules.split())}\n"
