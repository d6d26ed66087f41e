# SPDX-License-Identifier: MIT
# The test of examples/agent.c, which runs against `make install` and against the Debian packages.
# shellcheck disable=SC2154 # helper.bash sets work and cgroup

# merged [FILE...]: adds up the folded stacks that are equal, and sorts them.
merged() {
	awk '{ count = $NF; sub(/ [0-9]+$/, ""); counts[$0] += count }
		END { for (stack in counts) print stack, counts[stack] }' "$@" | LC_ALL=C sort
}

stop_workloads() {
	echo 1 >"$cgroup/cgroup.kill"
	eventually grep -q "populated 0" "$cgroup/cgroup.events"
}

# start_example COMMAND...: runs it as nobody. Sets $example.
start_example() {
	setpriv --reuid nobody --regid nogroup --clear-groups "$@" 2>>"$work/example.log" 3>&- &
	example=$!
	undo+=("kill -KILL $example 2>/dev/null")
}

has_shipped_files() {
	at_least "$(find shipped -name '*.folded' | wc -l)" "$1"
}

has_shipped() {
	diff <(merged "$@") <(merged shipped/*.folded) >&2
}

# ships_each_sample_once PROGRAM
ships_each_sample_once() {
	local program=$1 rate settings=(--cgroup "$cgroup" --readers nogroup --window 1s --memory 64M
		--max-cgroups 0 --exits=no --runtimes python)
	install -d -o nobody shipped
	perfpin start "${settings[@]}" -F 199
	# This has kernel, vDSO, native and Python frames.
	monitored_in_background /usr/bin/python3 -c '
import os, time
def work():
    for i in range(2000):
        time.monotonic(), os.stat("/")
print(flush=True)
while True:
    work()
    time.sleep(0.005)' >running
	eventually test -s running
	perfpin sync

	# Unless a batch is empty, the third rename is the one that saves the position after shipping it.
	until has_shipped_files 1 2>/dev/null; do
		as_nobody kill_at step 3 "$program" default shipped 1
	done
	for rate in 299 399; do
		start_example "$program" default shipped 1
		perfpin upgrade "${settings[@]}" -F "$rate"
		eventually has_shipped_files $(($(find shipped -name '*.folded' | wc -l) + 1))
		kill_job "$example"
	done
	start_example "$program" default shipped 1
	perfpin upgrade "${settings[@]}" -F 499
	eventually has_samples 10 'work \(<string>\);.*_\[k\]$'
	eventually has_samples 1 'clock_gettime;([_a-z]*clock_gettime|\[vdso\])'
	stop_workloads
	as_nobody perfpin report -f folded >first
	equal "$(count_in first .)" "$(status_of .samples.stored)"
	eventually has_shipped first

	# It goes on with the next monitor of the name, from that one's first sample.
	perfpin stop
	kill -STOP "$example"
	start_faults --window 1s --max-cgroups 0 --exits=no --runtimes none
	monitored faults 123
	perfpin sync
	kill -CONT "$example"
	as_nobody perfpin report -f folded >second
	equal "$(count_in second ';touch$')" 123
	eventually has_shipped first second
	kill_job "$example"
}
