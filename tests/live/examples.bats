#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# The example programs, as their users would run them.
# shellcheck disable=SC2154 # variables from the helper

load helper

@test "a follower that is killed under steady load resumes where it was" {
	only_on_host "does not depend on the kernel"
	start -F 499
	monitored_in_background faults 0
	load=$!
	follow default position >first 3>&- &
	follower=$!
	eventually has_followed first 500
	eventually test -s position
	kill -KILL "$follower"
	kill "$load"
	wait "$load"

	follow default position >second
	stored=$(status_of .samples.stored)
	at_least "$(cat first second | wc -l)" "$stored"
	((stored > $(wc -l <second))) || fail "the second run began again at the first sample"
}

has_followed() {
	at_least "$(wc -l <"$1")" "$2"
}
