#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# Whole stacks from code that .eh_frame does not describe, or that leaves its stack.
# shellcheck source=tests/live/unwinding.bash
. "$BATS_TEST_DIRNAME/unwinding.bash"

# learn PROGRAM...: starts a monitor of page faults that has the tables of these programs.
learn() {
	local program
	start_unwinding -e faults:u -c 1
	for program; do
		monitored "$program"
	done
	perfpin sync
}

# run_and_report COMMAND...: leaves its stacks in folded.
run_and_report() {
	monitored_in_background "$@"
	wait $!
	samples . --pid $! --comm "${1##*/}" >/dev/null
}

# once PATTERN...: each matches exactly one sample in folded.
once() {
	local pattern
	for pattern; do
		equal "$pattern $(count_in folded "$pattern")" "$pattern 1"
	done
}

# Zeroes e_shoff, e_shnum and e_shstrndx, as sstrip does.
remove_section_headers() {
	head -c 8 /dev/zero | dd of="$1" bs=1 seek=40 conv=notrunc status=none
	head -c 4 /dev/zero | dd of="$1" bs=1 seek=60 conv=notrunc status=none
}

@test "musl unwinds whole, with its threads and signal frames, and so does a program with no CFI" {
	only_on_host "needs the compilers"
	build_frames dynamic musl-gcc
	build_frames static musl-gcc -static
	build_frames bare musl-gcc -static -fno-asynchronous-unwind-tables -fstack-protector-all
	strip bare -o stripped
	learn ./dynamic ./static ./bare ./stripped
	for program in dynamic static bare; do
		# musl's _start has no size and no CFI, so it has no name.
		every_layout_is_whole "./$program" "$program.0x[0-9a-f]*"
	done
	run_and_report ./stripped
	at_least "$(count_in folded .)" 9
	equal "$(grep truncated folded)" ""
}

@test "CFI is read from .debug_frame, however it is compressed" {
	only_on_host "needs the compilers"
	# Only CFI can unwind this function, which moves the stack pointer by a register.
	cat >debug.c <<-'EOF'
		#include <sys/mman.h>
		void described(char *, long);
		__asm__(".cfi_sections .debug_frame; .text; .type described,@function; described: .cfi_startproc;"
			"sub %rsi,%rsp; .cfi_adjust_cfa_offset 24; movb $1,(%rdi); add %rsi,%rsp; .cfi_adjust_cfa_offset -24;"
			"ret; .cfi_endproc; .size described,.-described");
		void unused(void) {}
		int main(void) { described(mmap(0, 1, 3, MAP_PRIVATE | MAP_ANON, -1, 0), 24); }
	EOF
	gcc -O2 -g -fno-asynchronous-unwind-tables -ffunction-sections -Wl,--gc-sections debug.c -o plain
	objcopy --compress-debug-sections=zlib plain zlib
	objcopy --compress-debug-sections=zstd plain zstd
	learn ./plain ./zlib ./zstd
	for program in plain zlib zstd; do
		run_and_report "./$program"
		once ';_start;.*;main;described$'
	done
}

@test "any layout of sections and segments, or no section headers, gives whole and named stacks" {
	only_on_host "needs the compilers"
	# With no static, every function is a dynamic symbol.
	sed 's/^static NAMED/NAMED/' "$repo/tests/programs/frames.c" >exported.c
	gcc -O2 -D_GNU_SOURCE -I"$repo/tests/programs" -ffunction-sections -c exported.c
	gcc -rdynamic exported.o -o gnu_hash
	gcc -rdynamic -Wl,--hash-style=sysv,-z,noseparate-code -no-pie exported.o -o sysv_hash
	objcopy --rename-section .eh_frame=.frames --rename-section .text=.code gnu_hash renamed
	remove_section_headers sysv_hash
	# The section headers are at the end of the file.
	truncate -s -2000 gnu_hash

	address=0 flags=()
	for function in plain huge dynamic compare handler; do
		objcopy --rename-section ".text.$function=.$function" exported.o
		flags+=("-Wl,--section-start=.$function=$((address += 1))000000")
	done
	gcc -no-pie "${flags[@]}" exported.o -o scattered
	at_least "$(readelf -lW scattered | grep -c 'LOAD.* R.E ')" 6

	learn ./gnu_hash ./sysv_hash ./renamed ./scattered
	for program in gnu_hash sysv_hash renamed scattered; do
		every_layout_is_whole "./$program"
	done
}

# bats test_tags=6-1,arm64
@test "hand-written assembly unwinds whole, with no CFI or with OpenSSL's expression" {
	learn assembly
	run_and_report assembly
	for stack in pushes 'nested;pushes' 'realigned;pushes' 'points_back;pushes' switches; do
		once "^assembly;_start;.*;main;$stack;touch\$"
	done
	[[ $(uname -m) != x86_64 ]] || once '^assembly;_start;.*;main;indexed$'
}

