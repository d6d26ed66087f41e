#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# Where names come from, and that a frame never gets a wrong one.
# shellcheck source=tests/live/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

# make_binary NAME [FLAG...]: in which main() calls shown(), which calls static hidden() to fault.
make_binary() {
	cat >source.c <<-'EOF'
		#include <sys/mman.h>
		static void hidden(char *page);
		__attribute__((noinline)) int shown(char *page) { hidden(page); return *page; }
		static inline __attribute__((always_inline)) void poke(volatile char *page) { *page = 1; }
		static __attribute__((noinline)) void hidden(char *page) { poke(page); }
		int main(void) { return !shown(mmap(0, 1, 3, MAP_PRIVATE | MAP_ANON, -1, 0)); }
	EOF
	gcc -O1 -g -fno-toplevel-reorder -rdynamic source.c -o "$@"
}

# stack_of PROGRAM [RECORD ARGUMENT...]: from main() on.
stack_of() {
	perfpin record -e faults:u -c 1 -f folded --cache "$(mktemp -d -p "$work")" "${@:2}" -- "./$1" |
		sed -n 's/.*;\(main[^;]*;shown.*\) 1$/\1/p'
}

@test "debug files, MiniDebugInfo and compressed sections give the same names, and lines" {
	only_on_host "needs the compiler"
	with_lines='main (source.c:6);shown (source.c:3);hidden (source.c:5);poke (source.c:4) [inlined]'
	make_binary whole
	equal "$(stack_of whole --lines)" "$with_lines"
	strip whole -o stripped
	[[ $(stack_of stripped) =~ ^main\;shown\;stripped\+0x[0-9a-f]+$ ]]

	for method in zlib zstd; do
		id=$(readelf -n whole | sed -n 's/.*Build ID: //p')
		mkdir -p "$method/.build-id/${id::2}"
		objcopy --only-keep-debug --compress-debug-sections="$method" whole "$method/.build-id/${id::2}/${id:2}.debug"
		equal "$(stack_of stripped --symbols "$method" --lines)" "$with_lines"
	done

	# By a link and its checksum alone, which another build's file does not have.
	make_binary bare -Wl,--build-id=none
	objcopy --only-keep-debug bare bare.debug
	objcopy --strip-all --add-gnu-debuglink=bare.debug bare linked
	equal "$(stack_of linked)" "main;shown;hidden"
	objcopy --redefine-sym hidden=impostor bare.debug
	contains "$(stack_of linked)" "shown;linked+0x"

	objcopy --only-keep-debug whole mini
	objcopy --strip-all --keep-symbol hidden mini
	xz mini
	objcopy --add-section .gnu_debugdata=mini.xz stripped small
	equal "$(stack_of small)" "main;shown;hidden"

	# GCC describes a nested function inside one that lacks its addresses.
	sed -i -e '/^static void hidden/d' -e '3d' -e 's/^static __attribute__((noinline)) void hidden.*/int shown(char *page) { & hidden(page); return *page; }/; s/{ static /{ /' source.c
	gcc -O0 -g source.c -o nested
	contains "$(stack_of nested --lines)" "poke (source.c:2) [inlined]"

	# A snapshot of a stripped binary can be named later, and elsewhere.
	start_faults
	monitored ./stripped
	perfpin snapshot -o a.snap
	rm stripped
	equal "$(samples ';poke .source.c:4. .inlined.$' -i a.snap --symbols zstd --lines)" 1
}

@test "debuginfod is asked only when DEBUGINFOD_URLS is set" {
	only_on_host "needs the compiler"
	make_binary whole
	strip whole -o stripped
	install -D whole "served/buildid/$(readelf -n whole | sed -n 's/.*Build ID: //p')/debuginfo"
	monitored_in_background /usr/bin/python3 -u -m http.server 0 --bind 127.0.0.1 --directory served >server 2>requests
	eventually grep -q port server
	export DEBUGINFOD_CACHE_PATH=$work/fetched no_proxy=127.0.0.1
	contains "$(DEBUGINFOD_URLS='' stack_of stripped)" "stripped+0x"
	equal "$(<requests)" ""
	equal "$(DEBUGINFOD_URLS=$(grep -o 'http://[0-9.:]*' server) stack_of stripped)" "main;shown;hidden"
}

@test "names, lines and inlined calls agree with addr2line at thousands of random addresses" {
	only_on_host "needs addr2line"
	tidy() {
		sed -E 's/^0x0*/0x/; s/ \(discriminator.*//; s/\.(isra|part|constprop|cold).*//'
	}
	places "$build/perfpin" 5000 | tidy >ours
	at_least "$(wc -l <ours)" 16000
	grep ^0x ours | addr2line -afis -e "$build/perfpin" | tidy >binutils
	# binutils 2.40 names the wrong file where a unit begins with a function from a header.
	grep ^0x ours | llvm-addr2line -afis -e "$build/perfpin" | tidy >llvm
	equal "$(paste ours binutils llvm | awk -F '\t' '$1 != $2 && ($1 != $3 || $1 !~ /\.h:/)')" ""
}

