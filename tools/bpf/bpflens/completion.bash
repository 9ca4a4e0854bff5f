# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash

_bpflens()
{
	local words=

	case $COMP_CWORD:${COMP_WORDS[1]}:$3:$2 in
	1:*)			words='check layout syms' ;;
	*:layout:--endian:*)	words='big little' ;;
	*:check:*:-*)		words='--target --set --budget --json --relocations' ;;
	*:layout:*:-*)		words='--target --endian --json' ;;
	*:syms:*:-*)		words='--follow --records --resolve --json' ;;
	esac
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
}

complete -o default -F _bpflens bpflens
