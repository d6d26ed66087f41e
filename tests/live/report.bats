#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# Selectors, names and formats.
# shellcheck source=tests/live/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

@test "time, pid and comm select exactly, even within a window" {
	cp "$sandbox/bin/faults" a-name-longer-than-a-comm
	start_faults --window 1s
	monitored faults 1
	first=$(mark_time)
	monitored_in_background faults 20
	pid=$!
	wait "$pid"
	sleep 1
	second=$(mark_time)
	monitored ./a-name-longer-than-a-comm 300

	equal "$(samples ';touch$' --to "$first")" 1
	equal "$(samples ';touch$' --from "$first" --to "$second")" 20
	equal "$(<warnings)" ""
	equal "$(samples ';touch$' --from "$second")" 300
	equal "$(samples ';touch$' --pid "$pid")" 20
	equal "$(samples ';touch$' --comm a-name-longer-than-a-comm -e faults)" 300
	equal "$(samples ';touch$' --last 1h)" 321
	contains "$(<warnings)" "only partly retained: the monitor started at"
	equal "$(perfpin tail --from "$first" --to "$second" | grep -c ' touch < descend < main')" 20
	refuses 1 "samples page-faults with period 1, not cpu-clock" perfpin report -e cpu-clock
	refuses 2 "is empty" perfpin report --from "$second" --to "$first"

	perfpin report --pid "$pid" -o table.txt
	grep -qE '^ *[0-9.]+% +[0-9.]+% +20 +faults +touch$' table.txt
	refuses 1 "cannot write /dev/full" perfpin report -o /dev/full
	refuses 1 "cannot write $work/no/such" perfpin report -o "$work/no/such"
}

@test "names come from .symtab and .dynsym, demangled, and never from a file that has changed" {
	cp "$sandbox/bin/spin_a" replaced
	start -F 499
	monitored spin_cxx 100 "$sandbox/bin/spin_fixed" 100 ./replaced 100
	at_least "$(samples ';main;shop::Cart<int>::add\(long\)$')" 10
	at_least "$(count_in folded '^spin_fixed;.*;main;spin$')" 10
	at_least "$(count_in folded '^replaced;.*;main;spin_a$')" 10

	cat "$sandbox/bin/spin_b" >replaced
	equal "$(samples '^replaced;.*;spin_[ab]')" 0
	at_least "$(count_in folded ';replaced\+0x[0-9a-f]+$')" 10
	contains "$(<warnings)" "it has changed since it was sampled"
	rm replaced
	mkfifo replaced
	equal "$(samples '^replaced;.*;spin_[ab]')" 0
}

@test "a sandbox's private path for a file does not cost other processes their names" {
	touch private
	start_faults --cpu 0
	monitored taskset -c 0 unshare --mount sh -c "mount --bind $sandbox/bin/faults private && ./private 3"
	monitored taskset -c 0 faults 40
	equal "$(samples '^faults;.*;touch$')" 40
}

@test "names of arbitrary bytes stay text, and stay distinct, in every format" {
	odd=$'<b>&";\e[1m\xff \\x'
	mkdir "$cgroup/$odd"
	cp "$sandbox/bin/spin_a" "$odd"$'\n'
	start -F 499
	for comm in $'a;b\n1' $'a;b\t1' 'a;b\x0a1' ']]><script>'; do
		(SPIN_COMM=$comm exec_in_cgroup "$cgroup/$odd" "./$odd"$'\n' 150)
	done

	perfpin report -o all.folded
	equal "$(grep ';spin_a [0-9]*$' all.folded | cut -d ';' -f 1 | sort -u | wc -l)" 4
	run -1 grep -v ' [0-9][0-9]*$' all.folded
	perfpin tail --json >all.json
	jq -se 'map(select(.stack[0] == "spin_a")) | (map(.comm) | unique | length) == 4 and
		all(.cgroup | endswith("/<b>&\";\\x1b[1m\\xff \\x"))' all.json
	perfpin report -o all.svg
	equal "$(xmllint --xpath 'count(//*[local-name() = "script"])' all.svg)" 1
	equal "$(xmllint --xpath 'count(//*[@data-name = "]]><script>"])' all.svg)" 1
	perfpin upgrade --cgroup "$cgroup/$odd"
	{ perfpin report && perfpin tail && perfpin status && perfpin list; } >all.txt
	status_is '.cgroups | length == 1'
	run -1 env LC_ALL=C grep -l '[^[:print:]]' all.*
}

