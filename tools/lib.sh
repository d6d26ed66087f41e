# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# What the scripts in tools/ and the live tests share. Source it.

repo=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$(cd "$repo" && realpath -m "${O:-build}")
# Debian keeps bpftool outside a user's PATH.
PATH=$PATH:/usr/sbin:/sbin

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

need_root() {
	((EUID == 0)) || die "this needs root; run it with sudo"
}

# Gives build/ back to the owner of the checkout, so that a later make needs no sudo.
return_build_to_owner() {
	[[ -O $repo ]] || ((EUID)) || chown -R --reference="$repo" "$build"
}

# summarize LOG...: lists the failures in those TAP logs, prints the totals, and fails if a test did.
summarize() {
	echo
	awk '/^not ok/ { failed++; print FILENAME ": " $0 }
		/^ok.* # [sS][kK][iI][pP]/ { skipped++; next }
		/^ok/ { passed++ }
		END { printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped; exit failed > 0 }' "$@"
}

# Starts the calling script again in a private mount namespace, so that its mounts end with it.
enter_mount_namespace() {
	[[ ${PERFPIN_NAMESPACE_OF:-} == "$$" ]] ||
		PERFPIN_NAMESPACE_OF=$$ exec unshare --mount --propagation private "$0" "$@"
}

# open_sandbox [PROGRAM...]: makes the directory $sandbox and the cgroup $sandbox_cgroup, and removes
# both when the script ends. $sandbox has a bpffs, a symbol cache, and copies of perfpin and the
# programs that any user can run.
open_sandbox() {
	local mount own
	mount=$(findmnt --types cgroup2 --noheadings --first-only --output TARGET) ||
		die "no cgroup2 is mounted; mount it with 'mount -t cgroup2 none DIR'"
	own=$(sed -n 's/^0:://p' /proc/self/cgroup)
	sandbox=$(mktemp -d /tmp/perfpin.XXXXXX)
	sandbox_cgroup=$mount${own%/}/perfpin-${sandbox##*.}
	trap close_sandbox EXIT
	chmod 755 "$sandbox"
	mkdir -m 755 "$sandbox/bpf" "$sandbox/bin" "$sandbox_cgroup"
	mount -t bpf -o mode=0755 bpf "$sandbox/bpf"
	install -m 755 "$build/perfpin" "$@" "$sandbox/bin"
	export PERFPIN_ROOT=$sandbox/bpf PERFPIN_CACHE=$sandbox/cache PATH=$sandbox/bin:$PATH
}

close_sandbox() {
	# Unmounting a bpffs ends every monitor in it.
	umount --lazy "$sandbox/bpf"
	remove_cgroup "$sandbox_cgroup"
	rm -rf --one-file-system "$sandbox"
}

# remove_cgroup DIRECTORY: kills its processes, and removes it and the cgroups below it.
remove_cgroup() {
	[[ -d $1 ]] || return 0
	echo 1 >"$1/cgroup.kill"
	while [[ $(<"$1/cgroup.events") == *"populated 1"* ]]; do
		sleep 0.02
	done
	find "$1" -depth -type d -delete
}

# exec_in_cgroup DIRECTORY COMMAND...: moves the shell there and execs. Call it in a subshell.
exec_in_cgroup() {
	echo "$BASHPID" >"$1/cgroup.procs"
	shift
	exec "$@"
}

as_nobody() {
	setpriv --reuid nobody --regid nogroup --clear-groups "$@"
}

# borrow_bpf_objects DIRECTORY: spares another build the BPF programs, which no CC or CFLAGS changes.
borrow_bpf_objects() {
	make -C "$repo" -s -j"$(nproc)" skeletons >/dev/null &&
		mkdir -p "$1/bpf" &&
		cp --preserve=timestamps --update "$build"/bpf/*.bpf.o "$1/bpf"
}

# make_sanitized TARGET...: builds in $build/sanitize, with ASan, UBSan and libFuzzer's coverage.
make_sanitized() {
	mkdir -p "$build/sanitize"
	# The unit and fuzz suites can run at the same time.
	{
		flock 9 && borrow_bpf_objects "$build/sanitize" &&
			make -C "$repo" -s -j"$(nproc)" O="$build/sanitize" CC=clang LDFLAGS=-fuse-ld=lld \
				CFLAGS="-O1 -g -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all" "$@" >/dev/null
	} 9<"$build/sanitize"
}

# image_tool ARGUMENT...: runs buildah with its storage in $build/image.
image_tool() {
	buildah --root "$build/image/storage" --runroot "$build/image/run" "$@"
}

# The repository may belong to the user who ran sudo.
in_history() {
	git -c safe.directory="$repo" -C "$repo" "$@"
}

# extract_release COMMIT DIRECTORY
extract_release() {
	[[ -e $repo/.git ]] ||
		die "release $1 is built from git history, and $repo has none; run this in a git clone"
	in_history cat-file -e "$1^{commit}" 2>/dev/null ||
		die "release $1 is not in this clone's history; fetch it with 'git fetch --unshallow'"
	rm -rf "$2.partial"
	mkdir -p "$2.partial"
	in_history archive "$1" | tar -x -C "$2.partial"
	mv "$2.partial" "$2"
}

# build_release COMMIT DIRECTORY
build_release() {
	[[ -d $2 ]] || extract_release "$@"
	# The options of a make that called this script are not meant for the release.
	MAKEFLAGS='' make -C "$2" -s -j"$(nproc)" O=build all build/tests/programs/{faults,frames,spin} >"$2/make.log" 2>&1 ||
		die "cannot build release $1; see $2/make.log"
}
