#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# The next questions about a profile: callers, focus, threads, another interval, a mistyped name.
# shellcheck source=tests/live/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

# The rows of a tree on stdin, each as "SAMPLES PATH", with ; between the levels. Rows that
# differ only in their files are added up, because pprof does not print those.
paths_of_tree() {
	awk '/^ *TOTAL/ { column = index($0, "FUNCTION"); next } /^#/ { next }
		{ name = substr($0, column); match(name, /^ */); level = RLENGTH / 2
		  path[level] = (level ? path[level - 1] ";" : "") substr(name, RLENGTH + 1)
		  total[path[level]] += $3 }
		END { for (name in total) print total[name], name }' | sort
}

# paths_of_pprof inverted|upright FIRST PPROF_ARGUMENT...: the same from pprof's stacks, each from
# its innermost frame that matches FIRST.
paths_of_pprof() {
	pprof -traces -sample_index=samples "${@:3}" all.pb |
		awk -v order="$1" -v first="$2" '
		function flush(  i, path) {
			for (i = 1; i <= depth; i++) {
				path = (i > 1 ? path ";" : "") frames[order == "inverted" ? i : depth + 1 - i]
				total[path] += count
			}
			depth = 0
		}
		/^-+\+/ { flush(); inside = 1; next }
		!inside || $1 ~ /:$/ { next }
		NF == 2 { count = $1 }
		depth || $NF ~ first { frames[++depth] = $NF }
		END { for (path in total) print total[path], path }' | sort
}

@test "trees, callers, --focus and --ignore agree with go tool pprof" {
	only_on_host "needs Go"
	start -e faults:u -c 1 --unwind fp
	monitored faults 300 1
	monitored faults 20 3
	monitored paths 30
	perfpin snapshot -o all.snap
	perfpin report -i all.snap -o all.pb
	tree() {
		perfpin report -i all.snap "$@" | paths_of_tree
	}

	contains "$(tree -f callers --focus '^touch$')" $'\n300 touch;descend;main\n'
	diff <(tree -f tree) <(paths_of_pprof upright .)
	diff <(tree -f callers) <(paths_of_pprof inverted .)
	diff <(tree -f tree --focus 'desc|^hot$') <(paths_of_pprof upright . -focus 'desc|^hot$')
	diff <(tree -f tree --focus '^main$' --ignore touch) <(paths_of_pprof upright . -focus '^main$' -ignore touch)
	diff <(tree -f callers --focus '^descend$') <(paths_of_pprof inverted '^descend$' -focus '^descend$')
	equal "$(tree -f tree --limit 3 | wc -l)" 3
	equal "$(samples . -i all.snap --focus '^touch$')" 320
	refuses 2 "bad focus pattern" perfpin report -i all.snap --focus 'operator('
	refuses 2 "back references" perfpin report -i all.snap --ignore '(|)(\1\1)*'
	refuses 2 "longer than 4096" perfpin report -i all.snap --focus '((a{1,255}){1,255}){1,255}'
	equal "$(samples . -i all.snap --focus '^t[a-z]{3,4}$')" 320
	refuses 2 "has no rows" perfpin report -i all.snap -f svg --limit 3
}

@test "a table is sorted and limited, and names the files that lack symbols" {
	only_on_host "does not depend on the kernel"
	strip -o bare "$sandbox/bin/faults"
	start -e faults:u -c 1 --unwind fp
	monitored faults 3000
	monitored ./bare 1000
	equal "$(perfpin report --limit 1 | awk '/^ *[0-9]/ { print $NF }')" touch
	perfpin report --sort total | awk '/^ *[0-9]/ { print $2 }' | sort -c -rn
	perfpin report | tail -n 2 >footer
	grep -E '^# code with no symbol is in bare \(2[345]\.[0-9]%\)' footer
	contains "$(<footer)" "--symbols DIR"
}

