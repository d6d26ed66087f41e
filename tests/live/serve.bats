#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# The HTTP server, as an unprivileged user, with real clients.
# shellcheck source=tests/live/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

header() {
	sed -n "s/^$1: \(.*\)\r/\1/p" "$work/headers"
}

# answers STATUS TEXT PATH [CURL ARGUMENT...]
answers() {
	rm -f "$work/headers"
	contains "$(get "${@:3}" 2>&1)" "$2" && contains "$(head -n 1 "$work/headers")" " $1 "
}

promql() {
	"$build/promtool" query instant -o json "$prometheus" "$1" | jq -r '.[0].value[1] // "none"'
}

promql_is() {
	equal "$(promql "$1")" "$2"
}

@test "go tool pprof pulls the coming seconds, and any past interval and selector" {
	only_on_host "needs Go"
	start_faults --unwind fp
	start_server
	contains "$(<server.log)" "opens the data to whoever can connect"
	inside a.service faults 300
	between=$(date -u +%FT%T.%NZ)
	inside b.service faults 40
	profile=$url/debug/pprof/profile
	equal "$(pprof_total "$profile" samples)" "$(samples .)"
	equal "$(pprof_total "$profile?from=$between" samples touch)" 40
	equal "$(pprof_total "$profile?to=$between&seconds=60" samples touch)" 300
	equal "$(pprof_total "$profile?unit=a&last=5m" samples touch)" 300

	# The pull must have exactly the faults of its own two seconds, whenever those begin.
	monitored_in_background nice -n -20 sh -c 'while faults 7; do sleep 0.05; done' >/dev/null
	asked=$(date +%s%N -d "$(mark_time)")
	pprof -raw -seconds 2 "$profile" >raw &
	eventually grep -q "Please wait" pprof.log
	equal "$(get /healthz)" ok
	wait $!
	# More faults would overwrite the single samples that the last report needs.
	echo 1 >"$cgroup/cgroup.kill"
	contains "$(<raw)" "Duration: 2s"
	began=$(sed -n 's/^Time: \(.*\) [^ ]*$/\1/p' raw)
	at_least "$(date +%s%N -d "$began")" "$asked"
	pulled=$(pprof_total "$(sed -n 's/^Saved profile in //p' pprof.log)" samples touch)
	at_least "$pulled" 7
	equal "$pulled" "$(samples ';touch$' --from "$(date --rfc-3339=ns -d "$began")" --to "$(date --rfc-3339=ns -d "$began + 2 seconds")")"
}

# pulls_add_up PULL WORKLOAD...: consecutive results of the function PULL hold each fault once.
pulls_add_up() {
	local made end='' total=0 pull
	monitored_in_background taskset -c 0 "${@:2}" >made
	eventually status_is '.samples.stored > 10000'
	for ((pull = 0; pull < 25; pull++)); do
		((pull != 20)) || { kill $! && wait $! && sleep 0.25; }
		"$1" >pulled
		[[ -z $end ]] || equal "$(header Perfpin-From)" "$end"
		end=$(header Perfpin-To) total=$((total + $(count_in pulled ';touch$')))
	done
	read -r made _ <made
	equal "$total" "$made"
}

@test "consecutive pulls have no gap or overlap, by their own times or by a cursor, also when the recorder is too short" {
	only_on_host "needs curl"
	by_times() { get "/profile?format=folded${end:+&from=$end}"; }
	by_cursor() { get "/profile?format=folded&cursor=a&seconds=60"; }
	start_faults --memory 128M --cpu 0 --window 100ms
	start_server
	pulls_add_up by_times faults 0

	# The server and its cursor outlive the monitor.
	perfpin stop
	start_faults --memory 128M --cpu 0 --window 100ms
	pulls_add_up by_cursor faults 0
	equal "$(get "/profile?format=folded&cursor=another" | count_in - ';touch$')" "$(samples ';touch$')"

	perfpin stop
	start_faults --memory 256K --cpu 0 --window 100ms --max-cgroups 0
	pulls_add_up by_cursor faults 0
}

