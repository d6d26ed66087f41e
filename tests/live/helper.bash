# SPDX-License-Identifier: MIT
# What the live tests share. Each test gets its own root on the bpffs, cgroup ($cgroup) and working
# directory ($work). Teardown runs the commands in the array $undo, and ignores their failures.
# shellcheck disable=SC2034,SC2154 # variables shared with bats and the tests

bats_require_minimum_version 1.5.0
# shellcheck source=tools/lib.sh
. "$BATS_TEST_DIRNAME/../../tools/lib.sh"

setup() {
	[[ ${sandbox:-} ]] || die "run these tests with tests/live/run"
	PERFPIN_ROOT=$sandbox/bpf/$BATS_SUITE_TEST_NUMBER
	cgroup=$sandbox_cgroup/$BATS_SUITE_TEST_NUMBER
	work=$sandbox/work-$BATS_SUITE_TEST_NUMBER
	mkdir -m 755 "$PERFPIN_ROOT" "$cgroup" "$work"
	cd "$work" || return
	undo=()
}

teardown() {
	local step
	[[ -z ${agent:-} ]] || kill_agent KILL
	for step in "${undo[@]}"; do
		eval "$step"
	done
	remove_cgroup "$cgroup"
	rm -rf "$PERFPIN_ROOT" "$work"
}

only_in_guest() {
	[[ ${PERFPIN_GUEST:-} ]] || skip "changes the whole host, so it runs in the guests"
}

only_on_host() {
	[[ -z ${PERFPIN_GUEST:-} ]] || skip "$1, so it runs on the host"
}

only_with_pmu() {
	[[ ${PERFPIN_GUEST:-} == arm64 ]] || skip "needs a hardware PMU, so it runs in the arm64 guest"
}

# on_host_or_guest A B: emulation is ten times slower, so a guest repeats things less often.
on_host_or_guest() {
	[[ ${PERFPIN_GUEST:-} ]] && echo "$2" || echo "$1"
}

# set_until_teardown FILE VALUE: changes a guest's sysctl or CPU, and restores it after the test.
set_until_teardown() {
	undo=("echo $(<"$1") >$1" "${undo[@]}")
	echo "$2" >"$1"
}

start_accounting() {
	perfpin start --cgroup "$cgroup" --readers nogroup ${PERFPIN_GUEST:+--runtimes none --exits=no} "$@"
}

# Loading cgroup accounting and unwind tables takes seconds under emulation, so in a guest this
# leaves them out. Their own tests call start_accounting.
start() {
	start_accounting ${PERFPIN_GUEST:+--max-cgroups 0 --unwind fp} "$@"
}

start_faults() {
	start -e page-faults -c 1 "$@"
}

# monitored COMMAND...: runs it in the test's cgroup.
monitored() {
	(exec_in_cgroup "$cgroup" "$@")
}

# inside PATH COMMAND...: runs it in a cgroup below the test's, which is made if need be.
inside() {
	mkdir -p "$cgroup/$1"
	(exec_in_cgroup "$cgroup/$1" "${@:2}")
}

# Sets $! to the command's own pid. Teardown kills it.
monitored_in_background() {
	exec_in_cgroup "$cgroup" "$@" 3>&- &
}

# kill_job PID: kills a background job of this shell, and fails if it had already ended by itself.
kill_job() {
	local result=0
	kill -KILL "$1"
	wait "$1" 2>/dev/null || result=$?
	equal "$result" 137
}

# start_agent [ARGUMENT...]: the agent's socket is $work/socket, and its pid is $agent.
start_agent() {
	perfpin agent --socket "$work/socket" "$@" 2>>"$work/agent.log" 3>&- &
	agent=$!
	eventually perfpin list --socket "$work/socket" >/dev/null
}

kill_agent() {
	kill "-$1" "$agent"
	wait "$agent" 2>/dev/null || [[ $1 == KILL ]]
	agent=
}

# start_server [ARGUMENT...]: runs as user nobody. Its address is $url, and its pid is $server.
start_server() {
	: >"$work/server.log"
	setpriv --reuid nobody --regid nogroup --clear-groups \
		perfpin serve --listen 127.0.0.1:0 "$@" 2>"$work/server.log" 3>&- &
	server=$!
	undo+=("kill $server 2>/dev/null")
	eventually grep -q "serving on" "$work/server.log"
	url=$(grep -oE 'https?://[^/]*' "$work/server.log")
}

# get PATH [CURL ARGUMENT...]: leaves the headers in $work/headers.
get() {
	curl --silent --show-error --fail-with-body --noproxy '*' --dump-header "$work/headers" "${@:2}" "$url$1"
}

needs_prometheus() {
	only_on_host "needs Prometheus"
	[[ -x $build/prometheus ]] || skip "Prometheus is missing; 'tools/test host' fetches it"
}

pprof() {
	HOME=$work PPROF_TMPDIR=$work go tool pprof "$@" 2>"$work/pprof.log"
}

# pprof_total FILE_OR_URL TYPE [FUNCTION]: prints the sum over all samples, or over that function's.
pprof_total() {
	pprof -top -nodefraction=0 -unit=ns -sample_index="$2" "$1" |
		awk -v name="${3:-}" '$NF == name { total = $1 } !name && /^Showing/ { total = $(NF - 1) }
			END { printf "%.0f\n", total }'
}

# Prints the path of the test's cgroup, as /proc/PID/cgroup gives it.
cgroup_path() {
	monitored sed -n 's/^0:://p' /proc/self/cgroup
}

