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

report() {
	local work column backend cells

	heading Instructions bare AppArmor "${backends[@]/#/picket, }"
	for work in "${works[@]}"; do
		cells=("$(grouped "${figures[bare,$work]}")")
		for column in AppArmor "${backends[@]}"; do
			cells+=("$(cost_cell "$column" "$work")")
		done
		row "$work" "${cells[@]}"
	done

	for backend in "${backends[@]}"; do
		heading "picket, $backend" ""
		for work in "${outside_works[@]}"; do
			row "$work outside the sandbox" "$(cost_cell "$backend-outside" "$work")"
		done
		row "open under one rule" "$(cost_cell "$backend-one" open)"
		row "the same with the baseline" "$(cost_cell "$backend-baseline" open)"
		row "reports from $(grouped "$held_opens") opens" "${figures[$backend,reports]}"
		row "resident memory" "$(scaled "${figures[$backend,resident]}" $((1 << 20))) MiB"
		row "BPF maps" "$(scaled "${figures[$backend,maps]}" $((1 << 20))) MiB"
		row "start and exit" "$(scaled "${figures[$backend,start]}" 1000000) M instructions"
	done
	echo
}

judge() {
	local backend more reports verdict failed=0

	((${#backends[@]})) || echo "picket was not measured: BACKENDS is empty."
	for backend in "${backends[@]}"; do
		more=$(added "$backend" open) reports=${figures[$backend,reports]} verdict=ok
		((more <= open_budget && reports == 0)) || verdict=FAILED failed=1
		echo "$verdict: on $backend an open adds $(grouped "$more") instructions" \
			"(limit $(grouped "$open_budget")) and the loop sends $reports reports (limit 0)"
		judge_profiles "$backend" || failed=1
	done
	return "$failed"
}
