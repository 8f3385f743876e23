# shellcheck shell=bash
# Completion of picket(1) for bash.

_picket_options() {
	local profile='--profile --allow-read --allow-write --allow-net --allow-listen --proxy --env --permit --user --workspace'

	case $1 in
	run) echo "--rules --deny --audit $profile --mode --name --label --alerts --record --mask --redact --stats" \
		'--anomalies --compare --count-syscalls --no-receipt --no-saved --show-alerts --backend --version' ;;
	daemon) echo '--config --rules --option --alerts --scope --backend --validate --dry-run --pidfile --unbuffered' \
		'--verbose --version -L -l -M' ;;
	check) echo "--rules --deny $profile --no-saved --backend --json --version" ;;
	test) echo '--rules --json --version' ;;
	profiles | fields) echo '--json --version' ;;
	replay) echo '--rules --deny --alerts --mask --json --export --profile --workspace --home --version' ;;
	learn) echo '--profile --workspace --home --backend --json --version' ;;
	report) echo '--json --html --version' ;;
	verify) echo '--partial --json --version' ;;
	doctor) echo '--json --exporters --config --option --version' ;;
	release) echo '--rule --json' ;;
	top) echo '--interval --for --once --json' ;;
	approve) echo '--for --json' ;;
	allow) echo '--net --listen --read --write --save --json' ;;
	await | hook) ;;
	*) echo '--json' ;;
	esac
}

_picket_profiles() {
	"${COMP_WORDS[0]}" profiles 2>/dev/null | awk '/^[a-z]/ { print $1 }'
}

# Ids only, since a workload may choose a name, and compgen would expand it.
_picket_sandboxes() {
	"${COMP_WORDS[0]}" ps 2>/dev/null | grep -oE '^[0-9a-f]{12}'
}

_picket() {
	local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} command=${COMP_WORDS[1]} offers='' i

	COMPREPLY=()
	for ((i = 2; i < COMP_CWORD; i++)); do
		[[ $command == run && ${COMP_WORDS[i]} == -- ]] || continue
		if declare -F _command_offset >/dev/null; then
			_command_offset $((i + 1))
		elif ((i + 1 == COMP_CWORD)); then
			mapfile -t COMPREPLY < <(compgen -c -- "$word")
		fi
		return
	done
	if ((COMP_CWORD == 1)); then
		offers='run daemon check profiles test replay verify fields doctor ps top events tighten isolate freeze kill
			learn report release approve allow save reload disarm await why hook --help --version'
	elif [[ $before == --backend ]]; then
		offers='lsm fmod_ret tracepoint auto'
	elif [[ $before == --mode ]]; then
		offers='enforce audit'
	elif [[ $before == --user ]]; then
		offers=$(compgen -u)
	elif [[ $word == -* ]]; then
		offers="$(_picket_options "$command") --help"
	elif [[ $before == --profile || $command == profiles ]]; then
		offers=$(_picket_profiles)
	elif [[ ! $before =~ ^--(rule|net|listen|read|write)$ &&
		$command =~ ^(ps|events|why|tighten|isolate|freeze|kill|save|release|allow)$ ]]; then
		offers=$(_picket_sandboxes)
	fi
	mapfile -t COMPREPLY < <(compgen -W "$offers" -- "$word")
}

complete -o default -F _picket picket