@test "stripped Go is named and whole, with the callers of its leaves; Rust is demangled" {
	only_on_host "needs the compilers"
	GOCACHE=$build/go-cache go build -ldflags '-s -w' -o work "$repo/tests/workloads/work.go"
	perfpin record -F 997 -f folded -- ./work 0.5 >folded
	at_least "$(count_in folded '^work;runtime.goexit;[^;]*;main.shuffle;main.leaf$')" 20
	equal "$(count_in folded ';main.leaf$')" "$(count_in folded ';main.shuffle;main.leaf$')"
	at_least "$(count_in folded ';main.shuffle;.*;crypto/sha512.block[^;]*$')" 5
	within "$(count_in folded 'truncated')" 0 $(($(count_in folded .) / 50))

	# C's start-up code comes before Go's, and only a relocation says where that begins.
	GOCACHE=$build/go-cache go build -ldflags '-s -w -linkmode external -extldflags "-pie -fuse-ld=lld"' -buildmode pie -o work "$repo/tests/workloads/work.go"
	perfpin record -F 997 -f folded -- ./work 0.5 >folded
	at_least "$(count_in folded '^work;runtime.goexit;[^;]*;main.shuffle;main.leaf$')" 20
	equal "$(count_in folded ';main.leaf$')" "$(count_in folded ';main.shuffle;main.leaf$')"

	make_binary rust -Dhidden=_RNvNtCs1234_4shop4cart3add -Dshown=_ZN4shop8checkout17h0123456789abcdefE
	contains "$(perfpin record -e faults:u -c 1 -f folded -- ./rust)" ";main;shop::checkout;shop::cart::add 1"
}

@test "a perf map's whole lines name JIT code, through the process's namespaces" {
	only_on_host "needs node"
	start -F 997
	# shellcheck disable=SC2016 # for the inner shell
	monitored_in_background unshare --pid --mount --kill-child --mount-proc sh -c \
		'mount -t tmpfs tmpfs /tmp && cd /tmp && exec node --perf-basic-prof -e "$0" - 60' "$(<"$repo/tests/workloads/work.js")"
	has_jit_names() {
		perfpin report -f folded >folded 2>/dev/null && at_least "$(count_in folded ':\*fib')" 1
	}
	eventually has_jit_names
	echo 1 >"$cgroup/cgroup.freeze"
	map=/proc/$(grep -lx node /proc/[0-9]*/comm | cut -d/ -f3 | grep -Fxf "$cgroup/cgroup.procs")/root/tmp/perf-1.map
	printf '0 7fffffffffff half-writ' >>"$map"
	perfpin sync
	echo 1 >"$cgroup/cgroup.kill"
	at_least "$(samples ':\*fib')" 1
	equal "$(count_in folded 'half-writ')" 0
}

@test "a binary that is replaced, or on overlayfs in its own namespace, is named for a reader" {
	mkdir -p lower upper scratch merged
	cp "$(command -v spin_a)" replaced
	cp "$(command -v spin_b)" lower/contained
	start -F 199
	monitored_in_background ./replaced 60000
	eventually grep -qx replaced "/proc/$!/comm"
	cp "$(command -v spin_cxx)" new
	mv new replaced
	mount -t tmpfs tmpfs upper
	undo+=("umount $work/upper")
	mkdir upper/{data,work}
	monitored_in_background unshare --mount sh -c \
		'mount -t overlay -o lowerdir=lower,upperdir=upper/data,workdir=upper/work overlay merged && exec merged/contained 60000'
	has_both() {
		at_least "$(samples '^replaced;.*;replaced\+0x')" 3 && at_least "$(count_in folded '^contained;.*;contained\+0x')" 3
	}
	eventually has_both
	perfpin sync
	echo 1 >"$cgroup/cgroup.kill"
	at_least "$(samples '^replaced;.*;main;spin_a$')" 1
	at_least "$(count_in folded '^contained;.*;main;spin_b$')" 1
	equal "$(count_in folded 'Cart')" 0
}

# bats test_tags=6-1,6-12
@test "a binary on overlayfs is found after its process has gone" {
	mkdir lower{1,2} merged
	cp "$(command -v faults)" lower1
	mount -t overlay -o lowerdir=lower1:lower2 overlay merged
	undo+=("umount $work/merged")
	start_faults
	monitored merged/faults 10
	perfpin sync
	rm lower1/faults
	equal "$(samples ';main;descend;touch$')" 10
}

