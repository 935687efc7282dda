# Bash completion for Rondo's programs. Flags and subcommands come from each program's --help.

_rondo_words() {
	local program=$1 current=$2 previous=$3 subcommand=()
	case $previous in
	--event-backend | --backend) echo epoll poll libev; return ;;
	--log-level) echo debug info notice warn error; return ;;
	--mode) echo process netns packed solver; return ;;
	--profile) echo traditional datacenter; return ;;
	esac
	if [ "${program##*/}" = rondo-lab ]; then
		if [[ $COMP_CWORD = 1 && $current != -* ]]; then
			"$program" --help | sed -n 's/^    \([a-z][a-z]*\)\( .*\)\?$/\1/p'
			return
		fi
		[ "$previous" != --daemon ] || { echo sim frr bird; return; }
		[ "$COMP_CWORD" = 1 ] || subcommand=("${COMP_WORDS[1]}")
	fi
	[[ $current != -* ]] || "$program" "${subcommand[@]}" --help | grep -oE -- '--[a-z][a-z_-]*' | sort -u
}

_rondo() {
	mapfile -t COMPREPLY < <(compgen -W "$(_rondo_words "$@" 2>/dev/null)" -- "$2")
}

complete -o default -F _rondo bgpd-sim rondo-lab rondo-snmp rondo-vtysh
