# shellcheck shell=bash disable=SC2154 # The variables are those of tests/bench/measure, which sources this.
# Prints the figures as Markdown tables, and holds them to their limits.

grouped() {
	local digits=$1 rest=

	while [[ $digits =~ ^(-?[0-9]+)([0-9]{3})$ ]]; do
		digits=${BASH_REMATCH[1]} rest=,${BASH_REMATCH[2]}$rest
	done
	echo "$digits$rest"
}

# scaled FIGURE UNIT: to one decimal place.
scaled() {
	local tenths=$((($1 * 10 + $2 / 2) / $2))

	echo "$(grouped $((tenths / 10))).$((tenths % 10))"
}

row() {
	printf '| %-27s |' "$1"
	printf ' %-25s |' "${@:2}"
	echo
}

heading() {
	echo
	row "$@"
	row "${@/*/---}"
}

added() {
	echo $((${figures[$1,$2]} - ${figures[bare,$2]}))
}

cost_cell() {
	local more

	more=$(grouped "$(added "$1" "$2")")
	[[ $more == -* ]] || more=+$more
	echo "$(grouped "${figures[$1,$2]}") ($more)"
}

mebibytes() {
	echo "$(scaled "$1" $((1 << 20))) MiB"
}

millions() {
	echo "$(scaled "$1" 1000000) M instructions"
}

# verdict HOLDS WORDS...: fails unless HOLDS is 1.
verdict() {
	if (($1)); then
		echo "ok: ${*:2}"
	else
		echo "FAILED: ${*:2}"
		return 1
	fi
}

tabulate_works() {
	local work column cells

	heading Instructions bare AppArmor "${backends[@]/#/picket, }"
	for work in "${works[@]}"; do
		cells=("$(grouped "${figures[bare,$work]}")")
		for column in AppArmor "${backends[@]}"; do
			cells+=("$(cost_cell "$column" "$work")")
		done
		row "$work" "${cells[@]}"
	done
}

report_works() {
	local more

	more=$(added "$1" open)
	verdict $((more <= open_budget)) \
		"on $1 an open adds $(grouped "$more") instructions (limit $(grouped "$open_budget"))"
}

report_run() {
	local backend=$1 work reports=${figures[$1,reports]}

	heading "picket run, $backend" ""
	for work in "${outside_works[@]}"; do
		row "$work outside the sandbox" "$(cost_cell "$backend-outside" "$work")"
	done
	row "open under one rule" "$(cost_cell "$backend-one" open)"
	row "the same with the baseline" "$(cost_cell "$backend-baseline" open)"
	row "resident memory" "$(mebibytes "${figures[$backend,resident]}")"
	row "BPF maps" "$(mebibytes "${figures[$backend,maps]}")"
	row "start and exit" "$(millions "${figures[$backend,start]}")"
	echo
	verdict $((reports == 0)) "on $backend $(grouped "$held_opens") opens send $reports reports (limit 0)"
}
