# SPDX-License-Identifier: MIT
# The checks that node.bats runs on each version of node. Each takes the program.
# shellcheck disable=SC2154 # helper.bash sets the variables
# shellcheck source=tests/live/unwinding.bash
. "$BATS_TEST_DIRNAME/unwinding.bash"

scripts=$repo/tests/workloads/node

conda_node() {
	echo "$("$repo/tools/fetch-runtime" "node-$1" "nodejs=$1")/bin/node"
}

# start_knowing NODE [ARGUMENT...]: starts a monitor that has that program's tables, and no process.
start_knowing() {
	local pid
	monitored_in_background "$1" -e 'console.log("ready"); setTimeout(() => {}, 1e6)' >ready
	pid=$!
	eventually grep -q ready ready
	start_accounting --max-cgroups 0 --runtimes node "${@:2}"
	perfpin sync
	kill_job "$pid"
}

# has_callers FRAME...: touch() has its ten faults with exactly these callers. A frame is a function
# of faults.js, unless it has a ( or a *. "builtins" stands for any number of V8's, which a stripped
# build leaves out. Code that is paged in can add a few faults.
has_callers() {
	local frame pattern=
	for frame in "$@" touch; do
		if [[ $frame == builtins ]]; then
			pattern+='(;Builtins_[^;]*)*'
			continue
		fi
		[[ $frame == *[\(*]* ]] || frame+=" (faults.js)"
		frame=${frame//\(/\\(}
		pattern+=";${frame//\)/\\)}"
	done
	within "$(count_in whole "$pattern(;|\$)")" 10 19 || fail "in $*"
}

# every_call_is_named NODE [FLAG...]
every_call_is_named() {
	local tier recursion
	start_knowing "$1" -e faults:u -c 1 --memory 64M
	monitored "$@" --allow-natives-syntax "$scripts/faults.js" "$sandbox/bin/node_addon"
	has_samples 1 .
	grep -vF -e '[truncated]' -e '[unresolved]' folded >whole
	for tier in interpreted baseline optimised; do
		has_callers tiers run "$tier" middle
	done
	has_callers '(anonymous) (faults.js)' loop middle
	has_callers calls run names.inferred
	has_callers run constructs Shape
	has_callers run gets 'get area'
	has_callers run resumes builtins generate
	has_callers run maps builtins element
	has_callers run parses '.*' revive
	has_callers run größe 大きさ
	has_callers run 'evaluated *'
	has_callers run 'scripted (some-long-script.js)'
	has_callers addon run native '.*addon_call;napi_call_function.*' back
	has_callers run worker
	mapfile -t recursion < <(yes recurse | head -n 301)
	has_callers run deep "${recursion[@]}"
}

# in_mix CALLER: prints a pattern for the stacks of split.js that lead to mix() through that function.
in_mix() {
	echo ";main \(split.js\);batch \(split.js\);$1 \(split.js\);mix \(split.js\)"
}

# Maglev's code does not show mix(), and it runs for as long as the next tier takes to compile.
run_split() {
	monitored "$1" "$scripts/split.js" 1200 && has_samples 3000 "$(in_mix three)"
}

# The split is in CPU time, so it does not depend on the load.
split_is_measured() {
	local three one
	start_knowing "$1" -F 4999 --memory 64M
	eventually run_split "$1"
	three=$(count_in folded "$(in_mix three)")
	one=$(count_in folded "$(in_mix one)")
	within $((100 * three / (three + one))) 70 80
	# shellcheck disable=SC2016 # for jq
	status_is '.runtimes[0] | .language == "javascript" and .stacks.broken + .stacks.unnamed < .samples / 100'
}

# Call it after split_is_measured. Builtins, allocation and collections take most of the time.
stacks_are_whole() {
	monitored_in_background "$1" "$repo/tests/workloads/work.js" 1000
	eventually has_stored $(($(status_of .samples.stored) + 7500))
	kill_job $!
	has_samples 1000 '\(work.js\)' --pid $!
	complete_within 99
	within "$(count_in folded '\[anon\]|;\[unresolved\](;|$)')" 0 $(($(count_in folded '\(work.js\)') / 50))
}

# Prints the stacks of churn.js in which a name is not of the thread's number, or is out of order.
wrong_names() {
	awk -F';' '$1 ~ /^n[0-9]+$/ {
		id = substr($1, 2); file = id % 2 ? "" : " (s_" id ".js)"; last = 0
		sub(/ [0-9]+$/, "")
		for (i = 2; i <= NF; i++) {
			if ($i !~ /^(outer|middle|inner)_/)
				continue
			level = index("omi", substr($i, 1, 1))
			if (substr($i, index($i, "_") + 1) != id file || level <= last)
				print
			last = level
		}
	}' folded
}

# `list` is quicker than `status`, which reads every count.
has_stored() {
	sleep 0.2
	at_least "$(perfpin list --json | jq '.monitors[0].samples.stored')" "$1"
}

# no_name_is_wrong NODE SAMPLES: CHURN_SAMPLES can ask for more.
no_name_is_wrong() {
	set -- "$1" "${CHURN_SAMPLES:-$2}"
	start_knowing "$1" -F "$(on_host_or_guest 19997 997)" --memory 256M
	monitored_in_background "$1" --allow-natives-syntax --expose-gc "$scripts/churn.js"
	eventually has_stored "$2"
	kill_job $!
	has_samples $(($2 / 10)) ';outer_'
	equal "$(wrong_names)" ""
	at_least "$(count_in folded ';inner_')" $(($2 / 20))
}
