# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Completion for perfpin. Commands, flags and their kinds of value come from its --help.

_perfpin_offer() {
	mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$@")
}

_perfpin_value() {
	local perfpin=$1 typed=$2 line=$3 mount
	case $line in
	*" FORMAT "* | *" ORDER "*) _perfpin_offer -W "$(grep -oE '[a-z]+(\|[a-z]+)+' <<<"$line" | tr '|' ' ')" -- "$typed" ;;
	*" HOW "*) _perfpin_offer -W "auto fp none" -- "$typed" ;;
	*" KEYS "*) _perfpin_offer -W "$(tr , ' ' <<<"${line##* }")" -- "$typed" ;;
	*" GROUP "*) _perfpin_offer -g -- "$typed" ;;
	*" EVENT "*) _perfpin_offer -W "$("$perfpin" events 2>/dev/null | awk 'NR > 1 { print $1 }')" -- "$typed" ;;
	*"--cgroup "*)
		mount=$(findmnt --types cgroup2 --noheadings --first-only --output TARGET)
		_perfpin_offer -d -S / -- "$mount${typed:-/}"
		COMPREPLY=("${COMPREPLY[@]#"$mount"}")
		compopt -o nospace 2>/dev/null || true
		;;
	*" FILE "* | *" DIR "* | *" PATH "* | *" SNAPSHOT "*) compopt -o default 2>/dev/null ;;
	esac
	return 0
}

_perfpin() {
	local perfpin=$1 typed=$2 previous=$3 help line
	COMPREPLY=()
	if ((COMP_CWORD == 1)); then
		_perfpin_offer -W "$("$perfpin" --help | awk '/^  [a-z]/ { print $1 }') --help --version" -- "$typed"
		return
	fi
	if [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *" -- "* ]]; then
		_perfpin_offer -c -- "$typed"
		compopt -o default 2>/dev/null
		return 0
	fi
	help=$("$perfpin" "${COMP_WORDS[1]}" --help 2>/dev/null) || return 0
	if [[ $previous =~ ^--?[A-Za-z-]+$ ]] &&
		line=$(grep -E -- "^ +(-., )?$previous(, --[a-z-]+)? [A-Z]" <<<"$help"); then
		_perfpin_value "$perfpin" "$typed" "$line"
	elif [[ $typed == -* || $help != *"[NAME]"* ]]; then
		_perfpin_offer -W "$(sed -nE 's/^ +(-., )?(--[a-z-]+).*/\2/p' <<<"$help")" -- "$typed"
	else
		_perfpin_offer -W "$("$perfpin" list 2>/dev/null | awk 'NR > 1 { print $1 }')" -- "$typed"
	fi
}

complete -F _perfpin perfpin
