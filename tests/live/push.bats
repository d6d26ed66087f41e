#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# OTLP and `perfpin push`, against a store on loopback.
# shellcheck disable=SC2154 # helper.bash sets work and cgroup

load helper

# start_receiver [PORT [CERTIFICATE KEY]]: its address is $store, and its files are in $work/store.
start_receiver() {
	mkdir -p store
	rm -f store/port
	install -d -o nobody pusher
	/usr/bin/python3 "$repo/tests/live/receiver.py" store "$@" 2>>store/errors 3>&- &
	receiver=$!
	undo+=("kill $receiver 2>/dev/null")
	eventually test -s store/port
	store=http${2:+s}://127.0.0.1:$(<store/port)
}

push() {
	no_proxy='*' as_nobody perfpin push "$@"
}

# Sets $pusher.
push_in_background() {
	no_proxy='*' setpriv --reuid nobody --regid nogroup --clear-groups \
		perfpin push --state pusher/state --interval 1s "$@" 2>>push.log 3>&- &
	pusher=$!
	undo+=("kill -KILL $pusher 2>/dev/null")
}

# The first window that ends after now has closed by then.
await_next_window() {
	sleep 1.2
}

has_requests() {
	at_least "$(grep -c " ${2:-[^ ]*} /" store/log)" "$1"
}

# push says so once the store has answered the last of a monitor's samples.
has_ended_monitors() {
	equal "$(grep -c "has stopped" push.log)" "$1"
}

otlp() {
	"$("$repo/tools/fetch-runtime" otlp-schema opentelemetry-proto=1.45.1 python=3.12)/bin/python" \
		"$repo/tests/live/otlp.py" "$@"
}

# total NAME: one of the totals with which push ends.
total() {
	grep 'samples so far' push.log | tail -n 1 | grep -oE "[0-9]+ $1" | head -n 1 | cut -d ' ' -f 1
}

# bats test_tags=runtimes
@test "OTLP decodes against the published schema, keeps its rules, and has report's stacks" {
	start -F 997 -e cpu-clock -e off-cpu
	inside web.service split 300
	inside $'odd\xff;name' sleep 0.2
	perfpin snapshot -o all.snap
	perfpin report -i all.snap -e cpu-clock -o cpu.otlp
	perfpin report -i all.snap -e off-cpu -o waits.otlp

	otlp schema >schema
	protoc --descriptor_set_in schema --decode \
		opentelemetry.proto.collector.profiles.v1development.ExportProfilesServiceRequest <cpu.otlp >decoded
	contains "$(tr -d ' \n' <decoded)" 'key:"service.name"value{string_value:"web"}'
	contains "$(tr -d ' \n' <decoded)" 'key:"systemd.unit.name"value{string_value:"web.service"}'
	contains "$(<decoded)" "$(readelf -n "$sandbox/bin/split" | awk '/Build ID/ { print $3 }')"

	otlp fold cpu.otlp >cpu
	perfpin report -i all.snap -e cpu-clock -f folded >expected
	at_least "$(count_in cpu '^samples/count:cpu/nanoseconds;split;.*;heavy;')" 100
	diff <(sed 's/^[^;]*;//' cpu | grep ^split | sort) <(sed 's/_\[k\]//g' expected | grep ^split | sort)
	equal "$(count_in cpu .)" "$(count_in expected .)"

	otlp fold waits.otlp >waits
	at_least "$(count_in waits '^off_cpu/nanoseconds:/;sleep;.*\[sleeping\]$')" 190000000
}

