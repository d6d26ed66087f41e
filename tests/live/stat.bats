#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# How cgroups are shown: their labels, stat's formats, and top.
# shellcheck source=tests/live/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

in_tmux() {
	tmux -S "$work/tmux" -f /dev/null "$@"
}

press() {
	in_tmux send-keys "$@"
}

# shows REGEX: matches the screen, in which '|' stands for the end of a line.
shows() {
	local screen
	screen=$(in_tmux capture-pane -p)
	[[ ${screen//$'\n'/|} =~ $1 ]] || fail "no '$1' in: $screen"
}

@test "units, containers and pods select, group and label" {
	only_on_host "does not depend on the kernel"
	id=$(printf '%064x' 3054) pod=1b2c3d4e-0000-4000-8000-123456789abc
	start_faults --counter faults
	inside system.slice/nginx.service/worker faults 100
	inside "kubepods.slice/kubepods-pod${pod//-/_}.slice/cri-containerd-$id.scope" faults 20
	monitored faults 3

	equal "$(samples ';touch$' --unit nginx)" 100
	equal "$(samples ';touch$' --container "${id::12}")" 20
	equal "$(samples ';touch$' --pod "$pod" --unit nginx)" 0
	equal "$(samples ';touch$' --cgroup "$cgroup/*.slice")" 120
	equal "$(samples '^nginx.service;faults;.*;touch$' --group-by unit,comm)" 100
	equal "$(samples '^\[none\];.*;touch$' --group-by pod)" 103
	perfpin report --group-by container | grep -A9 "^## container $id: " | grep -E ' 20 +[0-9]+ +faults +touch$'
	contains "$(perfpin report --group-by unit -f svg)" "nginx.service"
	perfpin tail --json --pod "$pod" | jq -se "length > 20 and all(.container == \"$id\" and .pod == \"$pod\")"
	contains "$(perfpin tail --unit nginx.service)" " unit=nginx.service "
	perfpin stat --json --pod "$pod" | jq -e ".cgroups | map([.depth, .container]) == [[0, null], [1, \"$id\"]]"
	refuses 2 "cannot group by 'service'" perfpin report --group-by service
	refuses 2 "add --interval" perfpin stat --count 2
	refuses 2 "leave out --interval" perfpin stat -f prometheus --interval 1s
	refuses 2 "needs a terminal" perfpin top
	refuses 2 "--max-cgroups is 0" start other --net --max-cgroups 0
}

@test "Prometheus's own checker takes the metrics, whatever the names, and they can be summed" {
	needs_prometheus
	start --counter faults,cs --net
	for name in 'a"b' 'a\x2db.service/c\n' $'\xff\t' $'\xfe\t' 'é' gone; do
		inside "$name" faults 100
	done
	rmdir "$cgroup/gone"
	total=$(account "" '.counters["page-faults"]')
	for depth in 0 1 9; do
		as_nobody perfpin stat -f prometheus --depth "$depth" >metrics
		"$build/promtool" check metrics <metrics
		equal "$(awk '/^perfpin_cgroup_events_total.*"page-faults"/ { sum += $NF } END { print sum }' metrics)" "$total"
	done
	equal "$(grep '^perfpin_subtree_cpu_seconds_total' metrics | sed 's/ [^ ]*$//' | sort -u | wc -l)" 8
	grep -E '^perfpin_cgroup_removed_timestamp_seconds\{.*/gone"\} 1[0-9]{9}\.' metrics
	perfpin stat | iconv -f utf-8 | grep -F '  \xff\x09'
}

@test "top sorts, filters, opens a cgroup, pauses, steps back, resizes and restores the terminal" {
	only_on_host "needs tmux"
	start --counter faults --window 500ms -F 199
	inside earlier spin_b 600
	rmdir "$cgroup/earlier"
	mkdir "$cgroup"/{computing,paging}
	# The order of the rows depends on each interval's rates, so both workloads must always get to run.
	exec_in_cgroup "$cgroup/computing" nice -n -5 spin_a 600000 3>&- &
	exec_in_cgroup "$cgroup/paging" nice -n -20 sh -c 'while faults 300; do sleep 0.05; done' >/dev/null 3>&- &
	undo+=("in_tmux kill-server")
	in_tmux new-session -d -x 110 -y 20 "stty -g >before; echo shell
		setpriv --reuid nobody --regid nogroup --clear-groups perfpin top --interval 200ms --cgroup '$cgroup/*'
		echo ended with \$?; stty -g >after; sleep 600" 3>&-

	eventually shows 'live.*CPU\*.*[0-9]%[^|]*>/[^|]*/computing\|[^|]*/paging\|'
	press s
	eventually shows 'page-faults\*.*k/s [^|]*/paging\|[^|]*>/[^|]*/computing\|'
	press / P A G Enter
	eventually shows 'filter: PAG\|[^|]*\|[^|]*/paging\|\|'
	press / BSpace BSpace BSpace Enter Down Enter
	eventually shows 'functions of [^|]*/computing\|.*page-faults.*FUNCTION\|[^|]* spin_a\|'
	in_tmux resize-window -x 60 -y 20
	eventually shows 'SAMPLES  FILE +FUNCTION\|[^|]* spin_a\|'
	in_tmux resize-window -x 110 -y 20
	press Escape
	eventually shows 'CGROUP.*q quit'

	press p
	eventually shows PAUSED
	# The second line is about the monitor's health now, so it goes on changing.
	reading() {
		in_tmux capture-pane -p | sed 2d
	}
	paused=$(reading)
	sleep 0.6
	equal "$(reading)" "$paused"
	has_changed() {
		[[ $(reading) != "$1" ]]
	}
	# Waits for each step to be drawn, or a slow top would be sent past the window that is wanted.
	step_back_to() {
		local screen
		until screen=$(reading) && [[ ${screen//$'\n'/|} =~ $1 ]]; do
			press Left
			eventually has_changed "$screen" || return
		done
	}
	step_back_to 'PAUSED  500ms to [^ ]*\|.*[1-9][0-9.]*% +[0-9.k]+/s +[0-9.]+% +0 [^|]*/earlier'
	step_back_to 'Nothing earlier'
	press p
	eventually shows 'live.*/paging'

	in_tmux resize-window -x 12 -y 3
	in_tmux resize-window -x 50 -y 8
	eventually shows '^perfpin default([^|]*\|){7}Enter functions'
	press q
	eventually shows '^shell\|ended with 0'
	eventually cmp before after

	in_tmux resize-window -x 110 -y 20
	in_tmux respawn-window -k "perfpin top --last 1h"
	eventually shows 'PAUSED.*RUN-QUEUE.*/earlier \(removed\)'
}
