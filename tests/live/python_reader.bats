#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# examples/reader.py, which shows that docs/layout.md is enough to write a reader from.
# shellcheck source=tests/live/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

# User nobody may be unable to reach the checkout, so the program comes on stdin.
reader() {
	as_nobody /usr/bin/python3 - "$@" <"$repo/examples/reader.py"
}

# Reads the samples of either reader. Times are quoted, because jq would round them. Only the
# Python reader marks the gap in a deep stack.
comparable_samples() {
	sed -E 's/("time_ns": )([0-9]+)/\1"\2"/g' | jq -c 'select(.lost | not) |
		[.time_ns, .cpu, .pid, .tid, .comm, .cgroup, .event, .period, .counters["page-faults", "context-switches"],
			(.stack // (.kernel | map(. + "_[k]")) + .user | . - ["[truncated]"])]' | sort
}

sum_of() {
	jq -s "map(.$1 // 0) | add"
}

# Leaves the Python reader's samples in python.json.
python_agrees() {
	perfpin sync
	reader samples >python.json
	reader samples --socket socket | cmp - python.json
	perfpin tail --json >tail.json
	diff <(comparable_samples <python.json) <(comparable_samples <tail.json)
	equal "$(sum_of lost <python.json)" "$(sum_of lost <tail.json)"
	equal "$(jq -s 'map(.lost // 1) | add' python.json)" "$(status_of .samples.stored)"
	equal "$(reader cgroups | jq -c --arg top "/${sandbox_cgroup##*/}/" 'select(.path | contains($top))')" \
		"$(perfpin stat --json | jq -c '.cgroups | sort_by(.path)[] | {path, cpu_ns}')"
}

@test "the reader in Python agrees with perfpin, by the pins and by the socket" {
	only_on_host "needs Python"
	start_faults --counter page-faults --counter context-switches --max-cgroups 16 \
		--memory "$((400 + 100 * $(nproc --all)))K"
	start_agent
	inside a/b faults 100
	inside a date
	inside a faults 2 400
	inside a faults 2 700
	python_agrees
	equal "$(sum_of lost <python.json)" 0
	equal "$(reader counts | sum_of count)" "$(status_of .samples.stored)"
	at_least "$(grep -c '"user": \["touch"' python.json)" 104
	grep -q '"user": \["[^"]*\(vdso\|clock_gettime\)' python.json
	at_least "$(jq 'select(.kernel != []) | .tid' python.json | wc -l)" 1
	equal "$(jq -s 'map(.user | length) | max' python.json)" 513

	# Distinct stacks wrap the profile's ring, and equal ones only the ring of samples. The two
	# workloads run on different CPUs, so each fills its own bank.
	cpus=$(awk '/^Cpus_allowed_list/ { print $2 }' /proc/self/status)
	inside c taskset -c "${cpus%%[-,]*}" paths 1500
	inside c taskset -c "${cpus##*[-,]}" faults 3000
	python_agrees
	at_least "$(sum_of lost <python.json)" 1
	total=$(reader counts | sum_of count)
	within "$total" 100 $(($(status_of .samples.stored) - 1))
	equal "$total" "$(samples .)"
}

has_lines() {
	equal "$(wc -l <"$1")" "$2"
}

@test "the reader in Python follows a name across an upgrade, a stop and a start, and gives Python's frames" {
	only_on_host "needs Python"
	local stored
	start_faults --exits=no --max-cgroups 0
	start other -F 1 --exits=no --max-cgroups 0 --unwind fp --runtimes none
	start_agent
	equal "$(reader list | jq -r .name | xargs)" "default other"
	equal "$(reader list --socket socket | jq -r .name | xargs)" "default other"
	refuses 1 "No such file or directory: 'third'" reader counts third --socket socket
	kill_agent TERM

	setpriv --reuid nobody --regid nogroup --clear-groups /usr/bin/python3 - follow \
		<"$repo/examples/reader.py" >followed 3>&- &
	undo+=("kill $!")
	monitored faults 30
	eventually test -s followed
	perfpin upgrade
	monitored faults 30
	stored=$(status_of .samples.stored)
	perfpin stop
	start_faults --exits=no --max-cgroups 0
	cp "$repo/tests/workloads/cases.py" .
	monitored /usr/bin/python3 cases.py shapes
	perfpin sync
	monitored /usr/bin/python3 cases.py shapes
	eventually has_lines followed $((stored + $(status_of .samples.stored)))
	at_least "$(jq -r 'select(.runtime[0].file // "" | endswith("/cases.py")) | .runtime | map(.function) | join(" ")' followed |
		grep -cxF 'touch Shape.area.<locals>.inner Shape.area shapes <module>')" 100
}
