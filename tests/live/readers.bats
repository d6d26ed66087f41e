#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# Many readers at once, and libperfpin as other people's programs use it.
# shellcheck source=tests/live/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

# follow NAME: starts an unprivileged `tail --follow` that writes NAME.json, and sets $!.
follow() {
	setpriv --reuid nobody --regid nogroup --clear-groups perfpin tail --follow --json >"$1.json" 2>"$1.log" 3>&- &
}

# bats test_tags=arm64
@test "a reader that is stopped until it is lapped has read + lost = written, and nothing torn" {
	start_faults --memory 400K --max-cgroups 0
	monitored faults 1
	follow stopped
	stopped=$!
	follow racing
	racing=$!
	eventually grep -q touch stopped.json
	eventually grep -q touch racing.json
	kill -STOP "$stopped"
	monitored paths "$(on_host_or_guest 100000 5000)"
	kill -CONT "$stopped"
	written=$(status_of .samples.stored)
	perfpin stop
	wait "$stopped" "$racing"

	for reader in stopped racing; do
		equal "$(awk '/"lost"/ { sum += $4; next } { sum++ } END { print sum }' "$reader.json")" "$written"
		# Each path to cold() spells its number twice.
		at_least "$(grep -c '\["cold"' "$reader.json")" 100
		equal "$(grep '\["cold"' "$reader.json" | grep -cvE '"cold", (("d[0-9]", ){5})\1"main"')" 0
	done
	grep -q '"lost"' stopped.json
}

@test "a loss is of the selected time, also where the recorder does not reach" {
	only_on_host "does not depend on the kernel"
	start_faults --window 200ms --memory 2M --filter 'comm == faults'
	monitored faults 30000
	before=$(status_of .samples.stored)
	sleep 0.3
	from=$(date -u +%FT%T.%NZ)
	monitored faults 20000
	perfpin tail --json --from "$from" 2>/dev/null | jq -s 'map(.lost // 1) | add, max' >told
	equal "$(head -1 told)" $(($(status_of .samples.stored) - before))
	at_least "$(tail -1 told)" 1000
}

@test "the examples build against the installed library, and read monitors and snapshots" {
	only_on_host "needs the compiler"
	make -s -C "$repo" O="${O:-build}" install PREFIX="$work/usr"
	export PKG_CONFIG_PATH=$work/usr/lib/pkgconfig LD_LIBRARY_PATH=$work/usr/lib
	read -ra flags < <(pkg-config --cflags --libs perfpin)
	cc "$repo/examples/follow.c" "${flags[@]}" -o follow
	read -ra flags < <(pkg-config --cflags --libs perfpin libbpf zlib)
	cc "$repo/examples/totals.c" "${flags[@]/-lperfpin/-l:libperfpin.a}" -o totals
	clang++ -fsyntax-only -Wall -Werror -I"$work/usr/include" -x c++ - <<<'#include <perfpin/perfpin.h>'

	declared=$(cat "$repo"/include/perfpin/*.h | tr '\n' ' ' | grep -oP 'PERFPIN_API [^(;#]*?\Kperfpin_\w+(?=\()' | sort)
	equal "$(nm -D --defined-only usr/lib/libperfpin.so | sed -n 's/.* T \(.*\)@@PERFPIN_.*/\1/p' | sort)" "$declared"
	equal "$(nm -g --defined-only usr/lib/libperfpin.a | sed -n 's/.* [A-Z] //p' | sort)" "$declared"
	equal "$(objdump -p usr/lib/libperfpin.so | awk '/NEEDED/ && !/libc\.|ld-/ { print $2 }' | xargs)" "libbpf.so.1 libz.so.1"
	run -1 grep -E ' (stdout|stderr|printf|puts|perror)@' <(nm -Du usr/lib/libperfpin.so)

	start_faults
	monitored faults 300
	./follow default place >first
	monitored faults 500
	./follow default place >second
	equal "$(cat first second | wc -l)" "$(status_of .samples.stored)"
	within "$(grep -c ' faults .*/faults+0x' second)" 500 560

	perfpin snapshot -o a.snap
	equal "$(as_nobody ./totals default)" "$(account "" '"\(.cpu_ns) ns in \(.path)"')"$'\n'"$(status_of .samples.stored) samples"
	equal "$(./totals a.snap)" "$(./totals default)"
}