# samples PATTERN [REPORT ARGUMENT...]: prints how many samples user nobody finds on stacks that
# match. Leaves the report in $work/folded and its messages in $work/warnings.
samples() {
	local pattern=$1
	shift
	as_nobody perfpin report -f folded "$@" >"$work/folded" 2>"$work/warnings" ||
		fail "report failed: $(<"$work/warnings")" || return
	count_in "$work/folded" "$pattern"
}

# Prints the time, with a pause before and after it: the wall clock maps to the monitor's only within 20 ms.
mark_time() {
	sleep 0.1
	date --rfc-3339=ns
	sleep 0.1
}

# has_samples COUNT PATTERN [REPORT ARGUMENT...]: fails if there are fewer. Wait for it with `eventually`.
has_samples() {
	at_least "$(samples "${@:2}")" "$1"
}

# count_in FILE PATTERN: does the same for the folded stacks in a file.
count_in() {
	PATTERN=$2 awk '{ count = $NF; sub(/ [0-9]+$/, "") }
		$0 ~ ENVIRON["PATTERN"] { total += count }
		END { print total + 0 }' "$1"
}

# same_waits ACTUAL EXPECTED: two readings agree, but for a microsecond in each line of folded. A single
# wait has its end only that exactly, which shows when it is cut at a window that has closed meanwhile.
same_waits() {
	local lines
	lines=$(wc -l <"$work/folded")
	within "$1" $(($2 - lines)) $(($2 + lines))
}

fail() {
	echo "$*" >&2
	return 1
}

equal() {
	[[ $1 == "$2" ]] || fail "got '$1', expected '$2'"
}

within() {
	(($1 >= $2 && $1 <= $3)) || fail "got $1, expected $2 to $3"
}

at_least() {
	(($1 >= $2)) || fail "got $1, expected at least $2"
}

contains() {
	[[ $1 == *"$2"* ]] || fail "'$2' is not in: $1"
}

# status_is JQ_CONDITION [NAME]
status_is() {
	perfpin status --json "${@:2}" >"$work/status"
	jq -e "$1" "$work/status" >/dev/null || fail "not ($1): $(<"$work/status")"
}

status_of() {
	perfpin status --json | jq -r "$1"
}

# account PATH JQ_EXPRESSION [STAT ARGUMENT...]: evaluates it on the cgroup at PATH below the test's.
account() {
	as_nobody perfpin stat -f json "${@:3}" |
		jq -er --arg path "/${cgroup##*/}$1" ".cgroups[] | select(.path | endswith(\$path)) | $2"
}

# cpu_usage_us [PATH]: the CPU time that cpu.stat gives for that path below the test's cgroup.
cpu_usage_us() {
	sed -n 's/^usage_usec //p' "$cgroup${1:-}/cpu.stat"
}

# matches_rate COUNT HZ MS [PATH]: COUNT is within 5% of what HZ gives for a workload that spun for
# MS in that cgroup. A virtual CPU that stalls takes one sample for the whole stall. The workload
# leaves stalls out of MS and cpu.stat may include them, so those two are the bounds.
# Emulation cannot be judged so: QEMU's timers run on a thread of their own, and a guest runs on
# without ticks while that waits for a CPU. There the ticks that the monitor reports as missed count
# too, up to a third.
matches_rate() {
	local expected=$(($2 * $3 / 1000)) missed=0
	[[ -z ${PERFPIN_GUEST:-} ]] || missed=$(status_of .samples.missed)
	missed=$((missed < expected / 3 ? missed : expected / 3))
	within "$1" $((expected * 95 / 100 - missed)) $(($2 * $(cpu_usage_us "${4:-}") * 105 / 100000000))
}

accounts_add_up() {
	status_is '[., .cpus[]] | all(.samples | .seen == .stored + .filtered + ([.dropped[]] | add))'
}

# refuses STATUS TEXT COMMAND...: it must exit with STATUS, and print only one line with TEXT, on stderr.
refuses() {
	local expected=$1 text=$2 actual=0
	shift 2
	"$@" >"$work/stdout" 2>"$work/stderr" || actual=$?
	contains "$(<"$work/stderr")" "$text"
	equal "$actual" "$expected"
	[[ $(<"$work/stderr") != *$'\n'* && ! -s $work/stdout ]] || fail "more than one line from $*"
}

# eventually COMMAND...: waits until the command succeeds. The deadline only ends a test that has
# failed, so it is far longer than a slow machine needs.
eventually() {
	local deadline=$((SECONDS + 120))
	until "$@" 2>"$work/last-attempt"; do
		((SECONDS < deadline)) || fail "never: $*: $(<"$work/last-attempt")" || return
		sleep 0.05
	done
}

root_is_empty() {
	equal "$(ls -A "$PERFPIN_ROOT")" ""
}

# From here on, logs the BPF programs and maps that the test creates. Other monitors may come and go
# on the same host.
note_objects() {
	install -m 666 /dev/null "$work/objects"
	export LD_PRELOAD=$sandbox/bin/log_objects BPF_OBJECT_LOG=$work/objects
}

# Lists the logged objects that the kernel still has. A link keeps its program, so it shows too.
perfpin_objects() {
	pins list | awk 'FILENAME != "-" { logged[$1, $2]; next } ($1, $2) in logged' "$work/objects" -
}

no_new_objects() {
	equal "$(perfpin_objects)" ""
}