@test "eight followers see the same samples, every change of the monitor, and its end" {
	start_faults
	readers=$(on_host_or_guest "a b c d e f g h" "a b")
	for reader in $readers; do
		as_nobody perfpin tail --follow --json >"$reader.json" 2>"$reader.log" 3>&- &
		pids+=($!)
	done
	monitored taskset -c 1 faults 300
	for reader in $readers; do
		eventually grep -q touch "$reader.json"
	done
	perfpin upgrade
	monitored faults 400
	eventually grep -q "has changed" a.log
	perfpin stop
	wait "${pids[@]}"
	contains "$(<a.log)" "has stopped"
	for reader in $readers; do
		cmp a.json "$reader.json"
	done
	jq -se 'map(select(.stack[0] == "touch")) | length == 700 and (.[0] |
		.event == "page-faults" and .tid == .pid and .counters == {} and
		(.time_ns / 1e9 - now | . > -600 and . < 1))' a.json
}

@test "the top ten functions of node and gzip agree with perf record" {
	only_on_host "needs node and perf at full speed"
	cat >script.js <<-'END'
		const text = JSON.stringify(Array.from({ length: 5000 }, (_, i) => ({ i, s: `x${i}`, f: i / 7 })));
		while (process.cpuUsage().user < 3e6) JSON.stringify(JSON.parse(text));
	END
	seq 5000000 >input

	for command in "node script.js" "gzip -k input"; do
		comm=${command%% *}
		start -F 1999 --memory 32M
		# shellcheck disable=SC2086 # a command and its arguments
		monitored perf record -q -e cpu-clock -F 2003 --no-buildid-cache -o perf.data $command
		# Like perf, and unlike a report, tail gives each instruction without a symbol its own name.
		perfpin tail --json --comm "$comm" | jq -r 'select(.stack) | "\(.stack[0]) 1"' >folded
		perfpin stop
		# Hide the host's debug files, so that both tools name functions from the binaries alone.
		unshare --mount sh -c 'mount -t tmpfs none /usr/lib/debug 2>/dev/null; exec "$@"' - \
			perf --buildid-dir "$work" report -i perf.data --stdio -q --no-demangle --comm "$comm" -F sample,dso,sym -t $'\t' |
			c++filt --no-verbose >perf.txt
		awk -f "$BATS_TEST_DIRNAME/agree.awk" perf.txt folded
	done
}

@test "the flame graph zooms and searches in a browser" {
	only_on_host "needs a browser"
	start_faults
	monitored faults 3000 2
	monitored paths 500
	perfpin report -o graph.svg
	cp "$BATS_TEST_DIRNAME/flamegraph.html" .
	chromium --headless --no-sandbox --disable-gpu --disable-quic --no-first-run \
		--disable-background-networking --disable-component-update --disable-sync \
		--user-data-dir="$work/browser" --allow-file-access-from-files --window-size=1000,600 \
		--dump-dom "file://$work/flamegraph.html" >page.html 2>browser.log
	sed -n 's/.*<pre>\(.*\)<\/pre>.*/\1/p' page.html | tee result.json
	jq -e --argjson total "$(status_of .samples.stored)" 'def near(x): . - x | fabs < 0.3;
		(.before.touch | near(300000 / $total)) and .before.paths > 10 and
		(.zoomed.touch | near(100)) and .zoomed.paths == 0 and .reset == .before and
		(.matched | near(350000 / $total))' result.json
}
