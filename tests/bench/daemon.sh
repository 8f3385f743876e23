# shellcheck shell=bash disable=SC2154 # The variables are those of tests/bench/measure, which sources this.
# What the daemon costs, and whether an open costs more among many sandboxes.

daemon_scope=/sys/fs/cgroup/bench
daemon_profiles=50
daemon_sandboxes=1000
crowd_growth_percent=10
idle_seconds=30

write_daemon_settings() {
	local rule

	echo "webserver: {listen_port: 0}"
	for rule in "${denied[@]}"; do
		echo "rules: [{deny: {rule: $rule}}]"
	done
}

write_daemon_config() {
	local i

	write_daemon_settings
	echo "sandboxes:"
	for ((i = 0; i < daemon_profiles; i++)); do
		{
			# Compiling fifty lists of protected configuration would be most of the benchmark.
			((i == 0)) || echo "extends: baseline"
			write_profile $((profile_sizes[0] - 1))
			echo "    - $root/workspace/task-$i"
		} >"$root/task-$i.yaml"
		echo "  - {match: {cgroup: task-$i-*}, profile: task-$i.yaml}"
	done
}

daemon_used() {
	awk '{ total += $1 } END { printf "%.0f\n", total }' /proc/"$daemon"/task/*/schedstat
}

daemon_resident() {
	awk '$1 == "Rss:" { print $2 * 1024 }' "/proc/$daemon/smaps_rollup"
}

# Sets `daemon`.
start_daemon() {
	: >"$root/daemon.log"
	"$root/picket" daemon -c "$root/daemon.yaml" --scope "$daemon_scope" --backend "$1" "${rule_files[@]}" \
		>"$root/alerts" 2>"$root/daemon.log" &
	daemon=$!
	until [[ $(<"$root/daemon.log") == *"picket: ready"* ]]; do
		[[ -e /proc/$daemon/exe ]] || die "the daemon did not start on $1: $(tail -n 20 "$root/daemon.log")"
		sleep 1
	done
}

end_daemon() {
	kill "$daemon"
	wait "$daemon"
	echo 1 >"$daemon_scope/cgroup.kill"
	quietly "$root/picket" disarm
	while grep -q 'populated 1' "$daemon_scope/cgroup.events"; do
		sleep 1
	done
	rmdir "$daemon_scope"/*/ "$daemon_scope"
}

# inside CGROUP COMMAND...
inside() (
	mkdir -p "$daemon_scope/$1"
	cd "$root/workspace" || exit
	echo 0 >"$daemon_scope/$1/cgroup.procs"
	exec "${@:2}"
)

# spent_on NAME COMMAND...: keeps what the daemon uses while the command runs.
spent_on() {
	local before

	before=$(daemon_used)
	"${@:2}"
	figures["$1"]=$(($(daemon_used) - before))
}

# The measured sandbox is the oldest, and so the last in its bucket of each of the kernel's tables.
add_sandboxes() {
	local i cgroups=()

	for ((i = 1; i < daemon_sandboxes; i++)); do
		cgroups+=("$daemon_scope/task-$((i % daemon_profiles))-$i")
	done
	"$root/workload" fill "${cgroups[@]}"
	(($("$root/picket" ps --json | grep -c '"kind": \?"selected"') == daemon_sandboxes)) ||
		die "the daemon does not have $daemon_sandboxes sandboxes"
}

measure_population() {
	local column=$1

	record "$column" inside task-0-0 "$root/workload" time open
	spent_on "$column,idle" sleep "$idle_seconds"
	figures["$column,resident"]=$(daemon_resident)
	figures["$column,maps"]=$(($(map_bytes) - idle_map_bytes))
}

measure_daemon() {
	local backend=$1 daemon

	mkdir "$daemon_scope"
	write_daemon_config >"$root/daemon.yaml"
	start_daemon "$backend"
	figures["$backend-daemon,start"]=$(daemon_used)
	record "$backend-host" inside host "$root/workload" time "${outside_works[@]}"
	measure_population "$backend-alone"
	figures["$backend-daemon,run"]=$(quietly inside host "$root/span" "$root/picket" run -- /bin/true)
	add_sandboxes
	measure_population "$backend-crowd"
	spent_on "$backend-daemon,reload" quietly "$root/picket" reload
	kill "$daemon"
	wait "$daemon"
	start_daemon "$backend"
	figures["$backend-daemon,restart"]=$(daemon_used)
	end_daemon
}

report_daemon() {
	local backend=$1 work alone=$1-alone crowd=$1-crowd many

	many=$(grouped "$daemon_sandboxes")
	heading "picket daemon, $backend" "1 sandbox" "$many sandboxes"
	row "open in a sandbox" "$(cost_cell "$alone" open)" "$(cost_cell "$crowd" open)"
	for work in "${outside_works[@]}"; do
		row "$work on the host" "$(cost_cell "$backend-host" "$work")" ""
	done
	row "an idle second" "$(millions $((${figures[$alone,idle]} / idle_seconds)))" \
		"$(millions $((${figures[$crowd,idle]} / idle_seconds)))"
	row "resident memory" "$(mebibytes "${figures[$alone,resident]}")" "$(mebibytes "${figures[$crowd,resident]}")"
	row "BPF maps" "$(mebibytes "${figures[$alone,maps]}")" "$(mebibytes "${figures[$crowd,maps]}")"
	row "start" "$(millions "${figures[$backend-daemon,start]}")" ""
	row "picket run -- true" "$(millions "${figures[$backend-daemon,run]}")" ""
	row "reload" "" "$(millions "${figures[$backend-daemon,reload]}")"
	row "restart" "" "$(millions "${figures[$backend-daemon,restart]}")"
	echo
	verdict $((${figures[$crowd,open]} * 100 <= ${figures[$alone,open]} * (100 + crowd_growth_percent))) \
		"on $backend an open costs $(grouped "${figures[$alone,open]}") instructions in the only sandbox," \
		"and $(grouped "${figures[$crowd,open]}") in one of $many (limit $crowd_growth_percent% more)"
}
