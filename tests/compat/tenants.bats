#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# The release knows nothing of tenants.
# shellcheck source=tests/compat/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

@test "the release reads a tenant's snapshot, and gets maps only from the socket for readers" {
	release start_faults
	printf '%s\n' "socket = $work/tenants" '[tenant]' 'user = root' "cgroup = $(cgroup_path)/own" >tenants.ini
	today start_agent --tenants tenants.ini
	inside own faults 30
	inside other faults 100
	eventually today has_samples 130 ';touch$' --socket socket

	equal "$(release samples ';touch$' --socket socket)" 130
	release refuses 1 "not allowed to read monitor" perfpin report --socket tenants
	today perfpin snapshot --socket tenants >own.snap
	equal "$(release samples ';touch$' -i own.snap)" 30
}
