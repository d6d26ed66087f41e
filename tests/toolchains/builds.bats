#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# perfpin builds without a warning where its users are. Run these with tools/toolchains.
# shellcheck source=tools/lib.sh
. "$BATS_TEST_DIRNAME/../../tools/lib.sh"

out=$build/toolchains

setup_file() {
	rm -rf "$out"
}

# make_in DISTRIBUTION DIRECTORY [MAKE ARGUMENT...]: fails on any message, a linker's included.
make_in() {
	local root=("$1")
	[[ ! -f $BATS_TEST_DIRNAME/like-$1 ]] || root=(trixie "$BATS_TEST_DIRNAME/like-$1")
	"$repo/tools/debian-root" "${root[@]}" make -s -k -j"$(nproc)" O="$out/$2" CC=gcc CFLAGS="-O2 -Werror" \
		EXTRA_BPF_CFLAGS=-Werror "${@:3}" 2>&1 >/dev/null | tee "$BATS_TEST_TMPDIR/messages"
	[[ ${PIPESTATUS[0]} == 0 && ! -s $BATS_TEST_TMPDIR/messages ]]
}

# Adds the versions that were tested to the log.
note_versions() {
	# shellcheck disable=SC2016 # dpkg-query expands them
	echo "#$("$repo/tools/debian-root" "$1" dpkg-query -W -f ' ${Package} ${Version};' "${@:2}")" >&3
}

newest() {
	basename "$(readlink "$build/roots/sid/usr/local/bin/newest-$1")"
}

@test "it builds on Debian 13, with what tools/install-deps installs there" {
	note_versions trixie gcc clang libbpf-dev
	make_in trixie trixie all
}

@test "it builds with libiberty's headers where Fedora has them" {
	# Only what includes them is compiled again.
	mapfile -t again < <(cd "$repo" && grep -rl 'demangle\.h' src | sed 's/^/--assume-new=/')
	make_in fedora trixie "${again[@]}" all
	grep -rq /usr/local/include/demangle.h --include='*.d' "$out/trixie"
}

@test "it builds with Ubuntu's wrapper for bpftool, and the checks that its gcc turns on" {
	make_in ubuntu ubuntu CPPFLAGS="-D_FORTIFY_SOURCE=3 -fstack-protector-strong" all
}

@test "it builds with the newest gcc and libbpf" {
	note_versions sid "$(newest gcc)" libbpf-dev
	make_in sid gcc CC=newest-gcc all
}

@test "it builds with the newest clang" {
	note_versions sid "$(newest clang)"
	make_in sid clang CC=newest-clang CLANG=newest-clang all
}

@test "the newest clang's programs load on Linux 6.1, count exactly and unwind whole" {
	make_in sid clang CC=newest-clang CLANG=newest-clang all "$out"/clang/tests/programs/faults
	"$repo/tools/guest" 6.1 tools/debian-root sid env O="$out/clang" tests/live/run tests/toolchains/in_guest.bats
}
