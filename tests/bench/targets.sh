# shellcheck shell=bash disable=SC2154 # The variables are those of tests/bench/measure, which sources this.
# What picket has to cost at most, with every rule and the profile `agent`: on `lsm`, beside a bare kernel and AppArmor.

# NAME UNIT MUST AIM WORDS
targets=(
	"getppid added 0 0 A syscall that no rule names"
	"open added 5000 2500 open and close"
	"connect added 2700 1000 socket, connect and close"
	"exec added 110000 40000 fork, exec and exit"
	"tree permille 100 50 Copy and delete a tree"
	"outside added 500 250 open outside any sandbox"
	"start millions 4000 1000 Daemon start, until it enforces"
	"launch millions 100 30 picket run -- true beside it"
	"memory mebibytes 48 24 Memory, resident and maps"
)
read -ra rows <<<"${PICKET_BENCH_ROWS:-getppid open connect exec tree outside start launch memory}"
agent=(--profile agent --workspace "$root/workspace" --allow-write "$root" --allow-net 127.0.0.1:9)

is_wanted() {
	local name

	for name; do
		[[ " ${rows[*]} " != *" $name "* ]] || return 0
	done
	return 1
}

# The loops run inside, and then one outside while the sandbox is still alive.
measure_lone_run() {
	local work name figure wanted=() holder input

	for work in "${works[@]}"; do
		! is_wanted "$work" || wanted+=("$work")
	done
	# shellcheck disable=SC2016 # The sandbox's shell expands it.
	coproc HELD {
		quietly "$root/picket" run --backend lsm "${agent[@]}" "${policy[@]}" --stats "$root/stats" \
			-- /bin/sh -c '{ [ $# = 0 ] || "$0" time "$@"; } && exec "$0" hold 0' "$root/workload" "${wanted[@]}"
	}
	holder=$! input=${HELD[1]}
	while read -r name figure <&"${HELD[0]}" || die "the sandbox ended early"; [[ $name != ready ]]; do
		figures["picket,$name"]=$figure
	done
	if is_wanted outside; then
		record outside "$root/workload" time open
		figures[picket,outside]=${figures[outside,open]} figures[bare,outside]=${figures[bare,open]}
	fi
	exec {input}>&-
	wait "$holder"
	grep -q 'receipt: refused nothing' "$root/log" || die "some of the work was refused: $(tail -n 5 "$root/log")"
}

measure_small_daemon() {
	# shellcheck disable=SC2034 # The functions of daemon.sh share it.
	local daemon

	mkdir "$daemon_scope"
	{
		write_daemon_settings
		echo "sandboxes: [{match: {cgroup: task-*}, profile: agent, workspace: $root, home: /root}]"
	} >"$root/daemon.yaml"
	start_daemon lsm
	figures[picket,start]=$(daemon_used)
	inside task-0 "$root/workload" hold "$held_opens" </dev/null >/dev/null
	figures[picket,memory]=$(($(daemon_resident) + $(map_bytes) - idle_map_bytes))
	! is_wanted launch || measure_launch
	end_daemon
}

# A run, and what the daemon spends on it and on sweeping up after it. The daemon's health check or one more of its
# seconds falls into some spans, so the least counts, less the least of as long a span without a run.
measure_launch() {
	local turn before between own busy=() idle=()

	for turn in 1 2 3 4 5; do
		before=$(daemon_used)
		own=$(quietly inside host "$root/span" "$root/picket" run -- /bin/true)
		grep -q 'of the daemon' "$root/log" || die "run $turn did not join the daemon: $(<"$root/log")"
		sleep 2
		between=$(daemon_used)
		sleep 2
		busy+=($((own + between - before))) idle+=($(($(daemon_used) - between)))
	done
	figures[picket,launch]=$(($(least "${busy[@]}") - $(least "${idle[@]}")))
}

least() {
	printf '%s\n' "$@" | sort -n | sed -n 1p
}

measure_targets() {
	[[ $1 == lsm ]] || return 0
	! is_wanted "${works[@]}" outside || measure_lone_run
	! is_wanted start launch memory || measure_small_daemon
}

# In the unit of the row's limits, rounded up.
target_figure() {
	local column=$1 name=$2 figure=${figures[$1,$2]}

	case $3 in
	added) added "$column" "$name" ;;
	permille) echo $((($(added "$column" "$name") * 1000 + ${figures[bare,$name]} - 1) / ${figures[bare,$name]})) ;;
	millions) echo $(((figure + 999999) / 1000000)) ;;
	mebibytes) echo $(((figure + (1 << 20) - 1) >> 20)) ;;
	esac
}

target_text() {
	local -A suffixes=([added]='' [millions]=' M' [mebibytes]=' MiB')

	if [[ $2 == permille ]]; then
		echo "$(scaled "$1" 10)%"
	else
		echo "$(grouped "$1")${suffixes[$2]}"
	fi
}

report_targets() {
	local target name unit must aim words figure cells missed=()

	[[ $1 == lsm ]] || return 0
	heading "Instructions added" Bare AppArmor "picket, lsm" Must Aim
	for target in "${targets[@]}"; do
		read -r name unit must aim words <<<"$target"
		is_wanted "$name" || continue
		figure=$(target_figure picket "$name" "$unit")
		cells=("$(grouped "${figures[bare,$name]:-}")" "")
		[[ ! -v figures[AppArmor,$name] ]] || cells[1]=$(target_text "$(target_figure AppArmor "$name" "$unit")" "$unit")
		row "$words" "${cells[@]}" "$(target_text "$figure" "$unit")" "$(target_text "$must" "$unit")" \
			"$(target_text "$aim" "$unit")"
		((figure <= must)) || missed+=("$name")
	done
	echo
	verdict $((${#missed[@]} == 0)) "targets that are missed: ${missed[*]:-none}"
}
