#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# Names of JIT code, from perf maps and jitdump files.
# shellcheck source=tests/live/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

# start_jit [COMMAND...]: runs tests/programs/jit.c. Sets $jit, $code and $map.
start_jit() {
	rm -f commands answers
	mkfifo commands answers
	(exec_in_cgroup "$cgroup" "${@:-jit}") <commands >answers 3>&- &
	jit=$! map=/tmp/perf-$!.map
	undo+=("rm -f $map")
	exec {commands}>commands {answers}<answers
	read -r code <&"$answers"
}

tell_jit() {
	echo "$*" >&"$commands"
	read -r <&"$answers"
}

stop_jit() {
	exec {commands}>&- {answers}<&-
	wait "$jit"
}

# map_line SLOT NAME
map_line() {
	printf '%x 40 %s\n' $((0x$code + 64 * $1)) "$2"
}

# jit_samples [REPORT ARGUMENT...]: each function that run() called, with its samples, on one line.
jit_samples() {
	"${as[@]}" perfpin report -f folded "$@" 2>warnings |
		sed -n 's/+0x[0-9a-f]*//; s/.*;run;//p' | grep -Ev '^_*(mmap|munmap|_?dl_)|;' |
		awk '{ count = $NF; sub(/ [0-9]+$/, ""); sum[$0] += count } END { for (name in sum) print name "=" sum[name] }' |
		LC_ALL=C sort | paste -sd ' '
}

jit_samples_as_nobody() {
	local as=(as_nobody)
	jit_samples
}

@test "a reused address has its newer name only for samples from after that was written" {
	start -e faults:u -c 1 --window 1h
	start_jit
	map_line 0 older >>"$map"
	tell_jit run 0 3
	map_line 0 newer >>"$map"
	# A file's mtime is trusted only to within 50 ms.
	sleep 0.06
	tell_jit run 0 5
	# Nothing says when the first three were taken relative to the second line.
	equal "$(jit_samples)" "[anon]=3 newer=5"

	# Each sync notes how much of the map there was.
	perfpin sync
	tell_jit run 0 7
	perfpin sync
	map_line 0 newest >>"$map"
	map_line 1 unrelated >>"$map"
	perfpin sync
	tell_jit run 0 11
	expected="[anon]=3 newer=12 newest=11"
	equal "$(jit_samples)" "$expected"
	perfpin snapshot -o a.snap
	equal "$(jit_samples -i a.snap)" "$expected"
	stop_jit
	rm "$map"
	equal "$(jit_samples_as_nobody)" "$expected"
}

@test "a perf map that is written late, rewritten or overlapped gives no wrong name" {
	start -e faults:u -c 1
	start_jit
	tell_jit run 0 2
	tell_jit run 1 3
	{ map_line 0 kept && map_line 1 first; } >"$map"
	perfpin sync
	equal "$(jit_samples)" "first=3 kept=2"
	{ map_line 0 kept && map_line 1 other; } >"$map"
	perfpin sync
	tell_jit run 1 5
	perfpin sync
	printf '%x 60 wider\n' $((0x$code + 32)) >>"$map"
	perfpin sync
	tell_jit run 0 7
	tell_jit run 1 11
	equal "$(jit_samples)" "first=3 kept=9 other=5 wider=11"
}

@test "a follower gives each sample the name of its own time" {
	start -e faults:u -c 1
	start_jit
	perfpin tail --follow >followed 3>&- {commands}>&- &
	undo+=("kill $!")
	follows() {
		tell_jit run 0 1
		grep -q " $1 < run" followed
	}
	for name in first second; do
		map_line 0 "$name" >>"$map"
		eventually follows "$name"
	done
	equal "$(grep -Eo '(first|second) < run' followed | uniq | paste -sd ,)" "first < run,second < run"
}

@test "a jitdump file names loaded, replaced and moved code by its timestamps" {
	start -e faults:u -c 1 --window 1h
	start_jit
	tell_jit run 0 2
	tell_jit load 0 'older(int, char)'
	tell_jit run 0 3
	tell_jit load 0 newer
	tell_jit run 0 5
	tell_jit move 0 1
	tell_jit run 1 7
	expected="[anon]=2 newer=12 older(int, char)=3"
	equal "$(jit_samples)" "$expected"
	perfpin report --lines >/dev/null 2>warnings
	contains "$(<warnings)" "no line numbers for JIT code"

	# The cache remembers where the file is, so what is written just before the exit is read too.
	perfpin sync
	tell_jit load 2 last
	tell_jit run 2 1
	stop_jit
	equal "$(jit_samples)" "[anon]=2 last=1 newer=12 older(int, char)=3"
}

