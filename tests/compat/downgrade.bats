#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# The first release's `sync` replaces newer programs with its own, which today's `status` must show.
# shellcheck source=tests/compat/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

@test "status shows that the release's sync has replaced the programs, until an upgrade" {
	today start_faults
	today status_is '.programs_version > 0'
	# Without its events, a CPU looks as it does after hotplug.
	rm "$PERFPIN_ROOT"/default/private/generation-1/{heartbeat,event}*
	eventually today status_is 'all(.cpus[]; .state != "measured")'

	release perfpin sync
	today status_is '.generation > 1 and .programs_version == 0 and any(.problems[]; contains("older perfpin"))'
	today perfpin upgrade
	today status_is '.programs_version > 0 and all(.problems[]; contains("older perfpin") | not)'
}
