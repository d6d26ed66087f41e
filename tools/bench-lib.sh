# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# What the benchmarks share. Peers take turns within each round, so that a noisy machine slows them
# alike. Source it.

# shellcheck source=tools/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

# Nine is the fewest for which the interval leaves out the least and the greatest.
rounds=${ROUNDS:-9}
# shellcheck disable=SC2034 # for the benchmarks
last_cpu=$(($(nproc) - 1))

need_root
enter_mount_namespace "$@"
"$repo/tools/install-deps" bench
open_sandbox "$build"/tests/programs/{faults,own_cycles,paths,traffic,volley,with} "$build/tests/bench/stopwatch"
cd "$sandbox" || exit

# A failure must not leave a peer attached.
end_jobs() {
	jobs -p | xargs -r kill 2>/dev/null || true
}

trap 'end_jobs; close_sandbox' EXIT

# apart COMMAND...: runs it in a subshell that ends at its first error, and sets $status. Calling it
# in a condition would turn that off.
apart() {
	set +e
	(
		set -e
		trap end_jobs EXIT
		"$@"
	)
	status=$?
	set -e
}

# Debian sid has today's peers. They are used if this has installed them:
#	sudo tools/debian-root sid apt-get install -y --no-install-recommends bpftrace libbpf-tools
sid=$build/roots/sid

# adopt_peer NAME PATH: makes a command of a program in sid. It runs in this root, on sid's libraries.
adopt_peer() {
	local libraries
	libraries=$sid/usr/lib/$(uname -m)-linux-gnu
	[[ -x $sid/$2 ]] || return 0
	printf '#!/bin/bash\nexec %q --library-path %q %q "$@"\n' "$libraries"/ld-linux-*.so.? "$libraries" "$sid/$2" >"bin/$1"
	chmod 755 "bin/$1"
}

[[ -d /sys/kernel/tracing/events ]] || mount -t tracefs tracefs /sys/kernel/tracing
adopt_peer bpftrace-sid usr/bin/bpftrace
adopt_peer profile usr/sbin/profile-libbpf
adopt_peer offcputime usr/sbin/offcputime-libbpf

# has_peer NAME: says so, once, if it is missing.
has_peer() {
	command -v "$1" >/dev/null && return
	[[ -e $sandbox/no-$1 ]] ||
		echo "${0##*/}: there is no $1 to compare with; tools/bench-lib.sh says how to install it" | tee "$sandbox/no-$1" >&2
	return 1
}

# by_peer NAME COMMAND...: a turn that needs that peer. If the peer is missing or fails, its figure is
# "-", and its rows say "not measured". For a bpftrace, it sets $bpftrace.
by_peer() {
	local status=1 bpftrace=bpftrace
	[[ $1 != bpftrace* ]] || bpftrace=$1
	if has_peer "$1"; then
		apart "${@:2}"
	fi
	((status == 0)) || echo " -"
}

# peer_name bpftrace|bpftrace-sid|profile|offcputime: with its version.
peer_name() {
	if ! command -v "$1" >/dev/null; then
		echo "$1"
	elif [[ $1 == bpftrace* ]]; then
		"$1" --version | sed 's/ v/ /'
	else
		echo "$1 $(dpkg-query --admindir "$sid/var/lib/dpkg" -W -f '${Version}' libbpf-tools | sed 's/[+-].*//')"
	fi
}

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

# fastest COMMAND...: the least of the last words that $runs runs print, by default ten. In a virtual
# machine, runs differ by more than a profiler adds to them.
fastest() {
	for _ in $(seq "${runs:-10}"); do
		"$@"
	done | awk '{ print $NF }' | sort -g | sed -n 1p
}

# spread EXPRESSION FORMAT: the median over the rounds of an awk expression, and its 95% confidence
# interval. That runs from the kth least to the kth greatest, where fewer than k heads in as many
# tosses of a coin have a chance of 2.5%. With under nine rounds, k is 1.
spread() {
	local measured
	measured=$(grep -oE '\$[0-9]+' <<<"$1" | sed 's/$/ != "-" \&\&/' | tr '\n' ' ')
	awk "$measured 1 { print ($1) }" "$sandbox/rounds" | sort -g | awk -v f="$2" '
		{ v[NR] = $1 }
		END {
			if (!NR) { printf "not measured"; exit }
			chance = tail = 0.5 ^ NR
			for (k = 1; (tail += chance *= (NR - k + 1) / k) <= 0.025; k++);
			printf f " (" f " to " f ")", (v[int((NR + 1) / 2)] + v[int(NR / 2) + 1]) / 2, v[k], v[NR + 1 - k]
		}'
}

row() {
	printf '%-44s %-28s %-28s %s\n' "$@"
}

# compare WHAT OURS THEIRS [FORMAT]: a row of two awk expressions and their ratio.
compare() {
	row "$1" "$(spread "$2" "${4:-%.0f}")" "$(spread "$3" "${4:-%.0f}")" "$(spread "($2) / ($3)" %.3g)"
}

