#!/bin/bash
# SPDX-License-Identifier: MIT
# Usage: bundle.sh BUILD FOLDER PYTHON VERSION
# Gather the GPU benchmark in FOLDER, for a machine with Python VERSION, NumPy, ONNX, ONNX Runtime
# and the GPU's loaders. PYTHON is the one whose pip fetches ncnn's wheel.
set -euo pipefail
build=$1 folder=$2 python=$3 version=$4
here=$(dirname "$0")

scratch=$(mktemp -d "$folder.XXXXXX")
trap 'rm -rf "$scratch"' EXIT
new=$scratch/bundle
mkdir -p "$new"/{bin,lib/triga,python}

strip -o "$new/bin/triga" "$build/bin/triga"
library=$(objdump -p "$build/lib/libtriga.so" | awk '$1 == "SONAME" { print $2 }')
strip -o "$new/lib/$library" "$build/lib/libtriga.so"
for plugin in import-onnx.so device-{vulkan,opencl,gles}.so; do
	if [ -e "$build/lib/triga/$plugin" ]; then
		strip -o "$new/lib/triga/$plugin" "$build/lib/triga/$plugin"
	else
		echo "$plugin is not built, and is left out." >&2
	fi
done
cp -L "$(${CC:-cc} -print-file-name=libclblast.so.1)" "$new/lib"

# An older C++ runtime than the machine's own would break its GPU drivers.
ldd "$new/bin/triga" "$new"/lib/triga/*.so "$new/lib/libclblast.so.1" |
	awk '$2 == "=>" && $1 !~ /^lib(c|m|gcc_s|stdc\+\+|OpenCL|triga)\.so/ { print $3 }' |
	sort -u | xargs cp -L -t "$new/lib"

"$python" -m pip install --quiet --disable-pip-version-check --root-user-action ignore \
	--no-deps --no-compile --only-binary :all: --python-version "$version" \
	--platform "manylinux_2_28_$(uname -m)" --constraint "$here/../scripts/constraints.txt" \
	--target "$new/python" ncnn
rm -r "$new"/python/ncnn/{model_zoo,utils}
cp "$here"/{engines,nets,racing,gpu*}.py "$new/python"

cat >"$new/bench-gpu" <<END
#!/bin/sh
# The GPU table. --help lists the choices, and PYTHON may name Python $version.
here=\$(dirname "\$(readlink -f "\$0")")
export LD_LIBRARY_PATH="\$here/lib\${LD_LIBRARY_PATH:+:\$LD_LIBRARY_PATH}"
exec "\${PYTHON:-python3}" -B "\$here/python/gpu.py" --library "\$here/lib/$library" "\$@"
END
chmod +x "$new/bench-gpu"

rm -rf "$folder"
mv "$new" "$folder"
echo "$folder: $(du -sm "$folder" | cut -f1) MiB; run its bench-gpu with Python $version"
