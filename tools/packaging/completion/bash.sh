# shellcheck shell=bash
# SPDX-License-Identifier: MIT
# Completion of triga for bash.

# Sets answer: for a command its operand, for COMMAND/flags those, for COMMAND/FLAG its value.
_triga_look_up() {
	case $1 in
# @TABLES@
	*) answer=none ;;
	esac
}

_triga_devices() {
	"${words[0]/#\~\//$HOME/}" devices --json 2>/dev/null |
		sed -n '/"devices": \[/,/^  \]/s/^      "name": "\([[:alnum:]:@+_.-]*\)".*/\1/p'
}

# Bash also splits words at = and :, and passes the whole word even if the cursor is inside it.
_triga_split() {
	local rest=${COMP_LINE:0:COMP_POINT} word
	for word in "${COMP_WORDS[@]:0:COMP_CWORD+1}"; do
		if [[ ${#words[@]} == 0 || $rest == [[:blank:]]* ]]; then
			words+=("")
			rest=${rest#"${rest%%[![:blank:]]*}"}
		fi
		words[-1]+=${rest:0:${#word}}
		rest=${rest:${#word}}
	done
}

# Sets answer to what the last word may be, and value to the part of it that is completed.
_triga_classify() {
	local command=${words[1]} place word operands=0 ended=
	answer=none
	for ((place = 2; place < ${#words[@]} - 1; place++)); do
		word=${words[place]}
		if [[ $answer != none ]]; then
			answer=none
		elif [[ $ended || $word != -?* ]]; then
			operands=$((operands + 1))
		elif [[ $word == -- ]]; then
			ended=1
		else
			_triga_look_up "$command/$word"
		fi
	done
	[[ $answer == none ]] || return
	if [[ ! $ended && $value == --*=* ]]; then
		_triga_look_up "$command/${value%%=*}"
		value=${value#*=}
		return
	fi
	_triga_look_up "$command"
	if [[ $answer == program && $ended ]]; then
		((operands == 0)) || answer="file"
	elif [[ $value == -* || $answer == none || $answer == program || $operands != 0 ]]; then
		_triga_look_up "$command/flags"
		answer="choices ${answer#none}"
	fi
}

_triga() {
	local words=() answer value choices='' kept
	_triga_split
	value=${words[-1]}
	if ((${#words[@]} == 2)); then
		_triga_look_up commands
		answer="choices $answer help --help --version"
	else
		_triga_classify
	fi

	case $answer in
	choices*) choices=${answer#choices} ;;
	command) _triga_look_up commands && choices=$answer ;;
	device) choices=$(_triga_devices) ;;
	devices) choices="auto $(_triga_devices)" value=${value##*,} ;;
	pin) choices=$(_triga_devices | sed 's/$/=/') && compopt -o nospace ;;
	pid) choices=$(printf '%s\n' /proc/[0-9]* | cut -d/ -f3) ;;
	program) mapfile -t COMPREPLY < <(compgen -c -- "$value") && compopt -o default && return ;;
	file | named-file) compopt -o default ;;
	folder) compopt -o dirnames ;;
	esac

	# Readline replaces only $2, the end of the word.
	kept=${words[-1]%"$2"}
	mapfile -t COMPREPLY < <(compgen -P "${words[-1]%"$value"}" -W "$choices" -- "$value")
	COMPREPLY=("${COMPREPLY[@]#"$kept"}")
}

complete -F _triga triga