@test "Prometheus sums two servers' CPU time, and restarts of a server and a service reset nothing" {
	needs_prometheus
	mkdir "$cgroup"/{one,two}
	perfpin start one --cgroup "$cgroup/one" --readers nogroup --counter faults --net
	perfpin start two --cgroup "$cgroup/two" --readers nogroup
	start_server two
	second=$url
	start_server one
	cat >prometheus.yml <<-END
		global: {scrape_interval: 200ms}
		rule_files: [$repo/packaging/examples/alerts.yml]
		scrape_configs: [{job_name: perfpin, static_configs: [{targets: ["${url#*//}", "${second#*//}"]}]}]
	END
	listen=127.0.0.1:$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
	prometheus=http://$listen
	"$build/prometheus" --config.file prometheus.yml --storage.tsdb.path data --web.listen-address "$listen" 2>log 3>&- &
	undo+=("kill $!; wait $!")

	inside one/web.service spin 400
	inside two/db.service spin 200
	eventually promql_is 'count(perfpin_cgroup_cpu_seconds_total{unit!=""} > 0.19)' 2
	kill "$server"
	wait "$server"
	rmdir "$cgroup/one/web.service"
	eventually promql_is 'sum(up)' 1
	inside one/web.service spin 300
	start_server one --listen "${url#*//}"
	eventually promql_is 'count(perfpin_cgroup_cpu_seconds_total{unit="web.service"} > 0.65)' 1

	used=$(cat "$cgroup"/{one,two}/cpu.stat | awk '/^usage_usec/ { sum += $2 } END { print sum }')
	# A scrape that takes longer than its interval hides its series until the next one.
	eventually promql_is "count(abs(sum(perfpin_cgroup_cpu_seconds_total) * 1e6 / $used - 1) <= 0.03 and sum(up) == 2)" 1
	eventually promql_is 'max(count without (instance) ({__name__=~"perfpin_cgroup_cpu_seconds_total"}))' 1
	eventually promql_is 'sum(scrape_samples_scraped) - count({__name__=~"perfpin_.*"}) and sum(up) == 2' 0
	for metric in cgroup_cpu_seconds subtree_cpu_seconds cgroup_events samples_stored; do
		promql_is "sum(resets(perfpin_${metric}_total[10m]))" 0
	done
	# Each rule is about metrics that exist. history.bats checks those that need a controller, and exits.bats the rest.
	mapfile -t metrics < <(grep -oE 'perfpin_[a-z_]+' "$repo/packaging/examples/alerts.yml" | grep -vE 'subtree_memory|cgroup_throttled|last_exit')
	for metric in "${metrics[@]}"; do
		eventually promql_is "absent($metric)" none
	done
}

@test "promtool takes the rules, and the metrics of several monitors, which keep to their cap" {
	needs_prometheus
	"$build/promtool" check rules "$repo/packaging/examples/alerts.yml"
	"$build/promtool" check config --syntax-only "$repo/packaging/examples/prometheus.yml"
	start_server --max-series 150
	contains "$(get /metrics)" $'\nperfpin_monitors 0\n'
	answers 503 "there is no monitor" /healthz

	start --counter faults,cs --net
	start plain
	start uncounted --max-cgroups 0
	start private --readers ''
	mkdir -p "$cgroup/"$'a"\xff' "$cgroup/"$'a"\xfe/deep' "$cgroup/gone"
	rmdir "$cgroup/gone"
	get /metrics >metrics
	"$build/promtool" check metrics <metrics
	equal "$(grep -v '^#' metrics | sed 's/ [^ ]*$//' | sort | uniq -d)" ""
	contains "$(<metrics)" $'\nperfpin_monitors 3\n'
	contains "$(<metrics)" $'\nperfpin_omitted_cgroups{monitor="default"} 2\nperfpin_omitted_cgroups{monitor="plain"} 0\n'
	within "$(grep -c 'cgroup="' metrics)" 60 150
	equal "$(grep -E 'monitor="default".*/(gone|deep)"' metrics)" ""
	equal "$(get '/metrics?monitor=plain&depth=0' | grep -c '_cpu_seconds_total{.*cgroup="')" 2
	equal "$(get /healthz)" ok
	answers 503 "not allowed to read monitor 'private'" '/profile?monitor=private'
}

