# SPDX-License-Identifier: MIT
# The checks that java.bats runs on each version of HotSpot. They run the program in $java.
# shellcheck disable=SC2154 # helper.bash sets the variables
# shellcheck source=tests/live/unwinding.bash
. "$BATS_TEST_DIRNAME/unwinding.bash"

use_debian_java() {
	java=$(compgen -G '/usr/lib/jvm/java-17-openjdk-*/bin/java' | head -n 1)
	[[ $java && -e $sandbox/bin/demo.jar ]] || skip "needs Debian's JDK 17"
}

use_conda_java() {
	[[ -e $sandbox/bin/demo.jar ]] || skip "needs a JDK to build its programs"
	java=$("$repo/tools/fetch-runtime" "openjdk-$1" "openjdk=$1")/lib/jvm/bin/java
}

# java_in_background [FLAG...] CLASS [ARGUMENT...]: it leaves no statistics in /tmp when it is killed.
java_in_background() {
	monitored_in_background "$java" -XX:-UsePerfData -cp "$sandbox/bin/demo.jar" "$@"
}

# start_knowing_java [ARGUMENT...]: starts a monitor that has the JVM's tables, and no process.
start_knowing_java() {
	local pid
	java_in_background demo.Places "$sandbox/bin/demo_native" wait >ready
	pid=$!
	eventually grep -q ready ready
	start_unwinding --runtimes java "$@"
	kill_job "$pid"
}

# has_callers COUNT PATTERN: touch() has that many faults in whole stacks with these callers.
has_callers() {
	within "$(count_in whole "$2;demo.Places.touch;Java_demo_Places_touch\$")" "$1" $(($1 + 1)) ||
		fail "in $2"
}

# at_line STATEMENT METHOD: prints a pattern for that method's frame at that statement.
at_line() {
	local line
	line=$(grep -nxF "    $1" "$repo/tests/workloads/java/Places.java")
	echo "demo.Places.$2 \(Places.java:${line%%:*}\)"
}

every_call_is_named() {
	local main=';JavaMain;[^.]*;demo.Places.main' recursion
	start_knowing_java -e faults:u -c 1 --memory 64M
	java_in_background -Xbatch -XX:CompileCommand=quiet '-XX:CompileCommand=compileonly,demo.*::*' \
		demo.Places "$sandbox/bin/demo_native"
	wait $!
	has_samples 1 .
	grep -vF -e '[truncated]' -e '[unresolved]' folded >whole
	has_callers 1 "$main;demo.Places.interpreted"
	has_callers 1 "$main;demo.Places.throughC;Java_demo_Places_throughC;[^;]*;demo.Places.fromC"
	has_callers 1 "$main;demo.Places.größe"
	has_callers 400 "$main;demo.Places.compiled;demo.Places.middle;demo.Places.inner"
	has_callers 1 ';thread_native_entry.*;java.lang.Thread.run;.*Lambda[^+;]*.run;demo.Places.inThread'
	printf -v recursion ';demo.Places.recurse%.0s' {1..200}
	has_callers 1 "$main$recursion"

	has_samples 400 "$(at_line 'middle();' compiled);$(at_line 'inner();' middle);demo.Places.inner" --lines
	has_samples 1 "$(at_line 'interpreted();' main);demo.Places.interpreted" --lines
}

