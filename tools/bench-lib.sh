# shellcheck shell=bash
# What the benchmarks share. Peers take turns within each round, so that a noisy machine slows them
# alike. Source it.

# shellcheck source=tools/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

rounds=${ROUNDS:-21}
# shellcheck disable=SC2034 # for the benchmarks
last_cpu=$(($(nproc) - 1))

need_root
enter_mount_namespace "$@"
"$repo/tools/install-deps" bench
open_sandbox "$build"/tests/programs/{faults,traffic,volley}

# take_turns COMMAND...: the last word that each prints becomes a column of $sandbox/rounds.
take_turns() {
	local round command line
	for ((round = 0; round < rounds; round++)); do
		for command in "$@"; do
			$command >"$sandbox/line"
			line=$(<"$sandbox/line")
			printf '%s ' "${line##* }"
		done
		echo
	done >"$sandbox/rounds"
}

# spread EXPRESSION FORMAT: the median, least and greatest over the rounds of an awk expression.
spread() {
	awk "{ print $1 }" "$sandbox/rounds" | sort -g | awk -v f="$2" '
		{ v[NR] = $1 }
		END { printf f " (" f " to " f ")", v[int((NR + 1) / 2)], v[1], v[NR] }'
}

row() {
	printf '%-30s %-26s %s\n' "$@"
}
