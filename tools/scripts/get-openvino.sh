#!/bin/sh
# SPDX-License-Identifier: MIT
# Usage: get-openvino.sh PYTHON FOLDER
# Take the headers and libraries out of Intel's wheel. Its Python code, which brings telemetry
# with it, is neither installed nor run.
set -eu
python=$1 folder=$2

mkdir -p "$(dirname "$folder")"
exec 9>"$folder.lock"
flock 9
[ ! -d "$folder" ] || exit 0

scratch=$(mktemp -d "$folder.XXXXXX")
trap 'rm -rf "$scratch"' EXIT
trap 'exit 1' HUP INT TERM

echo "Downloading the OpenVINO SDK into $folder" >&2
if ! "$python" -m pip download --quiet --disable-pip-version-check --no-deps --only-binary :all: \
	--constraint "$(dirname "$0")/constraints.txt" --dest "$scratch" openvino; then
	echo "Could not download the wheel openvino. Is the network up?" >&2
	exit 1
fi
"$python" -m zipfile --extract "$scratch"/*.whl "$scratch/wheel"
mkdir "$scratch/sdk"
mv "$scratch/wheel/openvino/include" "$scratch/wheel/openvino/libs" \
	"$scratch"/wheel/*.dist-info/licenses "$scratch/sdk"
mv "$scratch/sdk" "$folder"