# Call it after every_call_is_named.
virtual_threads_are_on_their_carriers() {
	local carrier=';thread_native_entry.*ForkJoinWorkerThread.run;.*;jdk.internal.vm.Continuation.run'
	has_callers 1 "$carrier;.*;java.lang.VirtualThread.run;.*;demo.Places.inVirtualThread"
	# After the yield its outer frames are still on the heap.
	equal "$(samples "^[^[]*$carrier;\[truncated\];demo.Places.inVirtualThread;demo.Places.afterYield;.*_touch\$")" 1
}

# `list` is quicker than `status`, which reads every count.
has_stored() {
	sleep 0.2
	at_least "$(perfpin list --json | jq '.monitors[0].samples.stored')" "$1"
}

# run_for_samples COUNT [FLAG...] CLASS: leaves the report of the process, which has gone.
run_for_samples() {
	local before
	before=$(status_of .samples.stored)
	java_in_background "${@:2}"
	eventually has_stored $((before + $1))
	kill_job $!
	has_samples 1 . --pid $!
	# Until its exec the process was the shell, whose tables the monitor does not have.
	sed -i '/^bash;/d' folded
}

# A JVM chooses G1 by itself unless it has one CPU, and C2 then puts safepoint polls in loops.
split_is_measured() {
	local heavy light since
	java_in_background -XX:+UseG1GC demo.Split >warm
	eventually grep -q warm warm
	since=$(mark_time)
	eventually has_samples 2500 demo.Split --pid $! --from "$since"
	kill_job $!
	heavy=$(samples ';demo.Split.round;demo.Split.heavy;demo.Split.work' --pid $! --from "$since")
	light=$(count_in folded ';demo.Split.round;demo.Split.light;demo.Split.work')
	within $((100 * heavy / (heavy + light))) 70 80
	at_least $((heavy + light)) $(($(count_in folded demo.Split) * 9 / 10))
}

# stacks_are_whole SAMPLES [FLAG...]: they must take a second or more, or most are of the JVM's start.
stacks_are_whole() {
	local total
	run_for_samples "$(on_host_or_guest "$1" 1500)" "${@:2}" demo.Calls
	total=$(count_in folded 'demo.Calls')
	at_least "$total" 1
	complete_within "$(on_host_or_guest 99 97)"
	within "$(count_in folded '\[anon\]|;\[unresolved\](;|$)')" 0 $((total / 50))
	# No frame is skipped in a prologue, an epilogue or a stub.
	within "$(count_in folded 'demo.Calls\$[A-Za-z]*.apply')" 0 \
		"$(count_in folded '\[truncated\]|;demo.Calls.main;demo.Calls.round;demo.Calls.dispatch;')"
	equal "$(grep -v '\[truncated\]' folded | grep demo.Calls.fib | grep -v ';demo.Calls.main;demo.Calls.round;')" ""
}

# Prints the whole stacks of Churn whose generated names do not fit their depth. A call can go to
# the method that it reached last time, whose check of the receiver then sends it on. via() has
# several compiled versions, so that can be of any of the four classes that are not yet unloaded.
wrong_names() {
	awk -F';' '/demo.Gen_/ && !/\[truncated\]/ {
		depth = 0
		sub(/ [0-9]+$/, "")
		for (innermost = NF; $innermost ~ /_\[k\]$/; innermost--);
		for (i = 2; i <= NF; i++) {
			depth += $i == "demo.Churn.via"
			if ($i !~ /^demo.Gen_[0-9]*\.(run|apply)/)
				continue
			number = substr($i, 10, 5)
			if (i == innermost && $i ~ /apply/ && (depth + 12 - number % 13) % 13 <= 4)
				continue
			if (number % 13 + 1 != depth || ($i ~ /run_/ && substr($i, 20) != number))
				print
		}
	}' folded
}

# no_name_is_wrong SAMPLES [FLAG...]: CHURN_SAMPLES can ask for more.
no_name_is_wrong() {
	set -- "${CHURN_SAMPLES:-$1}" "${@:2}"
	run_for_samples "$1" -Xmx32m -Xlog:class+unload:file=unloaded "${@:2}" demo.Churn
	at_least "$(count_in folded ';demo.Gen_')" $(($1 / 50))
	at_least "$(grep -c demo.Gen_ unloaded)" 10
	equal "$(wrong_names)" ""
}

# has_thread PID NAME
has_thread() {
	grep -qx "$2" /proc/"$1"/task/*/comm
}
