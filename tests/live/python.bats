# SPDX-License-Identifier: MIT
# Python's functions in stacks.
# shellcheck disable=SC2154,SC2030,SC2031 # helper.bash sets the variables

load helper

# start_python ARGUMENT...: starts a monitor that has been synced with $python, and has seen it end.
start_python() {
	cp "$repo/tests/workloads/cases.py" .
	start_accounting --max-cgroups 0 --runtimes python --memory 64M "$@"
	sync_with "${python:=/usr/bin/python3.11}" cases.py touch
}

sync_with() {
	monitored "$@" >/dev/null
	perfpin sync
	since=$(mark_time)
}

# Prints the folded stacks in a file with only their Python frames, and adds up those that are equal.
python_frames() {
	awk '{ count = $NF; sub(/ [0-9]+$/, ""); stack = ""
		for (i = 1; i <= split($0, frames, ";"); i++)
			if (frames[i] ~ /\.py(:[0-9]+)?\)$/)
				stack = stack (stack ? ";" : "") frames[i]
		counts[stack] += count }
		END { for (stack in counts) print stack, counts[stack] }' "$1"
}

# line_of MARK: prints the number of the line in cases.py that has this mark.
line_of() {
	grep -n "# line: $1$" cases.py | cut -d : -f 1
}

# The workload prints each of its stacks, from Python's own frame objects, and then faults there.
stacks_are_pythons_own() {
	monitored "$python" cases.py everything >truth
	equal "$(wc -l <truth)" 15
	samples . --lines -e page-faults --from "$since" >/dev/null
	python_frames folded | awk '$NF >= 100 { sub(/ [0-9]+$/, ""); print }' >found
	equal "$(grep -vxFf found truth)" ""
	at_least "$(count_in folded 'reads_without_gil \(cases.py:[0-9]+\);.*vfs_read')" 100
	# No Python frame is outside of the thread's first native frames.
	equal "$(count_in folded '\.py:.*;(_start|start_thread)')" 0
}

c_calls_back_in_order() {
	sync_with "$python" cases.py qsorts
	monitored "$python" cases.py qsorts
	at_least "$(samples ';qsorts \(cases.py\);.*ffi_call.*;[_a-zA-Z]*qsort[_a-z]*;.*ffi.*<lambda> \(cases.py\);touch \(cases.py\);' \
		-e page-faults --from "$since")" 100
}

# split_is_right MILLISECONDS: the workload prints the share of heavy() in its own CPU time.
split_is_right() {
	local measured heavy light loop
	since=$(mark_time)
	measured=$(monitored "$python" cases.py split "$1")
	heavy=$(samples ';<module> \(cases.py\);split \(cases.py\);heavy \(cases.py\)' -e cpu-clock --from "$since")
	light=$(count_in folded ';<module> \(cases.py\);split \(cases.py\);light \(cases.py\)')
	at_least $((heavy + light)) 1000
	within $((1000 * heavy / (heavy + light))) $((measured - 30)) $((measured + 30))
	loop=$(count_in folded '_PyEval_EvalFrameDefault|spin \(|truncated')
	at_least $((100 * (heavy + light) / loop)) 99
}

# churn_has_no_wrong_name ROUNDS: each round has 20 faults, in functions that have its number.
# Code that is paged in, or a new page of the heap, can add a few.
churn_has_no_wrong_name() {
	since=$(mark_time)
	monitored "$python" cases.py churn "$1"
	samples . --lines -e cpu-clock --from "$since" >/dev/null
	mv folded timed
	samples . --lines -e page-faults --from "$since" >/dev/null
	python_frames folded >faulted
	equal "$(awk '/inner[0-9]+ .*;touch / && $NF >= 20 && $NF < 30' faulted | wc -l)" "$1"
	python_frames timed | cat - faulted | awk '
	function is(frame, name, line) {
		return frame == name " (" file ")" || frame == name " (" file ":" n % 7 + line ")"
	} {
		n = match($0, /outer[0-9]+/) ? substr($0, RSTART + 5, 7) : ""
		file = sprintf("made%07d.py", n / 2)
		for (i = split($0, frames, ";"); n != "" && i > 0; i--) {
			sub(/ [0-9]+$/, "", frames[i])
			if (frames[i] ~ /made|inner|outer/ && !is(frames[i], "inner" n, 1) && !is(frames[i], "outer" n, 2) &&
			    !is(frames[i], "<lambda>", 2) && !is(frames[i], "outer" n ".<locals>.<lambda>", 2))
				print
		} }' >wrong
	equal "$(head -n 3 wrong)" ""
}

