#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# The application's labels: trace ids from a thread-local record, and Go's pprof labels.
# shellcheck source=tests/live/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

start_labelled() {
	start --unwind auto --app-labels "$@"
}

# learn COMMAND...: runs it once, so that `sync` sees its files. Later samples are those from $since.
learn() {
	monitored "$@"
	perfpin sync
	since=$(mark_time)
}

# ids_are_exact N PROGRAM: each of the 4 * N requests has its own faults, and no other fault has an id.
ids_are_exact() {
	learn "$2" faults 1
	monitored "$2" faults "$1"
	as_nobody perfpin tail --json --from "$since" >samples.json
	jq -se --argjson requests "$1" '
		def number: explode | reduce .[] as $c (0; 16 * . + $c - (if $c > 57 then 87 else 48 end));
		map(select(.stack[0] == "serve")) as $served | map(select(.stack[0] == "idle")) as $idle |
		($idle | length == 4 * $requests and all(.labels == null)) and
		($served | all(.tid == (.labels.trace_id[:16] | number) and .labels.trace_id[16:] == .labels.span_id)) and
		($served | group_by(.labels.trace_id) |
			length == 4 * $requests and all(length == 1 + (.[0].labels.span_id | number) % 3))
	' samples.json >/dev/null || fail "$2: $(grep -m 3 '"serve"' samples.json)"
}

# splits_3_to_1 HEAVY LIGHT: the samples with these two selectors, on and off the CPU.
# A stall lengthens a sleep, so the true share of the waits is the one in the workload's file "slept".
splits_3_to_1() {
	local heavy light share
	share=$(awk '{ ns[$1] += $2 } END { print int(1000 * ns["heavy"] / (ns["heavy"] + ns["light"])) }' slept)
	heavy=$(samples . --from "$since" -e cpu-clock "$1")
	light=$(samples . --from "$since" -e cpu-clock "$2")
	echo "on the CPU: $heavy and $light"
	at_least "$heavy" 1000
	within $((1000 * heavy / (heavy + light))) 720 780
	heavy=$(samples nanosleep --from "$since" -e off-cpu "$1")
	light=$(samples nanosleep --from "$since" -e off-cpu "$2")
	echo "off the CPU: $heavy and $light"
	within $((1000 * heavy / (heavy + light))) $((share - 30)) $((share + 30))
}

# build_routes NAME [BUILD FLAG...]
build_routes() {
	GOCACHE=$build/go-cache "${go:-go}" build -o "$1" "${@:2}" "$repo/tests/workloads/routes.go"
}

