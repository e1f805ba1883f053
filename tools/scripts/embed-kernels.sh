#!/bin/bash
# SPDX-License-Identifier: MIT
# Writes the GPU kernels as C for one API, to standard output.
#
#   embed-kernels.sh VULKAN|OPENCL|GLES KERNEL.cl     that kernel, in each variant that differs
#   embed-kernels.sh TABLE KERNEL.cl...               the list of all kernels
set -euo pipefail

api=$1
shift
echo '#include "api.h"'

if [ "$api" = TABLE ]; then
	mapfile -t names < <(basename -s .cl "$@")
	printf 'extern const struct gpu_kernel gpu_kernel_%s;\n' "${names[@]}"
	echo 'const struct gpu_kernel *const gpu_kernels[] = {'
	printf '&gpu_kernel_%s,\n' "${names[@]}"
	echo 'NULL };'
	digest=$(cat "$(dirname "$1")"/* | sha256sum | cut -c-8)
	echo "const char gpu_kernels_digest[] = \"$digest\";"
	exit
fi

kernel=$1
name=$(basename "$kernel" .cl)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# By the bits of api.h.
variants=("" "-DHALF" "" "-DHALF -DHALF_MATH" "-DSUBGROUPS" "-DHALF -DSUBGROUPS" ""
	"-DHALF -DHALF_MATH -DSUBGROUPS")
case $api in
VULKAN) wanted=(0 1 3 4 5 7) ;;
OPENCL) wanted=(0 1) ;;
GLES) wanted=(0) ;;
esac

# As backends/vulkan/expand.c describes and reads it.
shrink_spirv() {
	od -An -v -w4 -tu4 | awk -v near=16 '
	function put(number) {
		for (; number > 127; number = int(number / 128))
			printf "%02X", number % 128 + 128
		printf "%02X", number
	}
	function is_result() {
		if (opcode >= 246 && opcode <= 251)
			return opcode == 248
		return operand == 2 && opcode != 62 && opcode != 71
	}
	NR <= 5 { put($1); next }
	++operand >= words {
		opcode = $1 % 65536
		words = int($1 / 65536)
		operand = 0
		put(opcode)
		put(words)
		next
	}
	{
		step = $1 - latest
		is_near = step >= -near && step < near
		put(is_near ? step + near : $1 + 2 * near)
		if ((is_near && step > 0) || is_result())
			latest = $1
	}' | basenc --base16 --decode
}

# A module declares only the capabilities that it uses, whatever extensions are enabled.
to_spirv() {
	{
		echo '#version 450'
		printf '#extension GL_%s : require\n' EXT_control_flow_attributes \
			EXT_shader_16bit_storage KHR_shader_subgroup_arithmetic
		if (($2 & 2)); then
			echo '#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require'
		fi
		cat "$1"
	} >"$work/$name.comp"
	"${GLSLANG:-glslangValidator}" --quiet -g0 --target-env vulkan1.1 -o "$work/spirv" \
		"$work/$name.comp" >&2 || {
		cat -n "$work/$name.comp" >&2
		return 1
	}
	shrink_spirv <"$work/spirv" >"$1"
}

table=
for variant in "${wanted[@]}"; do
	# shellcheck disable=SC2086 # The compiler and the flags are lists of words.
	${CC:-cc} -E -P -undef -nostdinc -x c "-D$api" ${variants[variant]} "$kernel" >"$work/text"
	code=code_$(sha256sum <"$work/text" | cut -c-16)
	if [ ! -e "$work/$code" ]; then
		mv "$work/text" "$work/$code"
		if [ "$api" = VULKAN ]; then
			to_spirv "$work/$code" "$variant"
		fi
		echo "static const unsigned char ${code}[] = {"
		gzip -9n <"$work/$code" | od -An -v -tu1 | sed 's/[0-9]\+/&,/g'
		echo '};'
	fi
	table+="[$variant] = { $code, sizeof($code) }, "
done
echo "const struct gpu_kernel gpu_kernel_$name = { \"$name\", { $table} };"