@test "the dashboard's queries are valid, and ask for metrics that exist" {
	needs_prometheus
	start
	start_server
	get /metrics >metrics
	jq '{groups: [{name: "dashboard", rules: [.panels[] | {record: "panel\(.id)",
		expr: .targets[0].expr | sub("\\$__rate_interval"; "5m"; "g")}]}]}' "$repo/packaging/examples/grafana.json" >rules.yml
	"$build/promtool" check rules rules.yml
	grep -oE 'perfpin_[a-z_]+' rules.yml | sort -u >used
	at_least "$(wc -l <used)" 8
	# These two need the cpu and memory controllers, so history.bats checks them in a guest.
	printf '# TYPE %s\n' perfpin_cgroup_throttled_seconds_total perfpin_subtree_memory_bytes >>metrics
	equal "$(awk '$2 == "TYPE" { print $3 }' metrics | sort | comm -13 - used)" ""
}

@test "beyond loopback it needs a token or a flag; tokens, TLS and the Host header hold" {
	only_on_host "needs curl and openssl"
	start_faults
	refuses 2 "add --token-file FILE, or else --allow-anyone" perfpin serve --listen 0.0.0.0:0
	refuses 2 "add --token-file" perfpin serve --listen '[::]:0'
	refuses 2 "bad address" perfpin serve --listen 127.0.0.1:65536
	refuses 2 "give both" perfpin serve --tls-key key
	refuses 1 "cannot read absent" perfpin serve --token-file absent
	echo short >token
	refuses 1 "16 to 1024 ASCII characters" perfpin serve --token-file token
	printf '\xef\xbb\xbf0123456789abcdef\r\n' >token
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert \
		-subj /CN=test -addext subjectAltName=IP:127.0.0.1 2>/dev/null
	chown nobody token key
	chmod 600 token
	refuses 1 "a certificate and its own key" perfpin serve --listen 127.0.0.1:0 --tls-cert key --tls-key cert

	start_server --token-file token --tls-cert cert --tls-key key --allow-host profiles.test
	export CURL_CA_BUNDLE=$work/cert
	contains "$url" https://
	refuses 1 "Address already in use" perfpin serve --listen "${url#*//}"
	for path in / /view.js /metrics /profile /debug/pprof/profile /api/monitors /absent; do
		answers 401 "token is missing or wrong" "$path"
	done
	for wrong in 0123456789abcde 0123456789abcdeF 0123456789abcdef0123456789abcdef; do
		answers 401 "missing or wrong" /metrics --oauth2-bearer "$wrong"
	done
	answers 200 perfpin_healthy /metrics --oauth2-bearer 0123456789abcdef
	answers 200 "<title>" / --user anyone:0123456789abcdef
	for host in localhost:1 '[::1]:1' Profiles.test. "$HOSTNAME"; do
		answers 200 ok /healthz --header "Host: $host"
	done
	for host in rebound.test localhost.rebound.test 127.0.0.1.rebound.test '[::1'; do
		answers 403 "--allow-host" /healthz --header "Host: $host"
	done
	perfpin stop
	answers 503 unhealthy /healthz
	answers 503 "there is no monitor" /healthz --oauth2-bearer 0123456789abcdef
}

