# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash

_pacunwind()
{
	local offer=(-W '')

	case $COMP_CWORD:${COMP_WORDS[1]}:$3 in
	1:*)			offer=(-W 'record run daemon load unload stats doctor check explain') ;;
	*:record:-- | *:run:--)	offer=(-c) ;;
	*:daemon:*)		offer=(-W --max-mib) ;;
	*:stats:*)		offer=(-W --json) ;;
	esac
	mapfile -t COMPREPLY < <(compgen "${offer[@]}" -- "$2")
}

complete -o default -F _pacunwind pacunwind
