# SPDX-License-Identifier: MIT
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
open_sandbox "$build"/tests/programs/{faults,own_cycles,paths,traffic,volley,with}
cd "$sandbox" || exit

# Sets $gcc to the compiling of 30 files, from anywhere.
set_gcc() {
	local flags
	read -ra flags < <(make -s -C "$repo" print-PERFPIN_CFLAGS)
	mapfile -t gcc < <(find "$repo"/src/{base,reader,loader} -name '*.c' | sort | head -n 30)
	gcc=("$(command -v gcc)" -O2 -c "${flags[@]/#-I./-I$repo}" "-I$repo"/{include,src} -isystem "$build/skel" "${gcc[@]}")
}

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

# fastest COMMAND...: the least of the last words that ten runs print. In a virtual machine, runs
# differ by more than a profiler adds to them.
fastest() {
	for _ in {1..10}; do
		"$@"
	done | awk '{ print $NF }' | sort -g | sed -n 1p
}

# spread EXPRESSION FORMAT: the median, least and greatest over the rounds of an awk expression.
spread() {
	awk "{ print $1 }" "$sandbox/rounds" | sort -g | awk -v f="$2" '
		{ v[NR] = $1 }
		END { printf f " (" f " to " f ")", v[int((NR + 1) / 2)], v[1], v[NR] }'
}

row() {
	printf '%-36s %-28s %-28s %s\n' "$@"
}

# compare WHAT OURS THEIRS [FORMAT]: a row of two awk expressions and their ratio.
compare() {
	row "$1" "$(spread "$2" "${4:-%.0f}")" "$(spread "$3" "${4:-%.0f}")" "$(spread "($2) / ($3)" %.3g)"
}

# heading WHAT OURS THEIRS
heading() {
	echo
	row "$@" ratio
}

monitored() {
	(exec_in_cgroup "$sandbox_cgroup" "$@")
}

# start_bpftrace PROBE: as perfpin would be asked. Sets $tracer.
start_bpftrace() {
	run_bpftrace "$1 /cgroup == cgroupid(\"$sandbox_cgroup\")/ { @[pid, comm, kstack, ustack] = count(); }"
}

# run_bpftrace PROGRAM: returns once it is attached. Sets $tracer.
run_bpftrace() {
	: >bpftrace.log
	bpftrace -e "$1
		interval:ms:200 { printf(\"ready\\n\"); }" >bpftrace.log 2>&1 &
	tracer=$!
	until grep -q '^ready' bpftrace.log; do
		kill -0 "$tracer" 2>/dev/null || die "bpftrace failed: $(<bpftrace.log)"
		sleep 0.1
	done
}

stop_bpftrace() {
	kill -TERM "$tracer"
	wait "$tracer"
}

# wanted PART: whether PARTS, if it is set, names it.
wanted() {
	[[ " ${PARTS:-$1} " == *" $1 "* ]]
}
