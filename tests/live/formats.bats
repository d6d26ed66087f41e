#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# pprof, speedscope and JSON, checked by the programs that read them.
# shellcheck source=tests/live/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

fits_speedscope_schema() {
	/usr/bin/python3 -W ignore -m jsonschema -i "$1" "$build/file-format-schema.json"
}

needs_schema() {
	only_on_host "needs a schema validator"
	[[ -s $build/file-format-schema.json ]] || skip "speedscope's schema is missing; 'tools/test host' fetches it with npm"
}

@test "go tool pprof finds report's totals, with mappings, labels, lines and counters" {
	only_on_host "needs Go"
	start_faults --counter faults
	inside web.service faults 700
	monitored faults 50
	monitored spin_cxx 1
	as_nobody perfpin report -f pprof --lines >lines.pb.gz
	perfpin report -o all.pb.gz
	perfpin report -o all.json
	gzip --test all.pb.gz

	equal "$(pprof_total all.pb.gz samples)" "$(samples .)"
	equal "$(pprof_total all.pb.gz page_faults touch)" 750
	equal "$(pprof_total all.pb.gz page_faults_)" "$(jq '[.stacks[].counters["page-faults"]] | add' all.json)"
	contains "$(pprof -top -tagfocus=unit=web.service -focus=touch all.pb.gz)" "accounting for 700,"
	pprof -raw all.pb.gz >raw
	contains "$(<raw)" $'PeriodType: page_faults count\nPeriod: 1\n'
	grep -E '^Duration: [0-9]' raw
	grep -E "cgroup:\[$(cgroup_path)/web.service\] comm:\[faults\] pid:\[[0-9]+\] unit:\[web.service\]$" raw
	grep " $sandbox/bin/faults $(readelf -n "$sandbox/bin/faults" | sed -n 's/.*Build ID: //p') " raw
	# Addresses are those of the ELF file, so addr2line can name them.
	read -r _ address _ < <(grep -E '^ +[0-9]+: 0x.* descend ' raw)
	equal "$(addr2line -f -e "$sandbox/bin/faults" "$address" | head -n 1)" descend
	pprof -raw lines.pb.gz | grep -A1 -E ' fault_once [^ ]*program\.h:[1-9]' | grep -E '^ +touch [^ ]*faults\.c:[1-9]'

	perfpin snapshot -o a.snap
	perfpin report -i a.snap -o snapshot.pprof
	equal "$(pprof_total snapshot.pprof samples touch)" 750
	perfpin report --comm nobody -o empty.pb.gz
	pprof -raw empty.pb.gz | grep '^samples/count'
}

@test "a clock's profile has nanoseconds of CPU, and record writes each format by its suffix" {
	needs_schema
	for file in a.pb.gz a.speedscope.json a.json; do
		perfpin record -F 999 -o "$file" -- sh -c 'spin_a 100; sleep 0.3; spin_b 50'
	done
	contains "$(pprof -raw a.pb.gz)" $'PeriodType: cpu nanoseconds\nPeriod: 1001001\n'
	equal "$(pprof_total a.pb.gz cpu)" $(($(pprof_total a.pb.gz samples) * 1001001))
	jq -e '.weight_unit == "nanoseconds" and .samples > 50 and ([.stacks[].samples] | add) == .samples and
		([.timeline[].weight] | add) == .weight and any(.stacks[]; .comm == "spin_a" and .stack[0] == "spin_a")' a.json
	fits_speedscope_schema a.speedscope.json
	# On the wall clock's axis, the second program begins after the sleep.
	jq -e '.profiles | map({(.name | split(" ")[0]): .}) | add | .spin_b.samples[0] == [] and
		.spin_b.weights[0] - .spin_a.endValue > 2.9e8' a.speedscope.json
}

@test "speedscope has each sample once: in order while the recorder reaches, and summed before" {
	needs_schema
	start_faults --cpu 0 --memory 1M --max-cgroups 0 --window 100ms --unwind fp
	monitored taskset -c 0 faults 30000
	sleep 0.25
	monitored taskset -c 0 sh -c 'faults 40 1; exec faults 60 3'
	perfpin report -o a.speedscope.json
	fits_speedscope_schema a.speedscope.json
	jq -e --argjson total "$(samples .)" '.shared.frames as $frames |
		([.profiles[].weights[]] | add) == $total and all(.profiles[]; (.weights | add) == .endValue) and
		any(.profiles[]; .name == "earlier windows, in no order") and
		any(.profiles[]; [.samples[] | map($frames[.].name) | select(last == "touch")] |
			length == 60 and all(.[-5:] == ["main", "descend", "descend", "descend", "touch"]))' a.speedscope.json
	perfpin report --comm nobody -o empty.speedscope.json
	fits_speedscope_schema empty.speedscope.json
}

@test "names of arbitrary bytes stay distinct in pprof, speedscope and JSON" {
	needs_schema
	start_faults
	for byte in $'\xff' $'\xfe' '\xff'; do
		objcopy --redefine-sym "touch=<a>\"$byte" "$sandbox/bin/faults" "./f$byte"
		inside "c$byte" "./f$byte" 10
	done
	perfpin report -o a.pb.gz
	perfpin report -o a.speedscope
	perfpin report -o a.json --group-by cgroup,pid,unit
	pprof -raw a.pb.gz | iconv -f utf-8 >raw
	equal "$(pprof -top -nodefraction=0 a.pb.gz | grep -cE '^ +10 .* <a>"')" 3
	equal "$(grep -oE 'cgroup:\[[^]]*/c\\[^]]*\] comm:\[f\\[^]]*' raw | sort -u | wc -l)" 3
	fits_speedscope_schema a.speedscope
	jq -e '[.shared.frames[].name | select(startswith("<a>"))] | unique | length == 3' a.speedscope
	jq -e '[.stacks[] | select(.stack[0] | startswith("<a>"))] | (map(.cgroup) | unique | length) == 3 and
		all(.samples == 10 and .unit == null and .pid > 0)' a.json
}

@test "binary output never reaches a terminal" {
	only_on_host "needs script"
	start_faults
	for command in "report -f pprof" "report -f pprof -o /dev/tty" "record -f pprof -- touch ran"; do
		run -2 script --quiet --return --command "perfpin $command" /dev/null
		contains "$output" "would garble the terminal; give -o FILE"
	done
	[[ ! -e ran ]]
}
