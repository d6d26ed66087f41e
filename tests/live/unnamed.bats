#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# Code without a symbol is merged by the function that .eh_frame bounds.
# shellcheck disable=SC2154 # variables from the helper

load helper

# A program whose two static functions cause page faults at three and at two instructions.
build_stripped() {
	cat >work.c <<-'END'
		#include "program.h"
		static struct fresh_pages pages;
		static NAMED void three(void) { fault_once(&pages); fault_once(&pages); fault_once(&pages); }
		static NAMED void two(void) { fault_once(&pages); fault_once(&pages); }
		int main(void)
		{
			pages = fresh_pages();
			page_in_code();
			for (int i = 0; i < 100; i++) {
				three();
				two();
			}
		}
	END
	cc -O1 -D_GNU_SOURCE -I"$repo/tests/programs" -Wl,--build-id work.c -o full
	strip -o stripped full
}

# The name of that function in the stripped program. In this one, an address is its file offset.
start_of() {
	printf 'stripped+%#x' "0x$(nm full | awk -v name="$1" '$3 == name { print $1 }')"
}

# leaves [REPORT ARGUMENT...]: the program's innermost frames with at least 100 samples.
leaves() {
	as_nobody perfpin report -f folded "$@" 2>/dev/null | sed 's/.*;//' |
		awk '{ count[$1] += $2 } END { for (name in count) if (count[name] >= 100) print count[name], name }' |
		grep -E ' (stripped|t)' | sort -rn
}

@test "a stripped function is one row, from the file, the cache and a snapshot alike" {
	only_on_host "needs a compiler"
	build_stripped
	expected="300 $(start_of three)"$'\n'"200 $(start_of two)"
	start_faults
	monitored ./stripped
	equal "$(leaves)" "$expected"

	perfpin sync
	rm stripped
	equal "$(leaves)" "$expected"

	perfpin snapshot -o stripped.snap
	chmod a+r stripped.snap
	equal "$(leaves -i stripped.snap)" "$expected"
	mkdir symbols
	cp full symbols/stripped
	equal "$(leaves -i stripped.snap --symbols symbols)" $'300 three\n200 two'
}

@test "tail and --lines keep the offset of each instruction" {
	only_on_host "needs a compiler"
	build_stripped
	start_faults
	monitored ./stripped
	equal "$(leaves --lines | cut -d ' ' -f 1 | xargs)" "100 100 100 100 100"
	equal "$(perfpin tail --json | jq -r '.stack[0]' | grep '^stripped' | sort | uniq -c | grep -c ' 100 ')" 5
}
