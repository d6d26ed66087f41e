#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# The first release has no exit records, and must not trip over them.
# shellcheck source=tests/compat/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

fail_once() {
	monitored sh -c "exit $1" || true
}

codes() {
	today perfpin exits --json "$@" | jq .code | xargs
}

@test "the release reads, syncs, upgrades and stops a monitor that records exits" {
	today start_faults
	fail_once 3
	release perfpin sync
	equal "$(codes)" 3
	today perfpin snapshot -o today.snap
	equal "$(codes -i today.snap)" 3
	same_output perfpin tail -i today.snap
	release perfpin snapshot -o release.snap
	today refuses 1 "has no exit records" perfpin exits -i release.snap

	release perfpin upgrade
	fail_once 4
	today perfpin upgrade
	fail_once 5
	equal "$(codes)" "3 5"
	release perfpin stop
	root_is_empty
}

@test "an upgrade gives the release's monitor exit records" {
	release start_faults
	today refuses 1 "does not record exits" perfpin exits
	today perfpin upgrade
	fail_once 3
	equal "$(codes)" 3
}
