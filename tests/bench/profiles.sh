# shellcheck shell=bash disable=SC2154 # The variables are those of tests/bench/measure, which sources this.
# What a long list of paths costs an open.

profile_sizes=(10 1000)
profile_growth_percent=20

# The other paths start as the opened one does, and sort on both sides of it, so that none is ruled out early.
write_profile() {
	local size=$1 i letters=({a..z})

	echo "files:"
	echo "  read:"
	echo "    - /proc"
	echo "    - $root/workload"
	echo "    - $root/workspace/project/src"
	for ((i = 3; i < size; i++)); do
		printf '    - %s/workspace/project/%c%08x/data\n' "$root" "${letters[i % 26]}" $((i * 2654435761 % (1 << 32)))
	done
}

measure_profiles() {
	local backend=$1 size

	for size in "${profile_sizes[@]}"; do
		write_profile "$size" >"$root/profile.yaml"
		record "$backend-$size" quietly "$root/picket" run --profile "$root/profile.yaml" --backend "$backend" \
			"${policy[@]}" -- "$root/workload" time open
	done
}

# By what a profile adds, which is stricter than by the whole open.
report_profiles() {
	local backend=$1 few many

	few=$(added "$backend-${profile_sizes[0]}" open) many=$(added "$backend-${profile_sizes[1]}" open)
	verdict $((many * 100 <= few * (100 + profile_growth_percent))) \
		"on $backend an open adds $(grouped "$few") instructions under a profile of" \
		"${profile_sizes[0]} paths, and $(grouped "$many") under one of $(grouped "${profile_sizes[1]}")" \
		"(limit $profile_growth_percent% more)"
}