@test "rules that are inferred from machine code agree with the compiler's CFI" {
	only_on_host "needs the arm64 files"
	arm64=$build/guest/arm64/root
	[[ -f $arm64/../initramfs ]] || "$repo/tools/guest-prepare" arm64 &>/dev/null || skip "cannot fetch the arm64 files"
	for file in "$(gcc -print-file-name=libc.so.6)" "$arm64/usr/lib/aarch64-linux-gnu/libc.so.6"; do
		read -r described covered wrong < <(inference_agrees "$file")
		at_least "$described" 1000000
		at_least "$covered" $((described * 9 / 10))
		within "$wrong" 0 $((covered / 1000))
	done
}

# bats test_tags=6-1,arm64
@test "a stray zero in the frame pointer does not pass for a thread's outermost frame" {
	learn assembly
	run_and_report assembly
	equal "$(count_in folded '^assembly;\[truncated\];\[anon\][^;]*;touch$')" 2

	start_unwinding pointers -e faults:u -c 1 --unwind fp
	monitored assembly
	equal "$(samples '^assembly;\[truncated\];\[anon\][^;]*;touch$' pointers)" 2
	once '^assembly;[^;[]*;cloned;touch$'
}

# bats test_tags=6-1,arm64
@test "stacks pass through return probes, however they are nested" {
	type=$(</sys/bus/event_source/devices/uprobe/type)
	start_unwinding -e faults:u -c 1
	monitored probed "$type"
	perfpin sync
	run_and_report probed "$type"
	for stack in 'recursive;recursive;recursive' tail_called after_longjmp 'signalled;.*;handler'; do
		once "^probed;_start;.*;main;$stack;touch\$"
	done

	# Most of these samples are in the kernel, which was entered from the trampoline.
	start_unwinding clock -F 997
	monitored probed "$type" 50
	perfpin sync clock
	monitored_in_background probed "$type" 300
	wait $!
	at_least "$(samples '^probed;_start;.*;main(;|$)' clock --pid $!)" 200
	complete_within 90
}

# has_libc PID NAME: the process has become that program, and ld.so has mapped its C library.
has_libc() {
	grep -q "$2" "/proc/$1/comm" && grep -q 'r-xp.*/libc\.so' "/proc/$1/maps"
}

# all_match PART PATTERN: of the stacks in folded that match PART, at least 95% match PATTERN. A
# function that is sampled before it has a frame hides its caller.
all_match() {
	grep -E "$1" folded >part
	at_least "$(count_in part "$2")" $(($(count_in part .) * 95 / 100))
}

@test "Go's stacks lead from the system stack back to the goroutine" {
	only_on_host "needs the compilers"
	GOCACHE=$build/go-cache go build -o switches "$repo/tests/workloads/switches.go"
	cp switches bare
	remove_section_headers bare
	GOMAXPROCS=1 GODEBUG=adaptivestackstart=0 monitored_in_background ./switches
	eventually has_libc $! switches
	start_unwinding -F 1999
	start_unwinding pointers -F 499 --unwind fp
	for part in ';runtime.copystack' ';spin' 'runtime.gosched_m' ';main.allocates;.*;runtime.systemstack'; do
		eventually has_samples 40 "$part"
	done
	goroutine='^switches;runtime.goexit[^;]*;.*main.run;'
	all_match ';runtime.copystack' "^switches;runtime.goexit[^;]*;.*;runtime.morestack[^;]*;runtime.newstack"
	all_match ';main.descend;runtime.morestack' "${goroutine}(main.grows|main.callsC;.*callback);(main.descend;)+runtime.morestack"
	all_match ';spin' "${goroutine}main.callsC;main._Cfunc_in_c[^;]*;runtime.cgocall;runtime.asmcgocall.*;spin"
	all_match ';runtime.\(\*mheap\).alloc.func1' ';runtime.\(\*mheap\).alloc;runtime.systemstack'
	all_match 'runtime.gosched_m' '^switches;runtime.mcall;runtime.gosched_m'
	complete_within 98
	eventually has_samples 1 "${goroutine}main.grows" pointers

	GOMAXPROCS=1 GODEBUG=adaptivestackstart=0 monitored_in_background ./bare
	eventually has_samples 1 '^bare;'
	perfpin sync
	eventually has_samples 1 '^bare;runtime.goexit;.*;main.descend;runtime.morestack'
}

# V8's builtins have no CFI, and some push arguments and then jump to another.
@test "inferred rules keep node's stacks whole" {
	only_on_host "needs node"
	monitored_in_background node "$repo/tests/workloads/work.js" 120
	eventually has_libc $! node
	start_unwinding -F 997
	eventually has_samples 30 'Builtins_CEntry'
	at_least "$(count_in folded '^node;_start;.*Builtins_CEntry')" $(($(count_in folded 'Builtins_CEntry') * 9 / 10))
}