@test "a profile beyond Pyroscope's limits is split, and all of it arrives with its labels" {
	start_receiver
	start_faults --window 1s --memory 32M
	inside web.service paths 17000
	await_next_window
	(umask 027 && printf '\xef\xbb\xbfsecret\r\n' >token && chgrp nogroup token)
	printf '# the tenant\r\nX-Scope-OrgID: team a\r\n' >headers
	OTEL_RESOURCE_ATTRIBUTES='deployment.environment=pre%20prod' \
		push --pyroscope "$store/" --once --token-file token --header-file headers 2>push.log

	equal "$(cut -d ' ' -f 4 store/log | uniq)" /push.v1.PusherService/Push
	contains "$(<store/headers)" "Authorization: Bearer secret"
	contains "$(<store/headers)" "X-Scope-OrgID: team a"
	has_requests 2
	/usr/bin/python3 "$repo/tests/live/pyroscope.py" store/*.body >labels
	contains "$(<labels)" "__name__=page_faults deployment_environment=pre prod service_name=web host_name=$(uname -n)"
	pprof -proto -output merged store/*.pprof
	equal "$(pprof_total merged samples)" "$(status_of .samples.stored)"
	equal "$(total accepted)" "$(status_of .samples.stored)"
}

@test "push names what is wrong with its flags, variables and state" {
	local nowhere=(--otlp http://127.0.0.1:1 --once)
	start_faults --window 1s
	start_faults other
	install -d -o nobody pusher
	refuses 2 "give --otlp URL or --pyroscope URL" push
	refuses 2 "must begin with http:// or https://" push --otlp localhost:4318
	refuses 2 "either --otlp or --pyroscope" push "${nowhere[@]}" --pyroscope http://127.0.0.1:1
	OTEL_EXPORTER_OTLP_PROTOCOL=grpc refuses 2 "speaks only http/protobuf" push "${nowhere[@]}"
	OTEL_EXPORTER_OTLP_HEADERS=a=b%0d%0aHost:x refuses 2 "control character" push "${nowhere[@]}"
	OTEL_EXPORTER_OTLP_TIMEOUT=5s refuses 2 "give milliseconds" push "${nowhere[@]}"
	OTEL_RESOURCE_ATTRIBUTES=zone refuses 2 "write KEY=VALUE" push "${nowhere[@]}"
	refuses 1 "not cycles" push "${nowhere[@]}" -e cycles
	refuses 1 "cannot read missing" push "${nowhere[@]}" --token-file missing
	echo "Authorization Bearer x" >headers
	refuses 1 "headers:1: not a header" push "${nowhere[@]}" --header-file headers
	refuses 1 "a directory that this user can write" push "${nowhere[@]}" --state state

	echo text >pusher/state
	refuses 1 "is not a state of 'perfpin push'" push "${nowhere[@]}" --state pusher/state
	equal "$(<pusher/state)" text
	rm pusher/state
	push "${nowhere[@]}" --state pusher/state 2>push.log
	equal "$(stat -c %a pusher/state)" 600
	refuses 2 "is the state of monitor 'default'" push other "${nowhere[@]}" --state pusher/state
	refuses 2 "another protocol" push --pyroscope http://127.0.0.1:1 --state pusher/state
	refuses 1 "another push uses" flock pusher/state.lock perfpin push "${nowhere[@]}" --state pusher/state
}

# bats test_tags=slow
@test "push verifies the store's certificate, and takes OpenTelemetry's variables" {
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key -out certificate \
		-subj /CN=store -addext subjectAltName=IP:127.0.0.1 2>/dev/null
	start_receiver 0 certificate key
	start_faults --window 1s
	monitored faults 100
	await_next_window
	export OTEL_EXPORTER_OTLP_ENDPOINT=$store/prefix OTEL_EXPORTER_OTLP_HEADERS='api-key=a%3Db, x=y'
	run -1 push --once --state pusher/state
	contains "$output" "certificate"
	equal "$(<store/log)" ""

	OTEL_EXPORTER_OTLP_CERTIFICATE=certificate push --once --state pusher/state 2>push.log
	equal "$(cut -d ' ' -f 4 store/log | uniq)" /prefix/v1development/profiles
	contains "$(<store/headers)" "api-key: a=b"
	contains "$(<store/headers)" "Content-Encoding: gzip"
	equal "$(total accepted)" "$(status_of .samples.stored)"
}

# bats test_tags=slow
@test "push waits as long as it is told, never repeats a refusal, and reads a stopped monitor to its end" {
	local stored requests
	start_receiver
	printf '%s\n' "429 2" 200 400 partial >store/script
	start_faults --window 1s
	push_in_background --otlp "$store" --last 1h
	monitored_in_background bash -c 'while sleep 0.1; do :; done'
	eventually has_requests 5
	echo 1 >"$cgroup/cgroup.kill"
	eventually grep -q "populated 0" "$cgroup/cgroup.events"
	stored=$(status_of .samples.stored)
	perfpin stop
	eventually has_ended_monitors 1

	requests=$(wc -l <store/log)
	start_faults --window 1s
	monitored faults 100
	stored=$((stored + $(status_of .samples.stored)))
	eventually has_requests $((requests + 1))
	perfpin stop
	eventually has_ended_monitors 2
	kill "$pusher"
	wait "$pusher"

	at_least "$(awk 'NR == 1 { asked = $2 } NR == 2 { print $2 - asked }' store/log)" 2000
	equal "$(awk 'NR <= 4 { print $5 }' store/log | uniq -c | awk '{ printf "%s ", $1 }')" "2 1 1 "
	contains "$(<push.log)" "refused a request of $(total refused) samples, which are lost: HTTP 400: no"
	contains "$(<push.log)" "the store refused 1 of its profiles: too old"
	equal $(($(total accepted) + $(total refused) + $(total partly))) "$stored"
}

resident_kib() {
	awk '/^RssAnon/ { print $2 }' "/proc/$1/status"
}

# bats test_tags=runtimes
@test "through stalls, resets, an outage and ten kills, each sample arrives once or is counted as lost" {
	local kills port before
	otlp schema >/dev/null
	start_receiver
	port=$(<store/port)
	printf '%s\n' stall reset 503 200 mute 200 500 reset 200 mute 200 stall >store/script
	start_faults --window 1s --memory 4M --max-cgroups 0 --unwind fp
	monitored_in_background bash -c 'while sleep 0.2; do :; done'
	RANDOM=1
	for ((kills = 0; kills < 10; kills++)); do
		OTEL_EXPORTER_OTLP_TIMEOUT=500 push_in_background --otlp "$store" --last 1h
		eventually has_requests $(($(wc -l <store/log) + 1))
		sleep "0.$((RANDOM % 10))"
		kill_job "$pusher"
	done
	OTEL_EXPORTER_OTLP_TIMEOUT=500 push_in_background --otlp "$store"
	eventually has_requests 16
	before=$(resident_kib "$pusher")

	# While the store is away, new call paths overwrite the monitor's oldest.
	kill_job "$receiver"
	eventually grep -q "cannot push.*connect" push.log
	monitored paths 30000
	sleep "${PUSH_OUTAGE:-3}"
	start_receiver "$port"
	eventually grep -q "were overwritten" push.log
	eventually has_requests $(($(wc -l <store/log) + 8))
	within "$(resident_kib "$pusher")" 0 $((before + 16384))

	echo 1 >"$cgroup/cgroup.kill"
	eventually grep -q "populated 0" "$cgroup/cgroup.events"
	kill "$pusher"
	wait "$pusher"
	await_next_window
	push --otlp "$store" --state pusher/state --once 2>>push.log

	# A repeat is the same bytes, so a store can drop it by its ids. Each follows a lost answer.
	mapfile -t bodies < <(awk '$3 ~ /200|mute/ && !seen[$5]++ { print "store/" $1 ".body" }' store/log)
	within "$(awk '$3 == 200 { repeats += seen[$5]++ > 0 } END { print repeats + 0 }' store/log)" 0 12
	otlp fold "${bodies[@]}" >arrived
	equal "$(count_in arrived .)" "$(total accepted)"
	at_least "$(total overwritten)" 1
	equal $(($(total accepted) + $(total overwritten))) "$(status_of .samples.stored)"
}
