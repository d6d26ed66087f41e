#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# Names and lines from files as distributions and compilers ship them.
# shellcheck source=tests/live/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

with_lines='main (source.c:11);shown (source.c:6);hidden (source.c:3);poke (poke.h:3) [inlined]'

# make_binary NAME [FLAG...]: main() calls shown(), which calls hidden(), which takes one fault.
make_binary() {
	only_on_host "needs the compiler"
	cat >poke.h <<-'EOF'
		#include <stdio.h>
		static inline __attribute__((always_inline)) void poke(volatile char *page) {
			*page = 1; }
	EOF
	cat >source.c <<-'EOF'
		#include <sys/mman.h>
		#include "poke.h"
		static __attribute__((noinline)) void hidden(char *page) { poke(page); }
		__attribute__((noinline)) int shown(char *page)
		{
			hidden(page);
			return *page;
		}
		int main(int argc, char **argv)
		{
			shown(mmap(0, 1, 3, MAP_PRIVATE | MAP_ANON, -1, 0));
			return argc > 1 && puts("ready") && !fflush(stdout) && getc(stdin) > 0;
		}
	EOF
	gcc -O0 -g -rdynamic source.c -o "$@"
}

build_id() {
	readelf -n "$1" | sed -n 's/.*Build ID: //p'
}

# by_build_id DIRECTORY FILE: prints the place of the file's debug file, and makes its directory.
by_build_id() {
	local id
	id=$(build_id "$2")
	mkdir -p "$1/.build-id/${id::2}"
	echo "$1/.build-id/${id::2}/${id:2}.debug"
}

# stack_of COMM [REPORT ARGUMENT...]: the stack through shown(), from main() on.
stack_of() {
	perfpin report -f folded --comm "$@" 2>warnings | sed -n 's/.*;\(main[^;]*;shown.*\) 1$/\1/p'
}

# in_container PROGRAM [ARGUMENT]: from a file system that only its own mount namespace has.
in_container() {
	mkdir -p private
	# shellcheck disable=SC2016 # for the inner shell
	monitored unshare --mount sh -c 'mount -t tmpfs tmpfs private && cp "$0" private && exec "private/$0" "$@"' "$@"
}

@test "debug packages are found in a copy of the root, behind a copy that has only symbols" {
	make_binary whole
	objcopy --only-keep-debug whole app.debug
	objcopy --strip-all --add-gnu-debuglink=app.debug whole app
	mkdir -p links/usr/lib/debug/usr/bin "by-link/usr/lib/debug$work" symbols globals
	cp app.debug "$(by_build_id root/usr/lib/debug app)"
	cp app.debug links/usr/lib/debug/usr/bin/app-1.0.debug
	ln -s /usr/lib/debug/usr/bin/app-1.0.debug "$(by_build_id links/usr/lib/debug app)"
	mv app.debug "by-link/usr/lib/debug$work"
	strip --strip-debug whole -o symbols/app
	strip --strip-debug --discard-all whole -o globals/app
	start -e faults:u -c 1 --unwind fp
	monitored ./app

	for directory in root links by-link; do
		equal "$(stack_of app --symbols "$directory" --lines)" "$with_lines"
	done
	equal "$(stack_of app --symbols symbols --symbols root --lines)" "$with_lines"
	equal "$(stack_of app --symbols globals --symbols root)" "main;shown;hidden"
	equal "$(stack_of app --symbols symbols --lines)" "main;shown;hidden"
	grep -q "no line numbers for .*$work/app.*: no DWARF was found" warnings
}

