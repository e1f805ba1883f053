#compdef triga
# SPDX-License-Identifier: MIT
# Completion of triga for zsh.

_triga_look_up() {
	case $1 in
# @TABLES@
	*) reply=() ;;
	esac
}

_triga_device() {
	compadd "$@" - ${(f)"$(${~triga} devices --json 2>/dev/null |
		sed -n '/"devices": \[/,/^  \]/s/^      "name": "\(.*\)".*/\1/p')"}
}

_triga_device_or_auto() {
	compadd "${@:#-}" - auto
	_triga_device "${@:#-}"
}

_triga_named_file() {
	compset -P 1 '*='
	_files
}

_triga() {
	local triga=$words[1] reply

	if ((CURRENT == 2)) || [[ $words[2] == help && $CURRENT == 3 ]]; then
		_triga_look_up commands
		((CURRENT == 3)) || reply+=('help:describe a command' '--version:print the version')
		_describe command reply
		return
	fi
	shift words
	((CURRENT--))
	_triga_look_up $words[1]
	_arguments -S : $reply
}

_triga "$@"
