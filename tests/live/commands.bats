#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# Starting and stopping monitors, and the error for each kind of bad input.
# shellcheck source=tests/live/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

@test "bad input gets one line with the cause and the fix, and leaves nothing" {
	note_objects
	refuses 2 "did you mean --memory?" start --memroy 1M
	refuses 2 "unknown flag '-x'" start -x
	refuses 2 "--window needs a value" start --window
	refuses 2 "unknown event 'page-fualts'" start -e page-fualts
	refuses 2 "bad name 'a.b'" start a.b
	refuses 2 "bad name '../up\\x0a'" perfpin stop $'../up\n'
	refuses 2 "unexpected argument 'b'" start a b
	refuses 2 "write --net=no" start --net no
	refuses 2 "bad window '5'" start --window 5
	refuses 2 "bad memory size '4X'" start --memory 4X
	refuses 2 "is too little for" start --memory 64K
	refuses 1 "more than half of this host's memory" start --memory 1000T
	refuses 2 "bad CPU list '3-1'" start --cpu 3-1
	refuses 2 "this host has no CPU 4000" start --cpu 4000
	refuses 2 "bad frequency '0'" start -F 0
	refuses 2 "keep one" start -F 9 -c 9
	refuses 2 "is in nanoseconds" start -c 1
	refuses 2 "there is no group 'no-such'" start --readers no-such
	refuses 2 "bad cgroup '/a/../b'" start --cgroup /a/../b
	refuses 2 "bad cgroup '.'" perfpin report --cgroup .
	refuses 2 "column 13, 'cmom == a': unknown field; did you mean comm?" start --filter 'cpu == 0 && cmom == a'
	refuses 2 "did you mean pid?" start --filter 'tgid == 1'
	refuses 1 "run it as root" as_nobody perfpin start --cgroup "$cgroup"
	refuses 2 "did you mean 'status'?" perfpin stauts
	refuses 2 "bad duration 'soon'" perfpin report --last soon
	refuses 2 "bad time '25:00'" perfpin report --from 25:00
	refuses 2 "unknown format 'pdf'" perfpin report -f pdf
	for command in report tail status stop sync upgrade; do
		refuses 1 "there is no monitor 'default'" perfpin "$command"
	done
	root_is_empty
	no_new_objects
}

