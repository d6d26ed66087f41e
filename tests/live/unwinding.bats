#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# Whole stacks from code without frame pointers.
# shellcheck source=tests/live/unwinding.bash
. "$BATS_TEST_DIRNAME/unwinding.bash"

has_whole_stacks() {
	at_least "$(samples '^frames;_start;.*;short_call')" 1
}

# bats test_tags=6-1,6-12,arm64,core
@test "after one sync, with no perfpin alive, new processes unwind whole from every layout of a frame" {
	start_unwinding -e faults:u -c 1
	monitored frames
	at_least "$(samples '\[truncated\]')" 3
	contains "$(perfpin report)" "waiting for a table"
	status_is '.unwind == "auto" and .user_stacks.waiting >= 3'
	perfpin sync
	every_layout_is_whole frames

	# At any instruction: in prologues, the PLT, the vDSO, and the kernel.
	start_unwinding clock -F 1999
	monitored frames 10
	perfpin sync clock
	monitored_in_background frames 400
	wait $!
	at_least "$(samples '^frames;_start;.*;main(;short_call[^;]*)+;.*clock_gettime' clock --pid $!)" 10
	complete_within 99
}

# A PLT entry is one or two instructions, so a run can end without a sample in it.
is_sampled_in_plt() {
	monitored_in_background "$1" 150
	wait $!
	has_samples 1 ';short_call[^;]*;(strlen|clock_gettime)@plt$' clock --pid $!
}

@test "any linker, load address and style of build id gives the same named stacks" {
	only_on_host "needs the compilers"
	build_frames lld clang -fuse-ld=lld -Wl,--build-id=fast
	build_frames mold gcc -fuse-ld=mold -Wl,--build-id=none -fcf-protection
	build_frames gold gcc -fuse-ld=gold -no-pie -Wl,-Ttext-segment=0x7000000,--build-id=md5
	build_frames static gcc -static -fcf-protection -Wl,-z,ibtplt
	start_unwinding -e faults:u -c 1
	start_unwinding clock -F 4999
	for program in lld mold gold static; do
		monitored "./$program" 10
	done
	perfpin sync
	perfpin sync clock
	for program in lld mold gold static; do
		every_layout_is_whole "./$program"
		monitored_in_background "./$program" 150
		wait $!
		at_least "$(samples ';main;short_call' clock --pid $!)" 100
		complete_within 99
		[[ $program == static ]] || eventually is_sampled_in_plt "./$program"
	done
}

@test "start loads what is running, the agent what is new, and record its command's libraries" {
	only_on_host "needs python3"
	monitored_in_background /usr/bin/python3 "$repo/tests/workloads/work.py" 60
	eventually grep -q _json "/proc/$!/maps"
	start_unwinding -F 997
	eventually has_samples 100 '^python3;_start;.*;_PyEval_EvalFrameDefault' --interpreter-frames
	kill $!
	at_least "$(samples '^python3;_start;.*;_PyEval_EvalFrameDefault' --interpreter-frames)" 100
	equal "$(count_in folded 'truncated')" 0

	start_agent
	monitored_in_background frames 60000
	eventually has_whole_stacks
	perfpin record -e faults:u -c 1 -f folded --cache "$work/cold" -- frames >folded
	equal "$(count_in folded ';touch$') $(count_in folded 'truncated')" "9 0"
}

@test "rows agree with readelf over all of libc and python3, on both architectures" {
	only_on_host "needs readelf"
	files=("$(gcc -print-file-name=libc.so.6)" /usr/bin/python3)
	arm64=$build/guest/arm64/root
	[[ -f $arm64/../initramfs ]] || "$repo/tools/guest-prepare" arm64 &>/dev/null || skip "cannot fetch the arm64 files"
	for file in "${files[@]}" "$arm64"/usr/{lib/aarch64-linux-gnu/libc.so.6,bin/python3.11}; do
		readelf --debug-dump=frames-interp,no-follow-links "$file" | rows_agree "$file" >result
		read -r rows unsupported bytes <result
		at_least "$rows" 15000
		equal "$unsupported" 0
		within "$bytes" 6 8
	done
}

@test "unwind data that is wrong or missing cuts the stack, and the sample is kept" {
	only_on_host "needs the compiler"
	cat >liar.c <<-'EOF'
		#include <sys/mman.h>
		__attribute__((noinline)) void touch(void) { *(char *)mmap(0, 1, 3, MAP_PRIVATE | MAP_ANON, -1, 0) = 1; }
		#define BODY "push %rbp; push $1; push $1; xor %ebp,%ebp; call touch; add $16,%rsp; pop %rbp; ret;"
		#define FUNCTION(name, body) void name(void); __asm__(".text; .type " #name ",@function;" #name ":" body ".size " #name ",.-" #name);
		FUNCTION(wrong, ".cfi_startproc;" BODY ".cfi_endproc;")
		FUNCTION(endless, ".cfi_startproc; .cfi_def_cfa_offset 0;" BODY ".cfi_endproc;")
		/* It has no CFI, and its two paths leave different frames, so none can be inferred. */
		FUNCTION(missing, "test %rsp,%rsp; jnz 1f; push $1; 1:" BODY)
		int main(void) { char deep[999]; __asm__("" : : "r"(deep)); wrong(); endless(); missing(); }
	EOF
	gcc -O1 liar.c -o liar
	perfpin record -e faults:u -c 1 -f folded -- ./liar >folded
	for function in wrong endless missing; do
		grep -x "liar;\[truncated\];$function;touch 1" folded
	done
}

