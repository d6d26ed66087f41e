#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# The release knows no store but the sampler's. It must pass over the others, and not pretend to have them.
# shellcheck source=tests/compat/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

@test "the release reads a snapshot that has waits, and what it writes or serves has none" {
	today start -e page-faults -c 1 -e off-cpu --unwind fp
	today monitored faults 100
	monitored sleep 0.11
	today perfpin snapshot >today.snap
	at_least "$(today samples 'sleeping' -i today.snap -e off-cpu)" 100000
	equal "$(release samples ';touch$' -i today.snap)" 100
	equal "$(count_in folded sleeping)" 0

	release perfpin snapshot >release.snap
	today refuses 1 "has no off-cpu events" perfpin report -i release.snap -e off-cpu
	release start_agent
	equal "$(today samples ';touch$' --socket socket)" 100
	today refuses 1 "restart the agent" perfpin report --socket socket -e off-cpu
}