@test "a jitdump file is found in a container, and after it has been deleted" {
	start -e faults:u -c 1
	mkdir private
	start_jit unshare --pid --mount --fork sh -c 'mount -t tmpfs tmpfs private && cd private && exec jit'
	tell_jit load 0 contained
	tell_jit run 0 3
	equal "$(jit_samples)" "contained=3"
	rm "/proc/$jit/root$work/private/jit-1.dump"
	perfpin sync
	stop_jit
	equal "$(jit_samples_as_nobody)" "contained=3"
}

@test "node --perf-prof is named" {
	only_on_host "needs node"
	start -F 997
	# V8 buffers the file. With the last flag each new function adds a record, which pushes out the hot one.
	monitored_in_background node --perf-prof --no-turbo-inlining --interpreted-frames-native-stack -e '
		function mix(turns) { let sum = 0; while (turns--) sum = (sum * 31 + turns) | 0; return sum; }
		for (let i = 0; ; i++) mix(1e6) + new Function("return " + i)();'
	is_named() {
		perfpin sync && has_samples 50 ';JS:\*mix '
	}
	eventually is_named
}

@test "a perf map names code that is mapped from a file that is not ELF" {
	start -e faults:u -c 1
	start_jit jit precompiled.dll
	{ map_line 0 hot && map_line 2 warm; } >"$map"
	tell_jit run 0 3
	tell_jit run 1 5
	tell_jit run 2 7
	expected="hot=3 precompiled.dll=5 warm=7"
	equal "$(jit_samples)" "$expected"
	equal "$(<warnings)" ""
	perfpin sync
	# Readers of the cache learn the address of no other file.
	equal "$(awk '$2 == "mapping-1" { print $NF }' "$PERFPIN_CACHE"/*/ffffffff-"$(printf %x "$jit")"-*)" precompiled.dll
	perfpin snapshot -o a.snap
	equal "$(jit_samples -i a.snap)" "$expected"
	stop_jit
	rm "$map" precompiled.dll
	equal "$(jit_samples_as_nobody)" "$expected"
}

@test "a perf map can name a stripped program, but never a library or over a symbol" {
	start -e faults:u -c 1
	strip -N run -o stripped "$(command -v jit)"
	start_jit ./stripped
	{ echo "0 7fffffffffff everything" && map_line 0 hot; } >"$map"
	sleep 0.06
	tell_jit run 0 3
	perfpin report -f folded >folded
	equal "$(count_in folded ';main;everything;hot$')" 3
	equal "$(count_in folded 'everything;.*main')" 0
}

@test "the first and last lines of a perf map of 260 MiB are read" {
	only_on_host "takes minutes under emulation"
	start -e faults:u -c 1
	start_jit
	{
		map_line 0 first
		awk 'BEGIN { while (i++ < 65000) printf "%x 40 %4200d\n", 64 * i, i }'
		map_line 1 last
	} >"$map"
	tell_jit run 0 3
	tell_jit run 1 5
	equal "$(jit_samples)" "first=3 last=5"
}

@test "a follower's heap stays level as JIT processes come and go" {
	only_on_host "needs thousands of processes"
	start -e faults:u -c 1 --memory 64M
	perfpin tail --follow >followed 3>&- &
	follower=$!
	undo+=("kill $follower")
	# heap_after COUNT: in KiB, once the follower has seen that many more processes.
	heap_after() {
		# shellcheck disable=SC2016 # for the inner shell
		monitored sh -c 'for _ in $(seq "$0"); do echo "run 0 1" | jit >/dev/null; done' "$1"
		cp "$(command -v jit)" "last-$1"
		monitored "./last-$1" </dev/null >/dev/null
		eventually grep -q "last-$1" followed
		awk '/^RssAnon/ { print $2 }' "/proc/$follower/status"
	}
	before=$(heap_after 300)
	within "$(heap_after 700)" 0 $((before + 256))
}