@test "a scope that can match nothing gets a warning" {
	only_on_host "does not depend on the kernel"
	contains "$(perfpin start a --cgroup "$cgroup/sytem.slice/*.service" 2>&1)" "sytem.slice does not exist"
	contains "$(perfpin start b --cgroup "$cgroup/*.service,$cgroup/*.scope" 2>&1)" "repeat --cgroup"
	equal "$(perfpin start c --cgroup "$cgroup/*.service" 2>&1)" ""
}

@test "a root that is not on bpffs is refused, and nothing is mounted or made" {
	mounts=$(</proc/self/mountinfo)
	refuses 1 "$work/new is not on a bpffs" start --root "$work/new"
	refuses 1 "$work is not on a bpffs" start --root "$work"
	[[ ! -e $work/new && ! -e $work/_work ]]
	equal "$(</proc/self/mountinfo)" "$mounts"
}

@test "the default root gets one bpffs that users can enter" {
	# shellcheck disable=SC2016 # for the inner shell
	run -0 env -u PERFPIN_ROOT unshare --mount bash -ec '
		mount -t tmpfs -o mode=755 tmpfs /run
		umask 077
		perfpin start a --cgroup "$1" --readers nogroup &
		perfpin start b --cgroup "$1" --readers nogroup
		wait $!
		grep -c " /run/perfpin " /proc/self/mountinfo
		setpriv --reuid nobody --regid nogroup --clear-groups perfpin list --json |
			jq -r ".monitors | map(.name + \"=\" + (.healthy | tostring)) | join(\" \")"
		perfpin stop a
		perfpin stop b' - "$cgroup"
	equal "$output" $'1\na=true b=true'
}

@test "starting again with the same settings changes nothing; other settings are refused" {
	printf '\xef\xbb\xbf[Monitor]\r\n Event = "page-faults"\r\nPERIOD=1\r\ncgroup = %s\r\nreaders=nogroup\r\n' \
		"$cgroup" >web.conf
	perfpin start web --config web.conf
	monitored faults 10
	start_accounting web -e page-faults -c 1
	refuses 1 "the name 'web' is in use by a monitor with another --window" \
		perfpin start web --config web.conf --window 1s
	status_is '.name == "web" and .abi == 1 and .generation == 1 and .period == 1' web
	equal "$(samples ';touch$' web)" 10
	contains "$(perfpin list)" "page-faults with period 1"

	echo "memroy = 1M" >>web.conf
	refuses 2 "web.conf:6: unknown key 'memroy'; did you mean 'memory'?" perfpin start --config web.conf
}

@test "ten starts at once on one name give one monitor" {
	note_objects
	pids=()
	for i in {1..10}; do
		start_faults --window "$((i % 2 + 1))s" 2>/dev/null 3>&- &
		pids+=($!)
	done
	succeeded=0
	for pid in "${pids[@]}"; do
		! wait "$pid" || succeeded=$((succeeded + 1))
	done
	equal "$succeeded" 5
	equal "$(ls -A "$PERFPIN_ROOT")" default
	equal "$(perfpin_objects | grep -c perfpin_sample)" 1
	monitored faults 100
	equal "$(samples ';touch$')" 100
	perfpin stop
	root_is_empty
	eventually no_new_objects
}

@test "a monitor of another ABI version is named as such, and stop removes it" {
	mkdir "$PERFPIN_ROOT"/{default,other-tool}
	pins forge "$PERFPIN_ROOT/default/meta" 99
	for command in status report tail upgrade sync; do
		refuses 1 "another ABI version" perfpin "$command"
	done
	refuses 1 "another ABI version" start
	contains "$(perfpin list)" "other ABI"
	perfpin stop
	refuses 1 "is not a perfpin monitor" perfpin stop other-tool
	equal "$(ls -A "$PERFPIN_ROOT")" other-tool
}

@test "low limits on files and locked memory are enough, or are named" {
	(ulimit -n 256 -l 64 && start_faults)
	monitored faults 10
	equal "$(samples ';touch$')" 10
	refuses 1 "ulimit -n" prlimit --nofile=12 perfpin start second --cgroup "$cgroup"
	equal "$(ls -A "$PERFPIN_ROOT")" default
}

@test "in a pid, cgroup or time namespace, labels are the host's or the command is refused" {
	unshare -pf --mount-proc perfpin start -e faults -c 1 --cgroup "$cgroup" --readers nogroup
	monitored unshare -C -pf --mount-proc faults 20
	perfpin tail --json --comm faults >host.json
	jq -se --arg path "$(cgroup_path)" 'length >= 20 and all(.pid > 1 and .cgroup == $path)' host.json
	equal "$(unshare -C -pf --mount-proc perfpin tail --json --comm faults)" "$(<host.json)"
	equal "$(unshare --time --boottime 100000 --fork perfpin tail --json --comm faults --last 5m 2>/dev/null)" \
		"$(<host.json)"

	refuses 1 "inside a pid namespace" unshare -pf --mount-proc perfpin report --pid 1
	refuses 1 "inside a cgroup namespace" unshare -C perfpin report --cgroup /
	refuses 1 "inside a cgroup namespace" unshare -C perfpin start other --cgroup /absent
	refuses 1 "inside a cgroup namespace" unshare -C perfpin record -- true
}

@test "the quickstart shows a real program's profile and cleans up" {
	only_on_host "needs the compiler"
	note_objects
	run -0 monitored "$repo/tools/quickstart"
	grep -qE '% +[0-9. ]+ lib.* (clang|llvm)::' <<<"$output"
	xmllint --noout "$build/quickstart.svg"
	equal "$(find "$cgroup" -mindepth 1 -type d)" ""
	eventually no_new_objects
}