# routes_are_exact PROGRAM: each request has its own faults and route, whichever thread served it.
routes_are_exact() {
	learn "$1" faults 1
	monitored "$1" faults 200
	as_nobody perfpin report -f json --group-by route,n --from "$since" >report.json
	jq -e '[.stacks[] | select(.stack[0] == "main.touch")] | group_by(.n) |
		map({ n: (.[0].n // "0" | tonumber), routes: map(.route) | unique, samples: map(.samples) | add }) |
		length == 201 and all(if .n == 0 then .samples == 200 and .routes == [null] else
			.samples == 1 + .n % 3 and .routes == [if .n % 4 == 0 then "/search" else "/cart" end] end)
	' report.json >/dev/null || fail "$1: $(head -c 2000 report.json)"
}

# labels_of CASE JQ_CONDITION: tests the labels of that fault of `routes odd`.
labels_of() {
	perfpin tail --json --from "$since" --label "case=$1" >samples.json
	jq -se "map(select(.stack[0] == \"main.touch\")) | length == 1 and (.[0].labels | $2)" samples.json >/dev/null ||
		fail "$1: $(<samples.json)"
}

limits_hold() {
	since=$(mark_time)
	monitored "$1" odd 1
	labels_of bytes '. == { "a,b=%": "x=\\xff\\x0a%41,\"y\"", case: "bytes", pid: "mine" }'
	labels_of long '. == { case: "long", fits: ("v" * 127), cut: ("v" * 124 + "..."), ("k" * 63): "v", labels_omitted: "1" }'
	labels_of twelve 'length == 12 and .k11 == "v"'
	# A map has its labels in no order, so any may be among those that are left out.
	perfpin tail --json --from "$since" | jq -se 'map(select(.stack[0] == "main.touch") | .labels) |
		any(.labels_omitted == "4" and length == 17) and
		any(any(.[]; length == 120) and length - 1 + (.labels_omitted | tonumber) == 10)'
}

# Lists the functions of the sampler that the verifier has kept.
sampler_functions() {
	local id
	id=$(bpftool -j link show pinned "$(find "$PERFPIN_ROOT" -name 'event0*' -print -quit)" | jq -e .prog_id)
	bpftool prog dump xlated id "$id" | grep -oP '^\w[\w ]* \K\w+(?=\(.*\):$)'
}

# bats test_tags=6-1,arm64
@test "each fault has the trace id of its own request, and no other" {
	start_labelled -e faults:u -c 1
	ids_are_exact "$(on_host_or_guest 300 10)" requests
	accounts_add_up
}

@test "the thread's record is found in any kind of executable or library" {
	only_on_host "needs the compilers"
	local source=$repo/tests/programs/requests.c flags=(-O1 -D_GNU_SOURCE -pthread -I"$repo/include")
	local library=(-O1 -shared -fPIC -DPERFPIN_TRACE_FUNCTION= -x c "$repo/include/perfpin/thread_context.h")
	local dialects=(gnu gnu2)
	[[ $(uname -m) == x86_64 ]] || dialects=(trad desc)
	start_labelled -e faults:u -c 1

	gcc "${flags[@]}" -static "$source" -o static
	ids_are_exact 5 ./static
	gcc "${flags[@]}" -s -Wl,--export-dynamic-symbol={otel_thread_ctx_v1,serve,idle} "$source" -o stripped
	ids_are_exact 5 ./stripped

	gcc "${flags[@]}" -DFROM_LIBRARY "$source" -o loads
	gcc "${library[@]}" -ftls-model=initial-exec -o initial.so
	gcc "${library[@]}" -mtls-dialect="${dialects[0]}" -o general.so
	gcc "${library[@]}" -mtls-dialect="${dialects[1]}" -o descriptor.so
	# A library this small may never be on a sampled stack, so `sync` must find it in a process.
	monitored_in_background env LD_PRELOAD="./initial.so ./general.so ./descriptor.so" sleep infinity
	eventually grep -q descriptor.so "/proc/$!/maps"
	for tracer in initial general descriptor; do
		TRACER=./$tracer.so ids_are_exact 5 ./loads
	done
	FIRST_TRACER=./initial.so TRACER=./general.so ids_are_exact 5 ./loads
	# With no room left beside the executable's variables, the descriptor leads to a block of its own.
	GLIBC_TUNABLES=glibc.rtld.optional_static_tls=0 TRACER=./descriptor.so ids_are_exact 5 ./loads

	musl-gcc "${flags[@]}" -DFROM_LIBRARY "$source" -o loads-musl
	musl-gcc "${library[@]}" -o musl.so
	TRACER=./musl.so ids_are_exact 5 ./loads-musl
}

@test "two traces of a C server split 3:1, on and off the CPU" {
	start_labelled -F 4999 -e cpu-clock -e off-cpu
	learn requests split 1
	monitored requests split 12 >slept
	splits_3_to_1 --trace=aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa --trace=BBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBB
}

@test "two routes of a Go server split 3:1, on and off the CPU" {
	only_on_host "needs the compiler"
	build_routes routes
	start_labelled -F 4999 -e cpu-clock -e off-cpu
	learn ./routes split 1
	# With fewer processors than requests, a sleep would be timed with the wait for one that follows it.
	GOMAXPROCS=8 monitored ./routes split 48 >slept
	splits_3_to_1 --label=route=/cart --label=route=/search
}

@test "each fault of a stripped Go program has its own goroutine's labels, within the limits" {
	only_on_host "needs the compiler"
	build_routes routes -ldflags '-s -w'
	start_labelled -e faults:u -c 1 --label case=host
	routes_are_exact ./routes
	limits_hold ./routes

	equal "$(samples 'main.touch$' --from "$since" --label case=bytes --label case=long)" 2
	equal "$(samples 'main.touch$' --from "$since" --label case=bytes --label case=long --label pid=mine)" 1
	equal "$(samples 'main.touch$' --from "$since" --label pid=)" 4
	equal "$(samples '^mine;.*main.touch$' --from "$since" --group-by label:pid)" 1
	perfpin report --from "$since" --label case=bytes -o odd.pb.gz
	pprof -raw odd.pb.gz >raw
	contains "$(<raw)" 'a,b=%:[x=\xff\x0a%41,"y"]'
	contains "$(<raw)" ' case:[host] '
	contains "$(<raw)" 'label:case:[bytes] label:pid:[mine]'
}

# bats test_tags=runtimes
@test "a new Go keeps its labels in a slice, also if it is position-independent" {
	go=$("$repo/tools/fetch-runtime" go go-nocgo)/bin/go
	CGO_ENABLED=0 build_routes routes -buildmode pie -ldflags '-s -w'
	start_labelled -e faults:u -c 1
	routes_are_exact ./routes
	limits_hold ./routes
}

@test "labels reach snapshots, archives, pprof, OTLP and the server" {
	start_labelled -e faults:u -c 1 --window 1s
	learn requests faults 1
	start_agent --archive archive
	monitored requests faults 3
	# Request 2 takes three faults.
	span=0000000000000002
	trace=$(perfpin tail --json --label span_id=$span | jq -sr '.[0].labels.trace_id')
	equal "$(samples ';serve$' --trace "$trace")" 3
	contains "$(perfpin tail --trace "$trace")" " {span_id=$span,trace_id=$trace} "

	perfpin snapshot >all.snap
	equal "$(samples "^$trace;.*;serve$" -i all.snap --group-by trace_id)" 3
	diff <(perfpin tail --json | jq -c .labels) <(perfpin tail --json -i all.snap | jq -c .labels)
	perfpin snapshot --label span_id=$span >some.snap
	equal "$(samples ';(serve|idle)$' -i some.snap)" 12
	archived() {
		perfpin report -f folded -i archive --trace "$trace" >folded && equal "$(count_in folded ';serve$')" 3
	}
	eventually archived

	start_server
	get "/profile?format=folded&label=span_id%3D$span&group-by=span_id" >folded
	equal "$(count_in folded "^$span;.*;serve$")" 12
	get "/debug/pprof/profile?last=1h&trace=$trace" >trace.pb.gz
	equal "$(pprof_total trace.pb.gz samples serve)" 3
	contains "$(pprof -tags trace.pb.gz)" "$trace"
	# A link is the two ids as bytes, in fields 1 and 2.
	contains "$(perfpin report -f otlp | od -An -v -tx1 | tr -d ' \n')" "0a10${trace}1208$span"
}

@test "labels are read only with --app-labels, which an upgrade turns on and off" {
	start --unwind auto -e faults:u -c 1
	learn requests faults 1
	monitored requests faults 3
	equal "$(samples . --label span_id=0000000000000002)" 0
	contains "$(<warnings)" "run 'perfpin upgrade default --app-labels'"
	refuses 2 "cannot group by 'span_id'" perfpin report --group-by span_id
	refuses 2 "give KEY=VALUE" perfpin report --label route
	refuses 2 "32 hexadecimal digits" perfpin tail --trace abc
	refuses 2 "give --unwind auto" perfpin upgrade --app-labels --unwind fp

	equal "$(sampler_functions | grep -c label)" 0

	echo 'app-labels = yes' >on.conf
	perfpin upgrade --app-labels
	status_is .app_labels
	contains "$(sampler_functions)" read_labels
	monitored requests faults 3
	perfpin upgrade --app-labels=no
	monitored requests faults 3
	equal "$(samples '^0000000000000002;.*;serve$' --group-by label:span_id)" 12

	perfpin record --config on.conf -e faults:u -c 1 --group-by span_id -f folded -- requests faults 3 >folded
	equal "$(count_in folded '^0000000000000002;.*;serve$')" 12
}
