#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# A file system that does not answer delays only the symbols of its own files.
# shellcheck source=tests/live/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

# Mounts FUSE at remote/, where every name is spin_a, and sets $daemon.
mount_remote() {
	only_in_guest
	grep -qw fuse /proc/filesystems || /run/busybox insmod "$build/guest/$PERFPIN_GUEST/fuse.ko"
	# The remote file has the same id at each mount, so an earlier test may have cached it.
	export PERFPIN_CACHE=$work/cache
	mkdir remote
	one_file_fs remote "$(command -v spin_a)" 3>&- &
	daemon=$!
	# Without its daemon the file system fails every request, which ends every wait.
	undo+=("kill -KILL $daemon" "umount -l $work/remote")
	eventually test -x remote/program
}

# Leaves samples of a remote and of a local program, and both frozen in the monitor's scope.
sample_both() {
	start -F 97
	monitored_in_background remote/program 600000
	monitored_in_background spin_b 600000
	eventually has_samples 3 ';spin_a$'
	eventually has_samples 3 ';spin_b$'
	echo 1 >"$cgroup/cgroup.freeze"
}

# finishes ARGUMENT...: runs perfpin with its output in a pipe, which a stalled child must not hold.
finishes() {
	# shellcheck disable=SC2016 # for the inner shell
	timeout -s KILL 200 bash -o pipefail -c 'perfpin "$@" 2>&1 | cat >output' bash "$@" 3>&- ||
		fail "perfpin $* failed or hung: $(<output)"
}

stalled_child_of() {
	local child
	for child in $(pgrep -P "$1"); do
		grep -q request_wait_answer "/proc/$child/stack" && return
	done
	return 1
}

# bats test_tags=6-1
@test "sync, start, a report and stop finish while a FUSE daemon is stopped, and its file is named later" {
	mount_remote
	sample_both
	kill -STOP "$daemon"
	finishes report -f folded
	contains "$(<output)" "file system does not answer"
	at_least "$(count_in output ';spin_b$')" 3

	perfpin sync 2>log 3>&- &
	sync=$!
	eventually stalled_child_of "$sync"
	# Stopped in the middle of its wait, sync must hold no lock.
	kill -STOP "$sync"
	finishes start second --cgroup "$cgroup" --max-cgroups 0 --unwind fp
	contains "$(<output)" "cannot read $work/remote/program: its file system does not answer"
	finishes stop second
	kill -CONT "$sync"
	wait "$sync"
	contains "$(<log)" "cannot read $work/remote/program: its file system does not answer"
	grep -rqw spin_b "$PERFPIN_CACHE"

	kill -CONT "$daemon"
	perfpin sync
	grep -rqw spin_a "$PERFPIN_CACHE"
}

# bats test_tags=6-1
@test "the agent goes on, with one waiting child, when a FUSE daemon takes requests and answers none" {
	mount_remote
	sample_both
	kill -USR1 "$daemon"
	start_agent
	eventually grep -q "file system does not answer" agent.log
	echo 0 >"$cgroup/cgroup.freeze"
	monitored_in_background spin_cxx 600000
	eventually grep -rq Cart "$PERFPIN_CACHE"
	equal "$(grep -c "does not answer" agent.log)" 1
	equal "$(pgrep -P "$agent" | xargs -I{} grep -ls request_wait_answer /proc/{}/stack | wc -l)" 1
	kill_agent TERM

	finishes report --lines
	finishes upgrade
}

# bats test_tags=6-1
@test "a process that hangs with its mmap_lock is listed with kernel stacks, and holds up no reader" {
	local jam
	mount_remote
	monitored_in_background jam remote/program
	jam=$!
	start -e off-cpu
	eventually grep -q 'State:.T' "/proc/$jam/status"
	kill -STOP "$daemon"
	kill -CONT "$jam"
	is_jammed() {
		finishes threads --json --comm mapper
		grep '^{' output | jq -e '.state == "uninterruptible" and .for_ns > 1e9 and .truncated and
			any(.stack[]; test("mmap|munmap"))'
	}
	eventually is_jammed
}