@test "a clock's table gives CPU seconds and cores" {
	only_on_host "does not depend on the kernel"
	start -F 100 --unwind fp
	monitored spin_a 300
	perfpin snapshot -o a.snap
	duration_ns=$(perfpin report -i a.snap -f json | jq .duration_ns)
	perfpin report -i a.snap --limit 1 | awk -v ns="$duration_ns" '/^ *[0-9]/ { rows++
		right = $3 > 0 && $4 == sprintf("%.2f", $3 / 100) && $5 == sprintf("%.3f", $3 * 1e7 / ns) }
		END { exit !(rows == 1 && right) }'
}

@test "threads are selected and grouped as far back as single samples reach" {
	only_on_host "does not depend on the kernel"
	start_faults --memory 2M
	echo | monitored thread_in "$cgroup/cgroup.threads" 200
	read -r pid tid < <(perfpin tail --json | jq -rs 'map(select(.stack[0] == "touch"))[0] | "\(.pid) \(.tid)"')
	equal "$(samples "^$pid;$tid;.*;touch\$" --group-by pid,tid)" 200
	equal "$(samples ';touch$' --tid "$tid")" 200
	equal "$(samples ';touch$' --tid "$pid")" 0
	perfpin snapshot -o a.snap
	equal "$(samples ';touch$' -i a.snap --tid "$tid")" 200

	monitored taskset -c 0 faults 50000
	equal "$(samples ';touch$' --tid "$tid")" 0
	contains "$(<warnings)" "only single samples have a thread id"
}

@test "two intervals of one monitor are compared" {
	only_on_host "does not depend on the kernel"
	start_faults
	monitored faults 100
	middle=@$(date +%s.%N)
	monitored paths 50
	perfpin report -f folded --since "$middle" --base-to "$middle" >compared
	equal "$(awk '/;touch / { print ($(NF - 1) > 0), $NF }' compared)" "1 0"
	equal "$(awk '/;hot / { before += $(NF - 1); now += $NF } END { print before, (now > 0) }' compared)" "0 1"
	equal "$(samples ';touch$' --since "1 hour ago" --until "$middle")" 100
	refuses 2 "--base-from" perfpin report --base-from now --base-to yesterday
}

@test "a selector that matches nothing says so, and suggests a name" {
	only_on_host "does not depend on the kernel"
	start_faults
	inside system.slice/postgresql.service faults 10
	contains "$(perfpin report --unit postgres 2>&1)" "--unit postgres; did you mean postgresql?"
	contains "$(perfpin report --unit postgersql.service 2>&1)" "did you mean postgresql.service?"
	contains "$(perfpin report --comm falts 2>&1)" "did you mean faults?"
	contains "$(perfpin report --cgroup "$cgroup/sytem.slice" 2>&1)" "did you mean $(cgroup_path)/system.slice?"
	contains "$(perfpin report --unit redis 2>&1)" "--group-by unit lists"
	contains "$(perfpin report --focus nosuch 2>&1)" "--focus and --ignore leave none"
}

@test "top goes from a cgroup to its processes and their functions, and has help" {
	only_on_host "needs tmux"
	terminal() {
		tmux -S "$work/tmux" -f /dev/null "$@"
	}
	has() {
		terminal capture-pane -p >screen
		grep -qE "$1" screen || fail "no '$1' in: $(<screen)"
	}
	start_faults
	cp "$sandbox/bin/faults" busy
	monitored_in_background ./busy 0
	busy=$!
	monitored_in_background sh -c 'while :; do paths 10; sleep 0.2; done' >/dev/null
	# The process that is the busiest at first stays highlighted.
	eventually has_samples 10000 '^busy;'
	undo+=("terminal kill-server")
	terminal new-session -d -x 100 -y 40 "perfpin top --interval 200ms" 3>&-

	eventually has "CGROUP"
	eventually has ">/.*/${cgroup##*/}\$"
	terminal send-keys Tab
	eventually has " $busy >busy"
	eventually has " paths\$"
	terminal send-keys Enter
	eventually has "functions of pid $busy"
	# The screen can be captured while it is half drawn.
	eventually has "from 1 process"
	eventually has " touch\$"
	terminal send-keys '?'
	eventually has "Step through time"
	terminal send-keys x Escape
	eventually has "processes of /"
	terminal send-keys Escape
	eventually has "CGROUP"
}
