#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# `record` runs inside the test's cgroup, where it makes its own.
# shellcheck source=tests/live/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

nothing_is_left() {
	equal "$(find "$cgroup" -mindepth 1 -type d)" ""
	root_is_empty
	eventually no_new_objects
}

@test "record follows a command's children, outlasts its rings and passes on the exit status" {
	note_objects
	# The runs fill the ring three times, and it holds two of them whole. So after each, the script waits
	# until its window has closed, and then until record is idle: asleep, and with no other child. record
	# reads a window only after its next sleep of 100 ms, so the script waits for that too.
	mkfifo never
	cat >script <<-'END'
		record_is_idle() {
			read -r _ _ state _ </proc/$PPID/stat
			read -r children </proc/$PPID/task/$PPID/children
			[[ $state == S && $children == "$$" ]]
		}
		faults 1000
		for i in {1..16}; do
			paths $((i < 12 ? i * 40 : 440))
			for pause in 0.21 0.11; do
				read -rt $pause <>never
				until record_is_idle || ((SECONDS > 120)); do read -rt 0.01 <>never; done
			done
		done
		sleep 60 >&- 2>&- 3>&- &
		exit 7
	END
	run -7 monitored perfpin record -e page-faults -c 1 --cpu 0 --memory 1M --window 100ms -o out.folded -- \
		taskset -c 0 bash script
	equal "$(count_in out.folded ';touch$')" 1000
	equal "$(count_in out.folded ';cold$')" 4840
	# The sleep goes on, in the cgroup that it would have been in without perfpin.
	equal "$(wc -l <"$cgroup/cgroup.procs")" 1
	nothing_is_left
}

@test "record says so when the command cannot be run, and keeps an earlier output" {
	note_objects
	echo earlier >out.txt
	refuses 127 "cannot run no-such-command" monitored perfpin record -o out.txt -- no-such-command
	ln -s out.txt link
	refuses 127 "cannot run" monitored perfpin record -o link -- no-such-command
	equal "$(cat out.txt*)" earlier
	refuses 2 "nothing to record" perfpin record
	refuses 1 "cannot write" monitored perfpin record -o no/such -- touch ran
	[[ ! -e ran ]]
	nothing_is_left
}

@test "after Ctrl-C record writes its profile and cleans up; after SIGKILL nothing samples" {
	note_objects
	# Like a terminal, signal a whole process group in which SIGINT is not ignored.
	monitored_in_background env --default-signal=INT setsid perfpin record -F 499 -o out.folded -- \
		sh -c 'spin_a 200; touch spun; exec spin_b 60000'
	eventually test -e spun
	kill -INT -- -$!
	wait $! || status=$?
	equal "$status" 130
	at_least "$(count_in out.folded ';spin_a$')" 30
	nothing_is_left

	mkfifo finish
	monitored_in_background perfpin record -- sh -c 'touch began; exec cat finish'
	eventually test -e began
	kill -KILL $!
	eventually no_new_objects
	: >finish
	eventually grep -q "populated 0" "$cgroup/cgroup.events"
	monitored perfpin record -o /dev/null -- true
	nothing_is_left
}

@test "record takes one running process for a while" {
	cp "$(command -v faults)" other
	monitored_in_background ./other 0
	monitored_in_background faults 0
	eventually grep -qx faults "/proc/$!/comm"
	# --duration goes by the wall clock. Less than 1 ms of CPU time in it gives enough page faults.
	perfpin record --pid $! --cgroup "$cgroup" --duration 1s -e faults -c 10 -f folded >out.folded
	at_least "$(count_in out.folded '^faults;')" 30
	equal "$(count_in out.folded '^other;')" 0
}