@test "sync mends a corrupt cache, and a lease on a file does not hold it up" {
	only_on_host "needs the compiler and python3"
	make_binary leased
	make_binary kept
	start_faults
	monitored ./kept
	perfpin sync
	find "$PERFPIN_CACHE" -type f -exec truncate -s 0 {} +
	monitored ./leased
	/usr/bin/python3 -uc 'import fcntl, signal, time
signal.signal(signal.SIGIO, signal.SIG_IGN)
with open("leased") as file:
    print(fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK))
    time.sleep(100)' >held 3>&- &
	undo+=("kill $!")
	eventually grep -q 0 held
	# Only a clock can tell this: a blocked open() would go on after the kernel's lease-break-time of 45 s.
	timeout 40 perfpin sync
	rm kept leased
	equal "$(samples '^kept;.*;hidden$')" 1
}

@test "a follower gives JIT code in shared memory its newer name" {
	only_on_host "needs python3"
	start -F 97
	# A jump to itself, on x86-64 or arm64, in shared memory as .NET's code is.
	monitored_in_background /usr/bin/python3 -c 'import ctypes, mmap, os, platform
code = mmap.mmap(-1, 4096, mmap.MAP_SHARED, 7)
code.write(b"\xeb\xfe" if platform.machine() == "x86_64" else b"\0\0\0\x14")
start = ctypes.addressof(ctypes.c_char.from_buffer(code))
with open(f"/tmp/perf-{os.getpid()}.map", "w") as file:
    print(f"{start:x} 4 first", file=file)
ctypes.CFUNCTYPE(None)(start)()'
	map=/tmp/perf-$!.map
	perfpin tail --follow >followed 3>&- &
	undo+=("kill $!" "rm -f $map")
	eventually grep -q ' first' followed
	second=$(sed s/first/second/ "$map")
	echo "$second" >>"$map"
	eventually grep -q ' second' followed
}

@test "a library that is truncated while it is indexed costs only its own names" {
	only_on_host "needs the compiler"
	mkdir lib
	cp "$(gcc -print-file-name=libc.so.6)" lib
	start_accounting -e faults:u -c 1
	LD_LIBRARY_PATH=lib monitored frames
	# Each child stops just after it has checked the file's identity and given up its privileges.
	strace -f -o trace -e trace=capset -e inject=capset:signal=STOP perfpin sync 2>log 3>&- &
	tracer=$! resumed=0
	# Resumes the next child that has stopped, and truncates the library first if the child has it open.
	sync_has_ended() {
		local child
		child=$(awk '/stopped by SIGSTOP/ { print $1 }' trace | sed -n "$((resumed + 1))p")
		if [[ $child ]]; then
			[[ -z $(find "/proc/$child/fd" -lname "$work/lib/libc.so.6") ]] || truncate -s 100000 lib/libc.so.6
			kill -CONT "$child"
			resumed=$((resumed + 1))
		fi
		! kill -0 "$tracer"
	}
	eventually sync_has_ended
	wait "$tracer"
	contains "$(<log)" "cannot read $work/lib/libc.so.6 (it has changed)"
	equal "$(samples ';touch$')" 9
}

# bats test_tags=6-1
@test "a module's frames have its names, and none once it has been unloaded" {
	only_in_guest
	[[ $PERFPIN_GUEST == 6.1 ]] || skip "the same on any kernel; it runs on 6.1"
	module=$build/guest/6.1/dummy.ko
	load() {
		/run/busybox insmod "$module" numdummies=0
	}
	load
	start -e percpu:percpu_alloc_percpu
	use() {
		monitored unshare --net /run/busybox ip link add probe type dummy
	}
	use
	at_least "$(samples ';dummy_dev_init_\[k\]')" 1
	named=$(count_in folded ';dummy_')
	contains "$(perfpin report)" "[dummy]"
	eventually /run/busybox rmmod dummy
	load
	use
	equal "$(samples ';dummy_')" "$named"
	perfpin sync
	use
	at_least "$(samples ';dummy_')" $((named + 1))
}

@test "a BPF program's frames have no name, before and after it is replaced" {
	only_on_host "needs thousands of samples"
	start --net -F 4999
	in_program=';__cgroup_bpf_run_filter_skb_\[k\];\[unresolved\]'
	send_until() {
		unshare -n traffic udp 4 100000 1 "$cgroup" "$cgroup" >/dev/null
		has_samples "$1" "$in_program"
	}
	for _ in before after; do
		eventually send_until $(($(samples "$in_program") + 5))
		perfpin upgrade
	done
	at_least "$(samples "$in_program")" 10
	equal "$(count_in folded ';bpf_prog_[0-9a-f]{16}|;_e(init)?text')" 0
}
