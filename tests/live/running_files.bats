#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# A file keeps its names and its unwind table while it runs, and never gets another's.
# shellcheck source=tests/live/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

# compile OUTPUT [FLAG...]: without frame pointers, so that only a table gives a whole stack.
compile() {
	gcc -O1 -D_GNU_SOURCE -fomit-frame-pointer -fno-optimize-sibling-calls \
		"$repo/tests/workloads/service.c" -o "$@"
}

# build_service OUTPUT [FLAG...]: the program, and libservice.so beside it.
build_service() {
	[[ -e ${1%/*}/libservice.so ]] || compile "${1%/*}/libservice.so" -DLIBRARY -shared -fPIC
	# shellcheck disable=SC2016 # for the dynamic linker
	compile "$@" -L"${1%/*}" -lservice -Wl,-rpath,'$ORIGIN'
}

# run_service COMMAND...: sets $service to its pid.
run_service() {
	: >replies
	monitored_in_background "$@" >replies
	eventually test -s replies
	service=$(head -n 1 replies)
}

start_monitor() {
	start_accounting -e faults:u -c 1 --max-cgroups 0
}

has_replies() {
	equal "$(wc -l <replies)" "$1"
}

request() {
	local before
	before=$(wc -l <replies)
	kill -USR1 "$service"
	eventually has_replies $((before + 1))
}

whole=';serve;handle;library_call;touch$'

# One more request must give ten more samples with whole, named stacks.
request_is_named() {
	local before
	before=$(samples "$whole")
	request
	equal "$(samples "$whole")" $((before + 10)) || fail "$(cat folded warnings)"
}

# rewrite FILE SOURCE: writes into the same inode, and puts the mtime back.
rewrite() {
	equal "$(stat -c %s "$2")" "$(stat -c %s "$1")"
	touch -r "$1" mtime
	cat "$2" >"$1"
	touch -r mtime "$1"
}

mount_tmpfs() {
	mkdir "$1"
	mount -t tmpfs -o mode=755 tmpfs "$1"
	undo+=("umount -l $work/$1")
}

@test "a program and its library keep their names through any change of path, owner, mode or links" {
	build_service ./service
	run_service ./service
	start_monitor
	# The first change comes before the first sample.
	for file in service libservice.so; do
		chmod 700 "$file"
		request_is_named
		chown daemon "$file"
		request_is_named
		ln "$file" "$file.link"
		request_is_named
		mv "$file" "$file.old"
		rm "$file.link"
		request_is_named
		cp "$(command -v spin_a)" new
		mv new "$file.old"
		request_is_named
	done
}

@test "workers that are forked after a deploy, or a chmod that changes nothing, have names" {
	build_service ./service
	run_service ./service fork
	start_monitor
	chmod "$(stat -c %a service)" service
	request_is_named
	rm service libservice.so
	request_is_named
}

@test "a program that was started after the last sync keeps its names through a deploy" {
	build_service ./service
	run_service ./service
	start_monitor
	kill_job "$service"
	perfpin upgrade
	run_service ./service
	request_is_named
	rm service libservice.so
	request_is_named
}

@test "sync names the samples that a running program gave before it was replaced" {
	build_service ./service
	start_monitor
	run_service ./service
	request
	chmod 700 service libservice.so
	rm service
	perfpin sync
	equal "$(samples ';touch$')" 10
	request_is_named
}

@test "a file that is rewritten in place, with its mtime and build id as before, gets no old name" {
	build_service ./service -Wl,--build-id=0x0123456789abcdef
	build_service ./other -Wl,--build-id=0x0123456789abcdef -Dtouch=other
	# This shell is older than the monitor, and only later becomes the rewritten program.
	mkfifo go
	monitored_in_background sh -c 'read -r _ <go && exec ./service >late'
	late=$!
	run_service ./service
	start_monitor
	request_is_named
	kill_job "$service"

	rewrite service other
	echo >go
	eventually test -s late
	kill -USR1 "$late"
	eventually grep -q 'done' late
	chmod 555 service
	run_service ./service
	request
	equal "$(samples ';touch$')" 10
	perfpin sync
	equal "$(samples ';touch$')" 10
	at_least "$(count_in folded ';other$')" 10
}

@test "samples of a program that has ended are not named from its rewritten file" {
	build_service ./service -Wl,--build-id=0x0123456789abcdef
	build_service ./other -Wl,--build-id=0x0123456789abcdef -Dtouch=other
	start_monitor
	run_service ./service
	request
	kill_job "$service"
	rewrite service other
	run_service ./service
	perfpin sync
	equal "$(samples ';other$')" 0
	at_least "$(count_in folded ';service\+0x[0-9a-f]+$')" 10
}

@test "a deleted program in a container is found after its main thread has exited" {
	build_service ./service
	mkdir private
	run_service unshare --mount sh -c \
		'mount -t tmpfs tmpfs private && mv service libservice.so private && exec private/service thread'
	eventually grep -q '^State:.*zombie' "/proc/$service/status"
	start_monitor
	request_is_named
}

# bats test_tags=6-1
@test "on overlayfs with metacopy, a file has names after a chown before or while it runs" {
	mount_tmpfs layers
	mkdir layers/{lower,upper,work,merged}
	build_service layers/lower/service
	mount -t overlay -o lowerdir=layers/lower,upperdir=layers/upper,workdir=layers/work,metacopy=on \
		overlay layers/merged
	chown daemon layers/merged/service
	run_service layers/merged/service
	start_monitor
	request_is_named
	chown daemon layers/merged/libservice.so
	request_is_named
}

# bats test_tags=6-12
@test "on composefs, files whose data is in another layer under another name have names" {
	mount_tmpfs layers
	mkdir layers/{metadata,objects,merged}
	build_service ./service
	for file in service libservice.so; do
		mv "$file" "layers/objects/$file.data"
		truncate -r "layers/objects/$file.data" "layers/metadata/$file"
		chmod 755 "layers/metadata/$file"
		touch -d @0 "layers/metadata/$file"
		/usr/bin/python3 -c 'import os, sys
os.setxattr(sys.argv[1], "trusted.overlay.metacopy", b"")
os.setxattr(sys.argv[1], "trusted.overlay.redirect", sys.argv[2].encode())' "layers/metadata/$file" "/$file.data"
	done
	mount -t overlay -o ro,metacopy=on,lowerdir=layers/metadata::layers/objects overlay layers/merged ||
		skip "overlayfs has data-only layers from Linux 6.5 on"
	start_monitor
	run_service layers/merged/service
	request
	kill_job "$service"
	# The process has gone, so only the ids in the profile can lead to the files.
	perfpin sync
	equal "$(samples ';touch$')" 10
	run_service layers/merged/service
	request_is_named
}

@test "code that is moved onto anonymous pages is named, with any linker, in a library and in workers" {
	build_service ./service
	build_service ./fixed -no-pie -Wl,-z,noseparate-code
	build_service ./by_lld -fuse-ld=lld
	start_monitor
	for command in 'service anonymous library fork' 'fixed anonymous' 'by_lld shared'; do
		read -ra words <<<"./$command"
		run_service "${words[@]}"
		perfpin sync
		request_is_named
	done
}

# bats test_tags=6-1
@test "code that is moved onto hugetlb pages is named" {
	only_in_guest
	set_until_teardown /proc/sys/vm/nr_hugepages 2
	build_service ./service -no-pie -Wl,-z,max-page-size=0x200000,-z,separate-code
	run_service ./service huge
	grep -q 'r-xp.*anon_hugepage' "/proc/$service/maps"
	start_monitor
	request_is_named
}

@test "on overlayfs, a program with no build id is not named from a replacement that it executes" {
	mount_tmpfs layers
	mkdir layers/{lower,upper,work,merged}
	objcopy --remove-section .note.gnu.build-id "$(command -v spin_a)" layers/lower/app 2>/dev/null
	objcopy --remove-section .note.gnu.build-id "$(command -v spin_b)" layers/lower/new 2>/dev/null
	equal "$(stat -c %s layers/lower/new)" "$(stat -c %s layers/lower/app)"
	touch -r layers/lower/app layers/lower/new
	mount -t overlay -o lowerdir=layers/lower,upperdir=layers/upper,workdir=layers/work overlay layers/merged
	start -F 499
	monitored_in_background layers/merged/app 100 /bin/sh -c \
		'mv layers/merged/new layers/merged/app && SPIN_COMM=second exec layers/merged/app 600000'
	eventually grep -qx second "/proc/$!/comm"
	perfpin sync
	eventually has_samples 1 '^second;.*;spin_b$'
	equal "$(count_in folded '^app;.*;spin_b$')" 0
	at_least "$(count_in folded '^app;.*;app\+0x[0-9a-f]+$')" 1
}
