# SPDX-License-Identifier: MIT
# Helpers for the tests of whole stacks.
# shellcheck source=tests/live/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

start_unwinding() {
	perfpin start --cgroup "$cgroup" --readers nogroup --max-cgroups 0 \
		${PERFPIN_GUEST:+--runtimes none --exits=no} "$@"
}

# complete_within PERCENT: of the stacks in the latest report.
complete_within() {
	within "$(count_in folded '\[truncated\]')" 0 $(($(count_in folded .) * (100 - $1) / 100))
}

# every_layout_is_whole PROGRAM [ENTRY]: PROGRAM is a build of frames.c, and ENTRY matches the main
# thread's outermost frame.
every_layout_is_whole() {
	local entry=${2:-_start}
	monitored_in_background "$1"
	wait $!
	equal "$(samples ';touch$' --pid $! --comm "${1##*/}")" 9
	for stack in plain huge dynamic realigned 'qsort.*;compare' 'ends_in_a_call;never_returns'; do
		equal "$(count_in folded "^[^;]*;$entry;.*;main;(.*;)?${stack}[^;]*;touch\$")" 1
	done
	equal "$(count_in folded "^[^;]*;$entry;.*;main;signalled[^;]*;.*raise;.*;handler;touch\$")" 2
	equal "$(count_in folded '^[^[]*;thread;touch$')" 1
	equal "$(grep truncated folded)" ""
}

# build_frames OUTPUT COMPILER [FLAG...]
build_frames() {
	"${@:2}" -O2 -D_GNU_SOURCE "$repo/tests/programs/frames.c" -o "$1"
}
