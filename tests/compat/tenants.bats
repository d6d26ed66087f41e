#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# The release knows nothing of tenants.
# shellcheck source=tests/compat/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

has_own_names() {
	perfpin snapshot --socket tenants >own.snap && has_samples 1 ';touch$' -i own.snap
}

@test "the release reads a tenant's snapshot, and gets maps only from the socket for readers" {
	release start_faults
	printf '%s\n' "socket = $work/tenants" '[tenant]' 'user = root' "cgroup = $(cgroup_path)/own" >tenants.ini
	today start_agent --tenants tenants.ini
	inside own faults 30
	inside other faults 100
	eventually today has_samples 130 ';touch$' --socket socket

	equal "$(release samples ';touch$' --socket socket)" 130
	release refuses 1 "not allowed to read monitor" perfpin report --socket tenants
	# That reader can name frames from the binary, but a tenant must wait for the agent's cache.
	eventually today has_own_names
	equal "$(release samples ';touch$' -i own.snap)" 30
}
