# shellcheck shell=bash disable=SC2154 # The variables are those of tests/bench/measure, which sources this.
# How the cost of an open grows with the rules and with its path. daemon.sh has the growth with sandboxes.

many_rules=1000 # as scripts/tasks.mk asks of more-rules
rules_growth_times=2

measure_growth() {
	local backend=$1
	local run=("$root/picket" run --backend "$backend" "${agent[@]}")

	if [[ ${rule_files[1]} == builtin ]]; then
		echo "Growth is not measured: it needs rule files."
		return
	fi
	cp "$PICKET_BUILD/more-rules.yaml" "$root/more.yaml"
	figures[growth,rules]=$((many_rules - $(grep -c '^- rule:' "$root/more.yaml")))
	record bare "$root/workload" time shallow deep scattered unusual
	record "$backend-few" quietly "${run[@]}" -r "$root/one.yaml" -- "$root/workload" time open
	record "$backend-usual" quietly "${run[@]}" "${policy[@]}" -- "$root/workload" time open shallow deep scattered unusual
	record "$backend-many" quietly "${run[@]}" "${policy[@]}" -r "$root/more.yaml" -- "$root/workload" time open
}

report_growth() {
	local backend=$1 usual many

	[[ -v figures[growth,rules] ]] || return 0
	heading "An open under agent, $backend" ""
	row "1 rule" "$(cost_cell "$backend-few" open)"
	row "${figures[growth,rules]} rules" "$(cost_cell "$backend-usual" open)"
	row "$(grouped "$many_rules") rules" "$(cost_cell "$backend-many" open)"
	row "3 names deep" "$(cost_cell "$backend-usual" shallow)"
	row "30 names deep" "$(cost_cell "$backend-usual" deep)"
	row "Another folder each time" "$(cost_cell "$backend-usual" scattered)"
	row "No precedent" "$(cost_cell "$backend-usual" unusual)"
	echo
	usual=$(added "$backend-usual" open) many=$(added "$backend-many" open)
	verdict $((many <= usual * rules_growth_times)) \
		"on $backend $(grouped "$many_rules") rules add $(grouped "$many") instructions to an open, and" \
		"${figures[growth,rules]} add $(grouped "$usual") (limit $rules_growth_times times as many)"
}
