#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# The sampler reads each file's build id from the ELF header that the process has mapped.
# shellcheck disable=SC2154 # variables from the helper

load helper

# build NAME [FLAG...]: a program that causes page faults.
build() {
	cc -O1 -D_GNU_SOURCE -I"$repo/tests/programs" "${@:2}" -x c - -o "$1" <<-'END'
		#include "program.h"
		int main(void)
		{
			struct fresh_pages pages = fresh_pages();

			for (int i = 0; i < 100; i++)
				fault_once(&pages);
		}
	END
}

id_by_readelf() {
	readelf -n "$1" | awk '/Build ID/ { print $3; found = 1 } END { if (!found) print "none" }'
}

id_by_sampler() {
	as_nobody file_ids | awk -v path="$1" '$1 == path { print $2 }'
}

@test "a build id is as readelf has it, for any linker and style, after the file has gone" {
	only_on_host "needs linkers"
	build plain
	build static -static
	build fixed -no-pie -Wl,--build-id=md5
	build by_lld -fuse-ld=lld -Wl,--build-id=fast
	build by_mold -fuse-ld=mold -Wl,--build-id=sha256
	build with_gaps -Wl,-z,max-page-size=0x200000
	build one_segment -Wl,-z,noseparate-code
	build without -Wl,--build-id=none
	start_faults
	for name in plain static fixed by_lld by_mold with_gaps one_segment without; do
		expected=$(id_by_readelf "$name")
		monitored "./$name"
		rm "$name"
		equal "$name $(id_by_sampler "$work/$name")" "$name $expected"
	done
}

# bats test_tags=6-1,arm64
@test "the build ids of a program and its libraries are those in their files" {
	start_faults
	monitored faults 3000
	as_nobody file_ids >ids
	at_least "$(grep -cE '/(faults|libc\.so\.6) [0-9a-f]{40}$' ids)" 2
	grep -v ' none$' ids | while read -r path id; do
		contains "$(od -An -v -N 4096 -tx1 "$path" | tr -d ' \n')" "474e5500$id"
	done
}

@test "a process that rewrites its own ELF header cannot give a file another build id" {
	only_on_host "needs a compiler"
	cat >forge.c <<-'END'
		#include <string.h>
		#include "program.h"
		int main(int argc, char **argv)
		{
			struct fresh_pages pages = fresh_pages();
			char *id = memmem(__executable_start, 4096, "\x12\x34\x56\x78", 4);

			if (mprotect((void *)__executable_start, 4096, PROT_READ | PROT_WRITE))
				return 1;
			*id = 0x99;
			enter_cgroup(argv[1]);
			for (int i = 0; i < 3000; i++)
				fault_once(&pages);
		}
	END
	cc -O1 -D_GNU_SOURCE -I"$repo/tests/programs" -Wl,--build-id=0x1234567890abcdef forge.c -o forge
	start_faults
	./forge "$cgroup"
	equal "$(id_by_sampler "$work/forge")" none
}
