#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# What users get: the Debian packages that tools/build-deb has built, and `make install` of a clone.
# shellcheck source=tests/live/helper.bash
. "$BATS_TEST_DIRNAME/../live/helper.bash"
# shellcheck source=tests/live/library.bash
. "$BATS_TEST_DIRNAME/../live/library.bash"

# works_from PREFIX: uses the installation there, and nothing from the checkout.
works_from() {
	local flags example
	PATH=$1/bin:$PATH
	equal "$(command -v perfpin)" "$1/bin/perfpin"
	PKG_CONFIG_PATH=$(dirname "$(find "$1" -name perfpin.pc)")
	export PKG_CONFIG_PATH LD_LIBRARY_PATH=${PKG_CONFIG_PATH%/*}
	contains "$(perfpin --version)" "perfpin $(pkg-config --modversion perfpin) "
	read -ra flags < <(pkg-config --define-variable=prefix="$1" --define-variable=libdir="$LD_LIBRARY_PATH" --cflags --libs perfpin)
	for example in "$1"/share/doc/perfpin/examples/*.c; do
		cc "$example" "${flags[@]}" -o "$(basename "$example" .c)"
	done

	start_faults
	monitored faults 123
	equal "$(samples ';main;descend;touch$')" 123
	contains "$(as_nobody ./totals default)" "$(status_of .samples.stored) samples"
	start_server
	contains "$(get /view.js)" "function load"
	perfpin stop
}

completes() {
	# shellcheck disable=SC2034 # read by the completion
	local COMP_WORDS=(perfpin "${@:2}") COMP_CWORD=$(($# - 1)) COMPREPLY
	_perfpin perfpin "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
	equal "${COMPREPLY[*]}" "$1"
}

@test "the Debian packages pass lintian, and work outside the checkout" {
	lintian --allow-root --fail-on error "$build"/deb/*.changes
	for package in "$build"/deb/{perfpin,libperfpin1,libperfpin-dev}_*.deb; do
		dpkg-deb --extract "$package" root
	done
	works_from "$work/root/usr"
	ships_each_sample_once "$work/agent"
}

@test "make install of a fresh clone works without it, and systemd accepts the units" {
	[[ -e $repo/.git ]] || skip "this tree is not a git checkout"
	printf '[safe]\ndirectory = *\n' >gitconfig
	GIT_CONFIG_GLOBAL=$work/gitconfig git clone --quiet "$repo" clone
	env -u O make -s -C clone -j"$(nproc)" install PREFIX="$work/usr" DESTDIR="$work/stage" CFLAGS=-O1
	mv "stage$work/usr" usr
	equal "$(find stage ! -type d)" ""
	rm -rf clone
	works_from "$work/usr"

	units=$work/usr/lib/systemd/system
	run -0 env MANPATH="$work/usr/share/man" systemd-analyze verify --recursive-errors=one "$units"/*
	equal "$output" ""
	systemd-analyze security --offline=yes --threshold=20 "$units/perfpin-serve.service" >/dev/null
	systemd-sysusers --dry-run --root="$work" "$work/usr/lib/sysusers.d/perfpin.conf"
}

@test "the manual pages have every command and flag, and completion offers them" {
	manual=$(cat "$repo"/packaging/man/*.scd)
	for command in $(perfpin --help | awk '/^  [a-z]/ { print $1 }'); do
		contains "$manual" $'\n'"*$command* "
		for flag in $(perfpin "$command" --help | sed -nE 's/^ +(-., )?--([a-z-]+).*/\2/p'); do
			[[ $manual == *"*$flag* = "* ]] || contains "$manual" "--$flag*"
		done
	done

	# shellcheck source=packaging/perfpin.bash
	. "$repo/packaging/perfpin.bash"
	start_faults
	completes "serve" se
	completes "--tls-cert --tls-key" serve --tls
	completes "svg speedscope" report -f s
	completes "prometheus" stat --format p
	completes "default" report --lines d
	completes "page-faults" start -e page-f
	completes "$(cgroup_path)/" report --cgroup "$(cgroup_path)"
}
