#!/bin/bash
# SPDX-License-Identifier: MIT
# Boots a guest that has the reference NPU and the modules, runs a command, and gives its status.
set -eu -o pipefail

usage() {
	cat <<-EOF
		Usage: boot.sh --kernel DIR --modules DIR --build DIR [OPTION]... [-- COMMAND...]
		Without a command it opens a shell. The guest sees the host's files, but can change
		only those in the current folder. An arm64 guest has no such NPU, and needs --folder.

		  --kernel DIR     from get-kernel.sh
		  --modules DIR    with the modules for that kernel
		  --build DIR      with triga-refnpu and the firmware
		  --memory-mib N   the guest's RAM (default 1024)
		  --standalone     share no files, since they do not survive suspend; COMMAND is static
		  --folder DIR     standalone, with a copy of DIR as the current folder
		  --load TEXT      load this module of ours, with its parameters, and only those named
		  --fast           without SLUB debugging, page poisoning and KFENCE
		  --append TEXT    more for the kernel's command line
	EOF
}

kernel='' modules='' build='' standalone='' interactive='' append='' copied='' memory=1024
ours=()
checks="slub_debug=FZPU page_poison=1 kfence.sample_interval=10"
while [ $# -gt 0 ]; do
	case $1 in
	--kernel) kernel=$2 && shift ;;
	--modules) modules=$2 && shift ;;
	--build) build=$2 && shift ;;
	--memory-mib) memory=$2 && shift ;;
	--standalone) standalone=1 ;;
	--folder) standalone=1 copied=$2 && shift ;;
	--load) ours+=("$2") && shift ;;
	--fast) checks= ;;
	--append) append=$2 && shift ;;
	--) shift && break ;;
	--help) usage && exit ;;
	*) usage >&2 && exit 2 ;;
	esac
	shift
done
if [ -z "$kernel" ] || [ -z "$modules" ] || [ -z "$build" ]; then
	usage >&2
	exit 2
fi

[ ${#ours[@]} -gt 0 ] || ours=(triga triga_refnpu triga_gpuq)
if [ -e "$kernel/busybox" ]; then
	machine=arm64 busybox=$kernel/busybox console=ttyAMA0 report=hvc0
else
	machine=x86 busybox=$(command -v busybox) console=ttyS0 report=ttyS1
fi
if [ $machine = arm64 ] && [ -z "$copied" ]; then
	echo "An arm64 guest cannot run this machine's programs. Give it its own, with --folder." >&2
	exit 2
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'exit 1' HUP INT TERM
tree=$scratch/initramfs
PATH=$PATH:/usr/sbin:/sbin

# What our modules, the shared folders and the tests need, in the order of loading.
add_kernel_modules() {
	local needed file
	needed=$(modinfo -F depends "$modules/triga.ko" | tr , ' ')
	# shellcheck disable=SC2086 # a list
	modprobe -d "$kernel" -S "$(basename "$kernel"/lib/modules/*)" -C /dev/null -a \
		--show-depends $needed virtio_pci 9pnet_virtio 9p overlay vgem |
		awk '$1 == "insmod" && !seen[$0]++ { sub(/^insmod /, ""); sub(/ *$/, ""); print }' |
		while read -r file; do
			xz --decompress --force --stdout "$file" >"$tree/kernel/$(basename "$file" .xz)"
			basename "$file" .xz
		done >"$tree/kernel/order"
}

quote() {
	printf "'%s' " "${@//\'/\'\\\'\'}"
}

mkdir -p "$tree"/{bin,kernel,stack/firmware/triga}
cp "$busybox" "$tree/bin"
cp "$(dirname "$0")/init" "$tree"
cp "$modules"/*.ko "$tree/stack"
printf '%s\n' "${ours[@]}" >"$tree/stack/order"
[ $machine != x86 ] || cp "$build/firmware/triga/refnpu.bin" "$tree/stack/firmware/triga"
add_kernel_modules

folder=$PWD
if [ -n "$copied" ]; then
	cp -r "$copied" "$tree/stack/folder"
	folder=/stack/folder
elif [ -n "$standalone" ]; then
	cp "$1" "$tree/stack/command"
	set -- /stack/command "${@:2}"
	folder=/
elif [ $# -eq 0 ]; then
	echo "The NPU and the GPU queues are in /dev/accel, and the modules in /stack. Ctrl-D leaves."
	interactive=1
	set -- env "TERM=${TERM:-vt100}" 'PS1=guest:\w# ' bash --norc
fi
cat >"$tree/settings" <<EOF
standalone=$standalone interactive=$interactive console=/dev/$console report=/dev/$report
folder=$(quote "$folder")
kernel=$(quote "$(realpath "$kernel")")
export TRIGA_TEST_SLOWDOWN=$(quote "${TRIGA_TEST_SLOWDOWN:-1}")
set -- $(quote "$@")
EOF
(cd "$tree" && find . | cpio --quiet -o -H newc -R 0:0) >"$scratch/initrd"

# One TCG thread: with two, QEMU 7.2 oopses a guest that switches tracepoints under load.
options=(-nodefaults -nic none -display none -no-reboot -accel "tcg,thread=single" -smp 2
	-chardev "stdio,id=console,signal=$([ -n "$interactive" ] && echo off || echo on)"
	-serial chardev:console -chardev "file,id=report,path=$scratch/status"
	-m "${memory}M" -kernel "$kernel/vmlinuz" -initrd "$scratch/initrd"
	-append "console=$console quiet loglevel=2 panic=-1 panic_on_warn=1 oops=panic \
		panic_print=32 mitigations=off $checks $append")

# The plain ivshmem device has the NPU's PCI ID and size, and the driver must leave it alone.
boot_x86() {
	"$build/bin/triga-refnpu" --memory-mib "$memory" --inject-by-tag -- \
		qemu-system-x86_64 "${options[@]}" -cpu max -machine q35,memory-backend=ram \
		-serial chardev:report \
		-object "memory-backend-file,id=ram,mem-path=/proc/self/fd/100,size=${memory}M,share=on" \
		-chardev socket,id=npu,fd=101 -device pcie-root-port,id=bridge,chassis=1 \
		-device ivshmem-doorbell,chardev=npu,vectors=2,bus=bridge \
		-object memory-backend-ram,id=other,size=128K -device ivshmem-plain,memdev=other \
		-virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap \
		-virtfs "local,path=${PWD//,/,,},mount_tag=work,security_model=none,multidevs=remap"
}

# The Cortex-A76 has pages of 16 KiB too, and no pointer authentication, which is slow to emulate.
boot_arm64() {
	qemu-system-aarch64 "${options[@]}" -cpu cortex-a76 -machine virt,gic-version=3 \
		-device virtio-serial-pci -device virtconsole,chardev=report
}

if [ $machine = x86 ]; then boot_x86; else boot_arm64; fi

# QEMU succeeds after a panic too.
status=$(tr -dc 0-9 <"$scratch/status")
if [ -z "$status" ]; then
	echo "The guest ended before its command did." >&2
	exit 1
fi
exit "$status"