@test "a bad request is told its cause and its fix" {
	only_on_host "needs curl"
	start_faults
	start_server default
	while read -r status path text; do
		answers "$status" "$text" "$path"
	done <<-'END'
		404 /debug/pprof/heap ask for /, /metrics
		404 /../etc/passwd there is no
		404 /profile?monitor=other serves monitor 'default' alone
		404 /profile?event=cs samples page-faults
		400 /debug/pprof/profile?seconds=0 give a number above 0
		400 /debug/pprof/profile?seconds=601 more than 10m from now
		400 /debug/pprof/profile?seconds=99999999999999999999 bad seconds
		400 /debug/pprof/profile?second=1 takes monitor, cgroup
		400 /profile?from=soon bad time 'soon'
		400 /profile?from=-1m&to=-2m is empty
		400 /profile?from=-1m&last=1m given twice
		400 /profile?cursor=a&last=1m leave out from, to and last
		400 /profile?cgroup=/a/../b bad cgroup
		400 /profile?comm=a%00b NUL byte
		400 /profile?format=%3Cb%3E%ff unknown format '<b>\xff'
		400 /profile?format=pprof&base-to=-1s cannot show a base
		400 /metrics?depth=x bad depth
		400 /profile?from=-1m&to=-2m give the earlier time to from=
		404 /profile?event=cs leave out event=
		400 /profile?from=a+--to+b bad time 'a --to b'
		400 /api/times?base-to=soon bad time 'soon'
		400 /profile?save-as=a%22%0d%0ab bad save-as
		400 /profile?focus=( bad
		400 /profile?format=svg&limit=3 has no rows
		400 /profile?save-as= bad save-as
		400 /exits?label=a%3Db unknown parameter 'label'; /exits takes
		400 /exits?trace=0123456789abcdef0123456789abcdef unknown parameter 'trace'
		400 /exits?focus=main unknown parameter 'focus'
		400 /exits?cursor=a unknown parameter 'cursor'
		400 /exits?event=page-faults leave out event=
		400 /exits?from=-1m&last=1m keep one
		200 /exits?since=-1m&until=now&pid=1&tid=1&comm=a&event=exits "exits"
		400 /threads?label=a%3Db unknown parameter 'label'
		400 /metrics?label=a%3Db unknown parameter 'label'
	END
	answers 405 "only reads" /metrics --request DELETE
	answers 413 "has no body" /metrics --request GET --data x
	answers 400 "too many parameters" "/profile?$(printf 'pid=1&%.0s' {1..65})"
	exec {fd}<>"/dev/tcp/127.0.0.1/${url##*:}"
	(printf 'GET /profile?comm=%0600000d HTTP/1.1\r\n\r\n' 0 >&"$fd") || true
	contains "$(head -n 1 <&"$fd")" " 414 "
	equal "$(get /healthz)" ok
}

@test "the parameters of a profile give what the flags of the same names give" {
	only_on_host "needs curl"
	# A young monitor's recorder seems too short for a long window, and a cursor then leaves that window out.
	start_faults --unwind fp --window 100ms
	inside nginx.service faults 30
	inside nginx.service paths 20
	perfpin snapshot -o a.snap
	tid=$(perfpin report -i a.snap --comm paths --group-by tid -f json | jq '.stacks[0].tid')
	start_server -i a.snap
	for query in 'format=tree&focus=cold&limit=5' 'format=callers&focus=hot' 'format=text&sort=total&ignore=touch' \
		"format=folded&tid=$tid" 'format=folded&since=-1h&until=now'; do
		read -ra flags <<<"--${query//&/ --}"
		equal "$(get "/profile?$query")" "$(as_nobody perfpin report -i a.snap "${flags[@]}")"
	done
	get '/profile?unit=ngnix' >/dev/null
	contains "$(header Perfpin-Warning)" "matches unit=ngnix"
	get '/profile?format=folded&save-as=a.b' >/dev/null
	equal "$(header Content-Disposition)" 'attachment; filename="a.b.folded"'

	# Pulls with different patterns have cursors of their own.
	start_server
	for pattern in focus=touch ignore=cold; do
		equal "$(get "/profile?format=folded&cursor=a&$pattern" | count_in - ';touch$')" 30
	done
}

@test "idle and waiting clients are limited, hold up nobody, and leave nothing behind" {
	only_on_host "needs curl"
	start_faults
	start_server
	descriptors() { find "/proc/$server/fd" -type l | wc -l; }
	has_closed_all() { equal "$(descriptors)" "$before"; }
	before=$(descriptors) port=${url##*:}
	exec {idle}<>"/dev/tcp/127.0.0.1/$port"
	printf 'GET /metrics HTTP/1.1\r\nHo' >&"$idle"
	for ((i = 0; i < 65; i++)); do
		exec {fd}<>"/dev/tcp/127.0.0.1/$port"
		printf 'GET /debug/pprof/profile?seconds=500 HTTP/1.1\r\nHost: localhost\r\n\r\n' >&"$fd"
		waiting+=("$fd")
	done
	# The limit is 64, so one of those gets an answer at once.
	one_is_refused() {
		for fd in "${waiting[@]}"; do
			! read -r -t 0 -u "$fd" || return 0
		done
		false
	}
	eventually one_is_refused
	answers 429 "pulls are waiting already" '/debug/pprof/profile?seconds=0.01'
	answers 200 perfpin_healthy /metrics
	for fd in "${waiting[@]}"; do
		exec {fd}>&-
	done
	eventually get '/debug/pprof/profile?seconds=0.01' --output /dev/null
	timeout 120 cat <&"$idle"
	eventually has_closed_all

	# The server stops without waiting for its clients.
	exec {fd}<>"/dev/tcp/127.0.0.1/$port"
	printf 'GET /debug/pprof/profile?seconds=500 HTTP/1.1\r\nHost: localhost\r\n\r\n' >&"$fd"
	equal "$(get /healthz)" ok
	kill "$server"
	wait "$server"
}

@test "a scraper can repeat seconds= for 3,000 targets, and slow clients do not delay a health check" {
	only_on_host "needs curl"
	start_faults --unwind fp
	start_server
	monitored faults 100
	get "/debug/pprof/profile?to=@$((EPOCHSECONDS + 1))&group-by=comm$(printf '&seconds=10%.0s' {1..3000})" --output pulled
	equal "$(pprof_total pulled samples touch)" 100

	for ((i = 0; i < 200; i++)); do
		exec {fd}<>"/dev/tcp/127.0.0.1/${url##*:}"
		printf 'GET /metrics HTTP/1.1\r\nHo' >&"$fd"
	done
	equal "$(get /healthz)" ok
	# The latest slow client has 10 s, and would be cut off before a check that had to wait for it.
	printf 'st: localhost\r\n\r\n' >&"$fd"
	contains "$(head -n 1 <&"$fd")" " 200 "
}

@test "the server reads through the agent, and from an archive" {
	only_on_host "needs curl"
	start_faults
	start_agent
	monitored faults 30
	start_server --socket "$work/socket" --root /nonexistent
	equal "$(get '/profile?format=folded' | count_in - ';touch$')" 30
	contains "$(get /metrics)" perfpin_cgroup_cpu_seconds_total
	perfpin snapshot -o a.snap
	perfpin stop
	start_server -i a.snap
	equal "$(get '/profile?format=folded&last=1h' | count_in - ';touch$')" 30
	answers 400 "stands still" '/debug/pprof/profile?seconds=1'
	refuses 1 absent.snap perfpin serve --listen 127.0.0.1:0 -i absent.snap

	start other
	perfpin snapshot other -o b.snap
	start_server -i .
	equal "$(get /api/monitors | jq -c '[.monitors[].name] | sort')" '["default","other"]'
	contains "$(get '/profile?monitor=other')" cpu-clock
	refuses 1 "a.snap has no snapshot of monitor 'other'" perfpin report other -i a.snap
	chmod 600 ./*.snap
	refuses 1 "join the group" as_nobody perfpin report -i .
}