# bats test_tags=6-1,arm64
@test "each Python stack, with its lines, is the one that Python itself gives" {
	start_python -e page-faults -c 1
	stacks_are_pythons_own
	perfpin report -f json --from "$since" >report.json
	equal "$(jq -c '.runtimes[] | [.name, .stacks.broken, .stacks.unnamed]' report.json)" '["CPython 3.11",0,0]'

	perfpin snapshot -o python.snap
	samples . --lines -i python.snap --from "$since" >/dev/null
	python_frames folded | sed 's/ [0-9]*$//' >found
	equal "$(grep -vxFf found truth)" ""
}

@test "Python, the C that it calls and the Python which that calls back are in order, beside counters" {
	start_python -e page-faults -c 1 --counter context-switches
	c_calls_back_in_order
}

@test "a 3:1 split in Python is found, and so are the functions of processes that have gone" {
	start_python -F 4999
	split_is_right 800
	since=$(mark_time)
	for _ in 1 2 3; do
		monitored "$python" cases.py split 80 >/dev/null
	done
	samples . --group-by pid --from "$since" >/dev/null
	equal "$(grep -F ';heavy (cases.py);spin (cases.py)' folded | cut -d ';' -f 1 | sort -u | wc -l)" 3
}

@test "code that is made and freed never gets another's name" {
	start_python -e page-faults/period=1/,cpu-clock -F 9973
	churn_has_no_wrong_name 2000
}

@test "corrupt interpreter memory gives a cut stack or no name, and nothing from the heap" {
	start_python -e page-faults -c 1
	sync_with "$python" cases.py qsorts
	monitored "$python" cases.py corrupts
	at_least "$(samples '\[truncated\];.*unlinked \(cases.py\);touch \(cases.py\)' --from "$since")" 300
	equal "$(count_in folded 'unlinked.*unlinked|corrupts \(cases.py\);unlinked \(cases.py\);touch')" 0
	at_least "$(count_in folded 'corrupts \(cases.py\);\[[a-z]*\];touch \(cases.py\)')" 100
	perfpin report -f json --from "$since" | jq -e '.runtimes[0].stacks | .broken >= 300 and .unnamed >= 100'
	equal "$(count_in folded RET)" 0
}

@test "a stripped program that embeds Python, a shared libpython and a container's copy have the same frames" {
	local program cc=(cc -I/usr/include/python3.11 "$repo/tests/workloads/embeds_python.c")
	"${cc[@]}" -s -no-pie -l:libpython3.11.a -lm -lz -lexpat -o static
	"${cc[@]}" -lpython3.11 -o shared
	start_python -e page-faults -c 1
	for program in static shared; do
		sync_with "./$program"
		monitored "./$program"
		at_least "$(samples ';<module> \(<string>\);embedded \(<string>\);touch \(<string>\)' --from "$since")" 200
		at_least "$(count_in folded ';in_subinterpreter \(<string>\);touch \(<string>\)')" 200
	done

	mkdir private
	monitored_in_background unshare --pid --fork --mount --kill-child sh -c "mount -t tmpfs none private &&
		cp $python private/python && { private/python cases.py blocks 0 >ready &
		while sleep 0.1; do private/python cases.py threads; done; }"
	eventually test -s ready
	sync_with true
	eventually has_samples 100 '^python;.*;second_worker \(cases.py\);touch \(cases.py\)' --from "$since"
}

