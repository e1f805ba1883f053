#!/bin/bash
# SPDX-License-Identifier: MIT
# Usage: get-kernel.sh stock|debug|newest|arm64|arm64-16k FOLDER
# Puts a kernel for the guest into FOLDER, and installs nothing. FOLDER then has `vmlinuz`,
# `lib/modules`, and `kbuild DIR ARGUMENT...`, which runs make on the external modules in DIR.
# One for another architecture also has a `busybox`.
set -eu -o pipefail
kind=$1
folder=$(realpath -m "$2")
here=$(dirname "$(realpath "$0")")
series=6.12
newest_suite=trixie
flavour=amd64
PATH=$PATH:/usr/sbin:/sbin

if [ "$kind" = debug ] && ! cmp -s "$here/debug.config" "$folder/debug.config"; then
	rm -f "$folder/kbuild"
fi
[ ! -e "$folder/kbuild" ] || exit 0
rm -rf "$folder"
mkdir -p "$folder"
cd "$folder"

# Package lists of our own: the system's may be absent or stale, and only root can update those.
apt_options=(-o "Dir::State::Lists=$folder/lists" -o Dir::Cache=/dev/null
	-o Dir::State::status=/dev/null -o APT::Sandbox::User=root)
update_lists() {
	mkdir -p lists/partial
	apt-get -qq "${apt_options[@]}" update 2>/dev/null || true
}

# The parts of the kernel that a package depends on, itself included.
kernel_parts() {
	echo "$1"
	apt-cache "${apt_options[@]}" --no-all-versions show "$1" | sed -n 's/^Depends://p' |
		tr , '\n' | awk '$1 ~ /^linux-/ && $1 != "linux-base" { print $1 }' |
		while read -r part; do kernel_parts "$part"; done
}

unpack_packages() {
	local parts
	mapfile -t parts < <(for package; do kernel_parts "$package"; done | sort -u)
	echo "Downloading Debian's ${parts[*]}" >&2
	apt-get -qq "${apt_options[@]}" download "${parts[@]}"
	for package in *.deb; do
		dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink
	done
	rm -rf ./*.deb lists
	[ -d lib/modules ] || ln -s usr/lib lib
	cp "$(find boot lib/modules/ -name 'vmlinuz*' -type f | head -n 1)" vmlinuz
	headers=$(echo usr/src/linux-headers-*-"$flavour")
}

write_kbuild() {
	cat >kbuild.new
	chmod +x kbuild.new
	mv kbuild.new kbuild
}

write_plain_kbuild() {
	write_kbuild <<-EOF
		#!/bin/sh
		modules=\$1
		shift
		exec make -C "$folder/$1" M="\$modules" ${2-} "\$@"
	EOF
}

stock() {
	update_lists
	unpack_packages linux-image-$series-amd64 linux-headers-$series-amd64
	sed -i "s| /usr/src/| $folder/usr/src/|" "$headers/Makefile"
	depmod -b . "$(basename lib/modules/*)"
	write_plain_kbuild "$headers"
}

# The headers' package brings build tools that run on arm64, so this machine's replace them.
arm64() {
	local tools
	flavour=$1
	apt_options+=(-o APT::Architecture=arm64 -o APT::Architectures=arm64)
	update_lists
	unpack_packages "linux-image-$series-$flavour" "linux-headers-$series-$flavour"
	tools=$(basename usr/lib/linux-kbuild-*)
	rm -r "usr/lib/$tools"
	"$here/../scripts/package-file.sh" "$tools" "/usr/lib/$tools/" "$folder/usr/lib/$tools"
	"$here/../scripts/package-file.sh" busybox-static:arm64 /bin/busybox "$folder/busybox"
	sed -i "s| /usr/src/| $folder/usr/src/|" "$headers/Makefile"
	depmod -b . "$(basename lib/modules/*)"
	write_plain_kbuild "$headers" CROSS_COMPILE=aarch64-linux-gnu-
}

debug() {
	"$here/../scripts/package-file.sh" linux-source-$series \
		/usr/src/linux-source-$series.tar.xz "$folder/source.tar.xz"
	mkdir source
	tar -C source -xf source.tar.xz --strip-components=1
	rm source.tar.xz

	# Only drivers select these helpers, so give them a prompt.
	for helper in DRM_SCHED DRM_EXEC DRM_GEM_SHMEM_HELPER DEV_COREDUMP REGMAP_MMIO; do
		printf 'config %s\n\tprompt "%s"\n' $helper $helper
	done >>source/Kconfig
	make -s -C source KCONFIG_ALLCONFIG="$here/debug.config" allnoconfig
	if grep '^CONFIG' "$here/debug.config" | grep -vxFf source/.config >&2; then
		echo "The kernel's configuration has dropped these lines." >&2
		exit 1
	fi
	echo "Building a kernel with KASAN and lockdep, which takes a quarter of an hour" >&2
	make -s -C source -j"$(nproc)" bzImage modules
	make -s -C source INSTALL_MOD_PATH="$folder" modules_install
	cp source/arch/x86/boot/bzImage vmlinuz
	cp "$here/debug.config" .
	write_plain_kbuild source
}

# Its build tools need that release's compiler and C library, so they run in a chroot.
newest() {
	local mirror keyring=/usr/share/keyrings/debian-archive-keyring.gpg
	update_lists
	# shellcheck disable=SC2016 # the variable is apt's
	mirror=$(apt-get "${apt_options[@]}" indextargets --format '$(REPO_URI)' 'Label: Debian' |
		sed -n 1p)
	mmdebstrap --quiet --variant=extract --skip=check/empty --keyring=$keyring \
		--include=base-files,bash,coreutils,dash,diffutils,findutils,gcc,grep,kmod \
		--include=libc-bin,libdw1t64,libssl3t64,make,mawk,pahole,sed \
		$newest_suite . "$mirror"
	ln -s mawk usr/bin/awk

	echo "deb [signed-by=$keyring] $mirror $newest_suite-backports main" >sources.list
	apt_options+=(-o "Dir::Etc::SourceList=$folder/sources.list" -o Dir::Etc::SourceParts=-)
	update_lists
	unpack_packages linux-image-amd64 linux-headers-amd64
	depmod -b . "$(basename lib/modules/*)"
	mkdir -p modules
	write_kbuild <<-EOF
		#!/bin/sh
		exec unshare --map-root-user --mount sh -ec '
			mount --bind "\$1" "\$0/modules"
			mount --rbind /proc "\$0/proc"
			mount --rbind /dev "\$0/dev"
			shift
			exec chroot "\$0" make -C "/$headers" M=/modules "\$@"' "$folder" "\$@"
	EOF
}

case $kind in
stock | debug | newest) "$kind" ;;
arm64 | arm64-16k) arm64 "$kind" ;;
*)
	echo "There is no kernel called $kind; there are stock, debug, newest, arm64 and arm64-16k." >&2
	exit 2
	;;
esac
