#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# Programs that were written against the release's headers keep working.
# shellcheck source=tests/compat/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

exports() {
	objdump -p "$LD_LIBRARY_PATH"/libperfpin.so.* | awk '$1 == "SONAME" { print $2 }'
	nm --dynamic --defined-only --format=just-symbols "$LD_LIBRARY_PATH"/libperfpin.so.*
}

# Prints each struct, field, enumerator, macro and function of the public headers.
declarations() {
	local include
	include=$(source_tree)/include
	(cd "$include" && printf '#include <%s>\n' perfpin/*.h) >headers.h
	{
		cat <<-'END'
			#include <stdio.h>
			#include "headers.h"
			static void number(const char *name, long long value) { printf("%s = %lld\n", name, value); }
			static void text(const char *name, const char *value) { printf("%s = %s\n", name, value); }
			#define SHOW(name, value) _Generic((value), char *: text, default: number)(name, value)
			int main(void) {
		END
		clang -I "$include" -fsyntax-only -Xclang -ast-dump=json headers.h | jq -rf "$BATS_TEST_DIRNAME/declarations.jq"
		clang -I "$include" -E -dM headers.h |
			awk '$2 ~ /^PERFPIN_[A-Z0-9_]*$/ && NF > 2 && $2 !~ /^PERFPIN_(API|TRACE_FUNCTION|VERSION)$/ { printf "SHOW(\"%s\", %s);\n", $2, $2 }'
		echo "}"
	} >declarations.c
	clang -I "$include" declarations.c -o declarations
	./declarations
}

@test "the library keeps its name, and each symbol its version" {
	still_has exports
}

@test "the headers keep each size, offset, type, value and prototype" {
	still_has declarations
	# A change in clang's syntax tree must not leave this test with nothing to compare.
	for line in 'size of struct perfpin_meta = ' 'struct perfpin_entry: __u64 count, offset = ' \
		'PERFPIN_END_BROKEN = ' 'PERFPIN_MAGIC = ' 'perfpin_reader_open: '; do
		contains "$(<release.lines)" "$line"
	done
}

@test "the release's examples compile against today's headers without a warning" {
	for example in "$(release source_tree)"/examples/*.c; do
		cc -Wall -Werror -I "$repo/include" "$example" "$sandbox"/today/libperfpin.so.* -o example
	done
}

@test "a program that was compiled for the release counts its own events with today's library" {
	contains "$(today ldd "$sandbox/bin/count_self")" "$sandbox/today/libperfpin"
	read -r _ faults _ < <(today count_self page-faults:u)
	pages=$(((4 << 20) / $(getconf PAGESIZE)))
	within "$faults" $((pages - 1)) $((pages + 4))
}

@test "a cursor that one version saved resumes in the other, and no sample is missed or repeated" {
	release start_faults
	for version in release today release; do
		monitored faults 100
		"$version" follow default place >>followed
		equal "$(grep -c ^sample followed)" "$(release status_of .samples.stored)"
	done
}
