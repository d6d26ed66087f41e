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

# bats test_tags=slow
@test "the web view shows waits, wall time, threads and exits" {
	only_on_host "needs a browser"
	start -e cpu-clock -e off-cpu -F 499 --window 1s
	mkdir "$cgroup/stuck.service"
	exec_in_cgroup "$cgroup/stuck.service" stuck 20 >stuck.log 3>&- &
	eventually test -s stuck.log
	monitored waiter sleep 100 >/dev/null
	perfpin sync
	inside busy.service waiter spin 300 >/dev/null
	cp "$(command -v sh)" '<img src=x>'
	for _ in 1 2 3; do
		run -3 inside busy.service './<img src=x>' -c 'exit 3'
	done
	sleep 0.3
	# shellcheck disable=SC2016 # for the inner shell
	run -139 inside busy.service sh -c 'ulimit -c 0; kill -SEGV $$'
	perfpin sync
	perfpin snapshot -o a.snap
	chmod 644 a.snap
	node "$BATS_TEST_DIRNAME/view_waits.mjs" 3>&-
}
