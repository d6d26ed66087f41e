#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# The web view in Chromium. Starting a browser is slow, so one test holds all the checks of view.mjs.
# shellcheck source=tests/live/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

is_archived() {
	equal "$(samples ';touch$' -i archive)" 4000
}

@test "the web view works by mouse and keyboard: live, on an archive, behind a token and TLS, and as a file" {
	only_on_host "needs a browser"
	objcopy --redefine-sym 'touch=</script><script>window.hacked=1</script><!--' "$sandbox/bin/faults" script
	objcopy --redefine-sym "hot=$(printf 'long_%.0s' {1..100})" "$sandbox/bin/paths" paths
	start_faults --window 1s --memory 32M --unwind fp
	start_agent --archive archive
	inside early.service faults 3000
	middle=$(date +%s%3N -d "$(mark_time)")
	inside $'late.slice/<img src=x>\xff' ./script 2000
	inside $'late.slice/<img src=x>\xff' ./paths 500
	inside late.slice/other.service faults 1000
	kill_agent TERM
	is_archived

	echo 0123456789abcdef >token
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert \
		-subj /CN=test -addext subjectAltName=IP:127.0.0.1 2>/dev/null
	chown nobody token key
	chmod 600 token
	node "$BATS_TEST_DIRNAME/view.mjs" "$middle" 3>&-
}
