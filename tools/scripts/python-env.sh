#!/bin/sh
# SPDX-License-Identifier: MIT
# Usage: python-env.sh FOLDER MODULE...
# See that the Python environment in FOLDER has these modules, at the versions of constraints.txt,
# or of the file that CONSTRAINTS names.
set -eu
folder=$1
shift

mkdir -p "$(dirname "$folder")"
exec 9>"$folder.lock"
flock 9

# A stamp is written last, so an interrupted step is done again.
if [ ! -d "$folder/stamps" ] || [ ! -x "$folder/bin/python" ]; then
	/usr/bin/python3 -m venv --clear "$folder"
	mkdir "$folder/stamps"
fi

for module; do
	shift
	[ -e "$folder/stamps/$module" ] || set -- "$@" "$module"
done
[ $# -gt 0 ] || exit 0

echo "Installing Python modules into $folder: $*" >&2
if ! "$folder/bin/python" -m pip install --quiet --disable-pip-version-check \
	--only-binary :all: --constraint "${CONSTRAINTS:-$(dirname "$0")/constraints.txt}" "$@"; then
	echo "Could not install these modules. Is the network up? They are: $*" >&2
	exit 1
fi
cd "$folder/stamps"
touch "$@"