# bats test_tags=6-1
@test "waits and blocked threads show the Python line behind them" {
	local sleepers
	sleepers=$(on_host_or_guest 200 5)
	start_python -e page-faults/period=1/,off-cpu/period=100us/
	monitored "$python" cases.py contends 20
	at_least "$(samples "napper \\(cases.py:$(line_of nap)\\);.*nanosleep" -e off-cpu --lines)" 10000
	at_least "$(count_in folded "napper \\(cases.py:$(line_of nap)\\);.*PyEval_RestoreThread.*futex")" 10000

	monitored_in_background "$python" cases.py blocks "$sleepers" >ready
	eventually test -s ready
	eventually threads_are_in "sleeper (cases.py:$(line_of sleep))" "$sleepers"
	eventually threads_are_in "reader (cases.py:$(line_of read))" 1
	eventually threads_are_in "blocks (cases.py:$(line_of acquire))" 1
}

# threads_are_in FRAME COUNT
threads_are_in() {
	equal "$(as_nobody perfpin threads --json --lines | grep -cF "\"$1\"")" "$2"
}

offsets_match_headers() {
	cc "-I$repo"/{,include,src} -I"$1" "$repo/tests/workloads/cpython_offsets.c" -o offsets
	./offsets
}

@test "the offsets for Debian's Python are those in its headers" {
	offsets_match_headers /usr/include/python3.11
}

# bats test_tags=slow
@test "a million samples of code that is made and freed have no wrong name" {
	start_python -e page-faults/period=1/,cpu-clock -F 9973 --memory 256M
	churn_has_no_wrong_name 50000
}

# use_conda_python VERSION: a version that ends in t is free-threaded.
use_conda_python() {
	local package=python=$1
	[[ $1 != *t ]] || package=python-freethreading=${1%t}
	prefix=$("$repo/tools/fetch-runtime" "python-$1" "$package")
	python=$prefix/bin/python3
}

check_version() {
	use_conda_python "$1"
	start_python -e page-faults/period=1/,cpu-clock -F 4999
	stacks_are_pythons_own
	c_calls_back_in_order
	split_is_right 600
	churn_has_no_wrong_name 1000
	status_is ".runtimes | map(.name) == [\"CPython $1\"]"
	[[ $1 == 3.1[3-5]* ]] || offsets_match_headers "$prefix/include/python$1"
}

# bats test_tags=runtimes
@test "conda-forge's CPython 3.9 has whole and right stacks" {
	check_version 3.9
}

# bats test_tags=runtimes
@test "conda-forge's CPython 3.10 has whole and right stacks" {
	check_version 3.10
}

# bats test_tags=runtimes
@test "conda-forge's CPython 3.11 has whole and right stacks" {
	check_version 3.11
}

# bats test_tags=runtimes
@test "conda-forge's CPython 3.12 has whole and right stacks" {
	check_version 3.12
}

# bats test_tags=runtimes
@test "conda-forge's CPython 3.13 has whole and right stacks" {
	check_version 3.13
}

# bats test_tags=runtimes
@test "conda-forge's CPython 3.13t has whole and right stacks" {
	check_version 3.13t
}

# bats test_tags=runtimes
@test "conda-forge's CPython 3.14 has whole and right stacks" {
	check_version 3.14
}

# bats test_tags=runtimes
@test "conda-forge's CPython 3.14t has whole and right stacks" {
	check_version 3.14t
}

# bats test_tags=runtimes
@test "conda-forge's CPython 3.15 has whole and right stacks" {
	check_version 3.15
}

# bats test_tags=runtimes
@test "a version that is not supported is named, and has native stacks" {
	use_conda_python 3.8
	start_python -e page-faults -c 1
	monitored "$python" cases.py shapes
	at_least "$(samples ';_start;.*;_PyEval_EvalFrameDefault;.*mmap_ass_subscript' --from "$since")" 200
	equal "$(count_in folded 'cases.py')" 0
	contains "$(perfpin report 2>&1)" "CPython 3.8"
	contains "$(perfpin status)" "CPython 3.8"
	status_is '.runtimes[0] | .name == "CPython 3.8" and (.supported | not)'
}