# compare_bpftraces WHAT OURS BARE OLD NEW: a row for each bpftrace, of what is added to the column BARE.
compare_bpftraces() {
	compare "$1; $(peer_name bpftrace)" "$2" "$4 - $3"
	compare "  $(peer_name bpftrace-sid)" "$2" "$5 - $3"
}

# heading WHAT OURS THEIRS
heading() {
	echo
	row "$@" ratio
}

monitored() {
	(exec_in_cgroup "$sandbox_cgroup" "$@")
}

# tracer_lives LOG
tracer_lives() {
	kill -0 "$tracer" 2>/dev/null && return
	echo "${0##*/}: ${1%.log} failed: $(<"$1")" >&2
	return 1
}

# start_bpftrace PROBE: as perfpin would be asked. Sets $tracer.
start_bpftrace() {
	run_bpftrace "$1 /cgroup == cgroupid(\"$sandbox_cgroup\")/ { @[pid, comm, kstack, ustack] = count(); }"
}

# run_bpftrace PROGRAM [FLAG...]: returns once it is attached. Sets $tracer. $bpftrace is the command.
run_bpftrace() {
	# An earlier bpftrace may still be writing to its log.
	rm -f bpftrace.log
	: >bpftrace.log
	"${bpftrace:-bpftrace}" "${@:2}" -e "$1
		interval:ms:100 { printf(\"ready\\n\"); }" >bpftrace.log 2>&1 &
	tracer=$!
	until grep -q '^ready' bpftrace.log; do
		tracer_lives bpftrace.log || return
		sleep 0.05
	done
}

stop_bpftrace() {
	kill -TERM "$tracer"
	wait "$tracer"
}

# start_libbpf_tool profile|offcputime FLAG...: returns once it is attached. Sets $tracer. Always give
# it -p, which takes up to 30 pids. Its report is in NAME.log after stop_libbpf_tool.
start_libbpf_tool() {
	"$@" >"$1.log" 2>&1 &
	tracer=$!
	until grep -qs '^link_id' "/proc/$tracer/fdinfo/"*; do
		tracer_lives "$1.log" || return
		sleep 0.05
	done
	# It has a link for each CPU, or only one, and installs its signal handler next.
	sleep 0.1
}

stop_libbpf_tool() {
	kill -INT "$tracer"
	wait "$tracer"
}

# The stopwatch times BPF programs, where they run for the sandbox's cgroup. See tests/bench/stopwatch.c.
# Call open_stopwatch HOOK..., attach the programs, and call close_stopwatch.
open_stopwatch() {
	stopwatch open "$sandbox/bpf/stopwatch" "$sandbox_cgroup" "$@"
}

close_stopwatch() {
	stopwatch close "$sandbox/bpf/stopwatch"
	lap >/dev/null
}

# Prints "HOOK PROGRAM RUNS NS" for the time since the last lap.
lap() {
	stopwatch lap "$sandbox/bpf/stopwatch"
}

remove_stopwatch() {
	rm -r "$sandbox/bpf/stopwatch"
}

# Prints "ID NAME" for each of the monitor's attached programs.
programs_of_monitor() {
	local link
	for link in "$PERFPIN_ROOT"/default/private/generation-*/*; do
		bpftool -j link show pinned "$link" 2>/dev/null || true
	done | jq '.prog_id // empty' | sort -u | xargs -n 1 bpftool -j prog show id | jq -r '"\(.id) \(.name)"'
}

# The id of the largest program that $tracer has loaded.
program_of_tracer() {
	sed -n 's/^prog_id:\s*//p' "/proc/$tracer/fdinfo/"* | sort -u | xargs -n 1 bpftool -j prog show id |
		jq -es 'max_by(.bytes_xlated).id'
}

# wanted PART: whether PARTS, if it is set, names it.
wanted() {
	[[ " ${PARTS:-$1} " == *" $1 "* ]]
}

# measure_parts PART...: calls measure_PART for each that is wanted. Fails at the end if one did.
measure_parts() {
	local part status failed=()
	for part in "$@"; do
		wanted "$part" || continue
		apart "measure_$part"
		((status)) || continue
		failed+=("$part")
		# The next part must not meet this one's monitors or processes.
		rm -rf "$sandbox"/bpf/*/
		echo 1 >"$sandbox_cgroup/cgroup.kill"
		echo 0 >"$sandbox_cgroup/cgroup.freeze"
	done
	((${#failed[@]} == 0)) || die "these parts failed: ${failed[*]}"
}

# unpack PACKAGE...: puts Debian's packages in the sandbox. Installing them would start servers.
unpack() {
	local package
	mkdir -p "$build/debs"
	for package in "$@"; do
		compgen -G "$build/debs/${package}_*.deb" >/dev/null ||
			(cd "$build/debs" && apt-get -qq -o APT::Sandbox::User=root download "$package")
		dpkg-deb --extract "$build/debs/${package}_"*.deb "$sandbox"
	done
}

free_port() {
	python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}