@test "coroutines end, and assembly may keep its frame in any register across a leaf" {
	only_on_host "needs the compiler"
	cat >odd.c <<-'EOF'
		#include <sys/mman.h>
		#include <ucontext.h>
		#define FUNCTION(name, body) void name(char *); __asm__(".text; .type " #name ",@function;" #name ": .cfi_startproc;" body ".cfi_endproc; .size " #name ",.-" #name);
		FUNCTION(touch, "movb $1,(%rdi); ret;")
		FUNCTION(by_rax, "mov %rsp,%rax; .cfi_def_cfa_register %rax; sub $8,%rsp; and $-64,%rsp; call touch; mov %rax,%rsp; .cfi_def_cfa_register %rsp; ret;")
		static char *fresh(void) { return mmap(0, 1 << 16, 3, MAP_PRIVATE | MAP_ANON, -1, 0); }
		static void body(void) { touch(fresh()); }
		int main(void) {
			ucontext_t back, other;
			by_rax(fresh());
			getcontext(&other);
			other.uc_stack = (stack_t){ fresh(), 0, 1 << 16 };
			other.uc_link = &back;
			makecontext(&other, body, 0);
			return swapcontext(&back, &other);
		}
	EOF
	gcc odd.c -o odd
	perfpin record -e faults:u -c 1 -f folded -- ./odd >folded
	grep -x 'odd;_start;.*;main;by_rax;touch 1' folded
	grep -x 'odd;[^;[]*;body;touch 1' folded
}

@test "a stack that may have skipped frames for want of a table does not count as complete" {
	only_on_host "needs the compiler"
	cat >skips.c <<-'EOF'
		#include <sys/mman.h>
		#define BARE __attribute__((noinline, optimize("omit-frame-pointer")))
		BARE void touch(volatile char *page) { *page = 1; }
		BARE void skipped(char *page) { touch(page); }
		void caller(void) { skipped(mmap(0, 1, 3, MAP_PRIVATE | MAP_ANON, -1, 0)); }
		int main(void) { caller(); }
	EOF
	gcc skips.c -o skips
	start_unwinding -e faults:u -c 1 --filter 'comm == skips'
	monitored sh -c 'cp skips copy; ./skips'
	perfpin sync
	mv copy skips
	monitored_in_background ./skips
	wait $!
	equal "$(samples '^skips;_start;.*;main;touch$' --pid $!)" 1
	status_is '.user_stacks.guessed >= 1'
	contains "$(perfpin report --pid $!)" "waiting for a table"
	perfpin sync
	monitored ./skips
	equal "$(samples ';main;caller;skipped;touch$')" 1
}

@test "a full pool makes room for what is in use, and says when it cannot" {
	only_on_host "does not depend on the kernel"
	start_unwinding -e faults:u -c 1 --unwind-memory 256K --window 100ms --filter 'comm == frames'
	for copy in 1 2; do
		mkdir "$copy"
		cp "$(gcc -print-file-name=libc.so.6)" "$copy"
		LD_LIBRARY_PATH=$copy monitored frames
		# The host's libc is a guess from the program, which is now more recent than the copy.
		sleep 0.2
		monitored env LD_LIBRARY_PATH=$copy LD_TRACE_LOADED_OBJECTS=1 frames >/dev/null
		perfpin sync
		LD_LIBRARY_PATH=$copy every_layout_is_whole frames
		sleep 0.2
	done
	cp /usr/bin/python3 frames
	monitored ./frames -c pass
	contains "$(perfpin sync 2>&1)" "$work/frames does not fit beside those in use"
	refuses 1 "--unwind-memory needs a new layout" perfpin upgrade --unwind-memory 1M
}

# bats test_tags=6-1
@test "the programs verify with room to spare" {
	only_in_guest
	PERFPIN_DEBUG=verifier start_accounting -e cpu-clock,sched:sched_switch,memory-growth,off-cpu --counter faults,cs \
		--net --runtimes all --app-labels --exits --exclude idle --filter 'pid > 1 && cgroup != /a*' 2>log
	within "$(sed -n 's/^processed \([0-9]*\) insns.*/\1/p' log | sort -n | tail -n 1)" 1000 666666
	# A monitor starts even if its task iterator or its programs for exits are refused.
	equal "$(grep "cannot load" log || true)" ""
	perfpin threads
}