@test "debug files that dwz has split are read with their alt file, and with no other" {
	make_binary whole
	make_binary sibling -O2
	strip whole -o app
	start -e faults:u -c 1 --unwind fp
	monitored ./app
	# split ROOT DWZ_ARGUMENT...
	split() {
		local debug=$1/usr/lib/debug
		mkdir -p "$debug/.dwz" "$debug/usr/bin"
		objcopy --only-keep-debug whole "$debug/usr/bin/app.debug"
		objcopy --only-keep-debug sibling "$debug/usr/bin/sibling.debug"
		dwz -m "$debug/.dwz/app" "${@:2}" "$debug"/usr/bin/*.debug
		ln -s ../../usr/bin/app.debug "$(by_build_id "$debug" app)"
	}
	split debian -M /usr/lib/debug/.dwz/app
	objcopy --compress-debug-sections debian/usr/lib/debug/.dwz/app
	split fedora --relative
	for directory in debian debian/usr/lib/debug fedora; do
		equal "$(stack_of app --symbols "$directory" --lines)" "$with_lines"
	done

	cp sibling fedora/usr/lib/debug/.dwz/app
	equal "$(stack_of app --symbols fedora --lines)" "main;shown;hidden"
	contains "$(<warnings)" "no line numbers for $work/app: the DWARF needs its dwz alt file"
}

@test "a container's program has lines while it runs, and a warning says why when it has none" {
	make_binary app
	objcopy --only-keep-debug app split.debug
	objcopy --strip-all --add-gnu-debuglink=split.debug app split
	start -e faults:u -c 1 --unwind fp
	mkfifo input
	mkdir private
	unshare --mount sh -c 'mount -t tmpfs tmpfs private && mv app split split.debug private && exec cat' <input 3>&- &
	container=$!
	exec {input}>input
	eventually test ! -e split.debug
	for program in app split; do
		monitored_in_background nsenter --mount="/proc/$container/ns/mnt" sh -c "exec $work/private/$program waits <$work/input" >"$program.out"
		eventually grep -q ready "$program.out"
		equal "$(stack_of "$program" --lines)" "$with_lines"
	done
	perfpin sync
	as_nobody perfpin report --comm app --lines 2>warnings >/dev/null
	contains "$(<warnings)" "no line numbers for $work/private/app: the file as it was sampled cannot be read"
	exec {input}>&-
}

@test "a container's program that no sync saw is named by its build id after it has gone" {
	make_binary whole
	strip whole -o app
	objcopy --only-keep-debug whole "$(by_build_id debug app)"
	mkdir copy
	cp app copy
	install -D whole "served/buildid/$(build_id app)/debuginfo"
	/usr/bin/python3 -u -m http.server 0 --bind 127.0.0.1 --directory served >server 2>/dev/null 3>&- &
	undo+=("kill $!")
	start -e faults:u -c 1 --unwind fp
	in_container app
	rm app
	perfpin snapshot -o a.snap 2>/dev/null
	equal "$(stack_of app)" ""
	contains "$(<warnings)" "--symbols DIR"

	eventually grep -q port server
	export DEBUGINFOD_CACHE_PATH=$work/fetched no_proxy=127.0.0.1
	for source in '' --input=a.snap; do
		equal "$(stack_of app ${source:+"$source"} --symbols debug --lines)" "$with_lines"
		contains "$(stack_of app ${source:+"$source"} --symbols copy)" "main;shown;app+0x"
		equal "$(DEBUGINFOD_URLS=$(grep -o 'http://[0-9.:]*' server) stack_of app ${source:+"$source"})" "main;shown;hidden"
	done
}

@test "the debug file of lld's layout names a program that has gone, and another version's does not" {
	make_binary whole -fuse-ld=lld -Wl,--build-id=0x0123456789abcdef
	make_binary other -fuse-ld=lld -Wl,--build-id=0x0123456789abcdef -O1 -Dshown=impostor
	objcopy --only-keep-debug whole "$(by_build_id right whole)"
	objcopy --only-keep-debug other "$(by_build_id wrong other)"
	start -e faults:u -c 1 --unwind fp
	in_container whole
	equal "$(stack_of whole --symbols wrong --symbols right)" "main;shown;hidden"
	equal "$(samples ';(main|impostor|hidden)' --comm whole --symbols wrong)" 0
}

@test "pprof has the line that declares each function" {
	make_binary app
	start -e faults:u -c 1 --unwind fp
	monitored ./app
	perfpin report --lines -o app.pb.gz 2>/dev/null
	pprof -symbolize=none -raw app.pb.gz >raw
	for expected in 'main .*source.c:11 s=9' 'shown .*source.c:6 s=4' 'poke .*poke.h:3 s=2'; do
		grep -q "$expected" raw || fail "no '$expected' in $(<raw)"
	done
}

@test "stripped Go has the lines and inlined calls that its DWARF had" {
	only_on_host "needs the compiler"
	export GOCACHE=$build/go-cache
	go build -o plain -ldflags '-s -w' "$repo/tests/workloads/inlined.go"
	go build -o lld -buildmode pie -ldflags '-s -w -linkmode external -extldflags "-pie -fuse-ld=lld"' "$repo/tests/workloads/inlined.go"
	start -e faults:u -c 1 --unwind fp
	for program in plain lld; do
		monitored "./$program"
		perfpin report -f folded --comm "$program" --lines 2>/dev/null >folded
		contains "$(grep -F main.outer folded)" ";main.outer (inlined.go:18);main.middle (inlined.go:13) [inlined];main.inner (inlined.go:9) [inlined] 1"
	done

	go build -o whole -ldflags -compressdwarf=false "$repo/tests/workloads/inlined.go"
	objcopy --remove-section '.debug_*' whole no-dwarf
	for file in whole no-dwarf; do
		places "$file" 3000 | tr '\n' ' ' | sed 's/ 0x/\n0x/g' >"$file.places"
	done
	# DWARF leaves out the calls that are inlined into generated wrappers.
	equal "$(grep -vxFf whole.places no-dwarf.places | grep -v '<autogenerated>')" ""
	at_least "$(grep -c '' no-dwarf.places)" 3000
}

@test "assembly without a size is named up to the end of its FDE, and no further" {
	only_on_host "needs the assembler"
	cat >hand.S <<-'EOF'
		#ifdef __x86_64__
		#define BODY movb $0, (%rdi); ret
		#else
		#define BODY strb wzr, [x0]; ret
		#endif
		.globl typed, label, second, bare, table
		.type typed, %function
		.type second, %function
		.type bare, %function
		typed: .cfi_startproc; nop; loop: BODY; second: BODY; .cfi_endproc
		.Lnameless: .cfi_startproc; BODY; .cfi_endproc
		label: .cfi_startproc; BODY; .cfi_endproc
		bare: BODY
		.data
		table: .quad typed, second, .Lnameless, label, bare
		.section .note.GNU-stack, "", %progbits
	EOF
	cat >main.c <<-'EOF'
		#include <sys/mman.h>
		extern void (*table[])(char *);
		int main(void) {
			for (int i = 0; i < 5; i++)
				for (int times = 0; times < 100 << i; times++)
					table[i](mmap(0, 1, 3, MAP_PRIVATE | MAP_ANON, -1, 0));
		}
	EOF
	gcc main.c hand.S -o whole
	strip whole -o stripped
	objcopy --only-keep-debug whole "$(by_build_id debug whole)"
	start -e faults:u -c 1 --unwind fp
	for program in whole stripped; do
		monitored "./$program"
		equal "$(samples ';typed$' --comm "$program" --symbols debug)" 100
		equal "$(count_in folded ';second$')" 200
		equal "$(count_in folded ';label$')" 800
		equal "$(count_in folded ';(bare|loop)$')" 0
	done
}

@test "a C++ name of 20,000 bytes is demangled in every format" {
	only_on_host "needs the compiler"
	stages=$(seq -s ', ' -f "a_stage_of_the_pipeline_whose_name_is_long_enough_to_matter_%g" 320)
	cat >long.cc <<-EOF
		#include <sys/mman.h>
		struct ${stages//,/; struct};
		template <class...> __attribute__((noinline)) void run(char *page) { *page = 1; }
		int main() { run<$stages>((char *)mmap(0, 1, 3, MAP_PRIVATE | MAP_ANON, -1, 0)); }
	EOF
	g++ long.cc -o long
	start -e faults:u -c 1 --unwind fp
	monitored ./long
	for format in folded json speedscope; do
		perfpin report -f "$format" | grep -qF "run<$stages>(char*)"
	done
	perfpin report -f pprof | gunzip | grep -qaF "run<$stages>(char*)"
	perfpin tail --json | grep -qF "run<$stages>(char*)"
}

@test "a program with no section headers is named by its dynamic symbols" {
	make_binary gnu -s -Wl,--hash-style=gnu
	make_binary sysv -s -no-pie -Wl,--hash-style=sysv
	start -e faults:u -c 1 --unwind fp
	for program in gnu sysv; do
		# These are e_shoff, and then e_shnum and e_shstrndx.
		dd if=/dev/zero of="$program" bs=1 seek=40 count=8 conv=notrunc status=none
		dd if=/dev/zero of="$program" bs=1 seek=60 count=4 conv=notrunc status=none
		monitored "./$program"
		contains "$(stack_of "$program")" "main;shown;$program+0x"
	done
}
