# shellcheck shell=bash
# What the package's tests share. A failed check is counted, and the rest still run.
failures=0

# check DESCRIPTION COMMAND...
check() {
	local output

	if output=$("${@:2}" 2>&1); then
		echo "ok    $1"
	else
		echo "FAIL  $1"
		[[ ! $output ]] || echo "      ${output//$'\n'/$'\n      '}"
		failures=$((failures + 1))
	fi
}

# gives PATTERN COMMAND...: it succeeds, and its whole stdout fits the shell pattern.
gives() {
	local got

	# shellcheck disable=SC2053 # It is a pattern.
	got=$("${@:2}") && [[ $got == $1 ]] && return
	echo "wanted '$1', got '$got'"
	return 1
}

fails() {
	! "$@"
}

# within SECONDS COMMAND...: tries until it succeeds.
within() {
	local deadline=$((SECONDS + $1))

	until "${@:2}" &>/dev/null; do
		((SECONDS < deadline)) || {
			"${@:2}"
			return
		}
		sleep 0.5
	done
}

finish() {
	echo "== $1: $failures failed"
	exit $((failures > 0))
}
