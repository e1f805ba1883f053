#!/bin/bash
# SPDX-License-Identifier: MIT
# Usage: bochs.sh KERNEL-FOLDER PROGRAM [ARGUMENT]...
# Runs a program on an emulated Tiger Lake, which has AVX-512 and VNNI, prints its output and gives
# its status. Bochs has no user mode, so Linux boots from a CD with the program and its libraries.
set -eu -o pipefail
kernel=$1 program=$2
shift 2

scratch=$(mktemp -d)
trap 'jobs -pr | xargs -r kill -KILL; rm -rf "$scratch"' EXIT
trap 'exit 1' HUP INT TERM
tree=$scratch/initramfs
cd=$scratch/cd

mkdir -p "$tree"/{bin,lib,lib64} "$cd"
cp "$(command -v busybox)" "$tree/bin"
cp "$(dirname "$0")/bochs-init" "$tree/init"
cp "$program" "$tree/program"
ldd "$program" | sed -n 's/.* => \(.*\) (0x.*/\1/p' | xargs -r -d '\n' cp -t "$tree/lib"
cp /lib64/ld-linux-x86-64.so.2 "$tree/lib64"
for argument; do
	printf '%s\n' "$argument"
done >"$tree/arguments"
(cd "$tree" && find . | cpio --quiet -o -H newc -R 0:0) >"$cd/initrd"

# Bochs 2.7 gives a wrong size for XSAVE's compact form, at which Linux would turn off all of AVX.
cat >"$cd/isolinux.cfg" <<EOF
default linux
label linux
kernel vmlinuz
append initrd=initrd console=ttyS0,115200 quiet panic=-1 reboot=triple mitigations=off \
	clearcpuid=xsaves,xsavec,fsrm,pku cryptomgr.notests init_on_alloc=0
EOF
cp "$kernel/vmlinuz" /usr/lib/ISOLINUX/isolinux.bin /usr/lib/syslinux/modules/bios/ldlinux.c32 "$cd"
genisoimage -quiet -b isolinux.bin -no-emul-boot -boot-load-size 4 -boot-info-table \
	-o "$scratch/cd.iso" "$cd"

# Time is counted in instructions. A triple fault ends Bochs, and so does Linux's reboot or panic.
# Debian's build always has a display: this one draws on a terminal of its own, which nobody reads.
cd "$scratch"
cat >bochsrc <<EOF
cpu: model=tigerlake, ips=100000000, reset_on_triple_fault=0
memory: guest=1024, host=1024
clock: sync=none
romimage: file=/usr/share/bochs/BIOS-bochs-latest, options=fastboot
vgaromimage: file=/usr/share/vgabios/vgabios.bin
display_library: term
speaker: enabled=0
sound: driver=dummy
ata0-master: type=cdrom, path=cd.iso, status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev=console
com2: enabled=1, mode=file, dev=output
com3: enabled=1, mode=file, dev=status
panic: action=fatal
info: action=ignore
EOF
printf 'continue\nquit\n' >debugger
touch console output status
TERM=dumb bochs -f bochsrc -rc debugger </dev/null >log 2>&1 &
tail --pid=$! -n +1 -f output &
wait

status=$(tr -dc 0-9 <status)
if [ -z "$status" ]; then
	tail -n 30 log console >&2
	echo "The guest ended before its program did." >&2
	exit 1
fi
exit "$status"
