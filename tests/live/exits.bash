# SPDX-License-Identifier: MIT
# What the tests of exits share.
# shellcheck disable=SC2154 # variables from helper.bash

# A fresh copy is a binary that no sync has seen.
install_dies() {
	install -m 755 "$(command -v dies)" "$work/${1:-dies}"
}

start_exits() {
	ulimit -c 0
	start_accounting --exits --max-cgroups 0 --runtimes none -F 1 "$@"
}

# die_in WAY [PROGRAM]: runs it in a cgroup named after the way, whatever its status.
die_in() {
	inside "$1" "$work/${2:-dies}" "$1" 2>/dev/null || true
}

# is_asleep PID: each of its threads is.
is_asleep() {
	! grep -qE '^State:\s[^SZ]' "/proc/$1/task/"*/status
}

# kill_in WAY SIGNAL: starts the program as die_in does, and signals it from this shell once it waits.
kill_in() {
	local pid
	mkdir -p "$cgroup/$1"
	mkfifo "$work/ready"
	exec_in_cgroup "$cgroup/$1" "$work/dies" "$1" >"$work/ready" 3>&- &
	pid=$!
	cat "$work/ready"
	rm "$work/ready"
	eventually is_asleep "$pid"
	kill "-$2" "$pid"
	wait "$pid" 2>/dev/null || true
}

# read_exits [ARGUMENT...]: leaves what user nobody finds in $work/exits.
read_exits() {
	as_nobody perfpin exits --json "$@" >"$work/exits"
}

# exit_is CGROUP JQ_CONDITION: exactly one process has ended there. In the condition, `calls` is its
# stack without the C library's frames, and `whole` says that nothing is cut off.
exit_is() {
	jq -se --arg path "/$1" --argjson shell "$BASHPID" '
		def calls: [.stack[] | select(test("^(_|\\[)|^libc|^(start_thread|thread_start|clone3?)$") | not)] | join(" ");
		def whole: .truncated | not;
		map(select(.cgroup | endswith($path))) | length == 1 and (.[0] | '"$2)" "$work/exits" >/dev/null ||
		fail "$1 is not ($2): $(grep -F "/$1\"" "$work/exits")"
}

# run_in_container IMAGE WAY: runs /app from an overlay of that directory, which is then unmounted.
run_in_container() {
	mkdir -p "$work"/{layer,root} "$1/usr"
	ln -sfn usr/lib "$1/lib"
	ln -sfn usr/lib64 "$1/lib64"
	# shellcheck disable=SC2016 # for the inner shell
	inside "$2" unshare --mount sh -ec '
		mount -t tmpfs tmpfs layer
		mkdir layer/upper layer/work
		mount -t overlay -o "lowerdir=$1,upperdir=layer/upper,workdir=layer/work" overlay root
		mount --rbind /usr root/usr
		cd root
		mkdir -p old
		pivot_root . old
		exec /app "$2"' - "$@" 2>/dev/null || true
}

# holds_secret: whether a map's dump on stdin has the word that `dies secret` keeps on its stack.
holds_secret() {
	tr -d '" ' | grep -c '0x73,0x33,0x63,0x72,0x65,0x74,0x21,0x21' >/dev/null
}

# has_callers "FUNCTION..." [ARGUMENT...]: the exits, in order, were in the functions that inner() called.
has_callers() {
	equal "$(perfpin exits --json "${@:2}" | jq -r '.stack | .[(index("inner") // 0) - 1]' | xargs)" "$1"
}
