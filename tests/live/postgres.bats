#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# Debian's PostgreSQL under pgbench. It is stripped, has no frame pointers, and waits for a row lock
# in the same epoll_wait() as for a client.
# shellcheck source=tests/live/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

# Its data is in $work, and it listens only on a socket there.
start_postgres() {
	only_on_host "needs PostgreSQL"
	[[ -d $build/postgres ]] || skip "PostgreSQL is missing; 'tools/test slow' fetches it"
	[[ $(stat -f -c %T .) != tmpfs ]] || skip "needs a disk under $work"
	# User nobody may not be able to reach the build directory.
	cp -a "$build/postgres/usr" .
	PATH=$(echo "$work"/usr/lib/postgresql/*/bin):$PATH
	export PGHOST=$work/data PGUSER=nobody PGDATABASE=postgres
	install -d -o nobody data
	as_nobody initdb --no-sync --locale C --auth trust data >/dev/null
	monitored_in_background setpriv --reuid nobody --regid nogroup --clear-groups \
		postgres -D data -k "$PGHOST" -c listen_addresses= -c jit=off \
		-c shared_memory_type=mmap -c dynamic_shared_memory_type=mmap 2>postgres.log
	postmaster=$!
	# A killed server would leave its System V segment behind.
	undo+=("kill -QUIT $postmaster 2>/dev/null && wait $postmaster")
	eventually pg_isready -q
	pgbench -i -q 2>/dev/null
}

# bats test_tags=slow
@test "the first ten lines of a report tell PostgreSQL's row locks from its WAL's fsync" {
	start_postgres
	start -e cpu-clock -e off-cpu -F 499
	# With one branch, every transaction updates the same row.
	pgbench -n -c 3 -t 400 >/dev/null
	as_nobody perfpin report -e off-cpu >report
	head -n 10 report
	head -n 10 report | grep -E '  lock +postgres +ProcSleep < .*(XactLockTableWait|LockTuple|heap_update)'
	head -n 10 report | grep -E '  disk +postgres +fdatasync < .*XLogFlush'
}

# by_fde PROGRAM INSTRUCTIONS: counts lines of file+0xOFFSET by the function that readelf puts each in.
by_fde() {
	python3 - "$@" <<-'END'
		import bisect, collections, re, subprocess, sys

		frames = subprocess.check_output(["readelf", "--debug-dump=frames", sys.argv[1]], text=True)
		bounds = sorted((int(a, 16), int(b, 16)) for a, b in re.findall(r"FDE .*pc=(\w+)\.\.(\w+)", frames))
		totals = collections.Counter()
		for line in open(sys.argv[2]):
		    offset = int(line.split("+")[1], 16)
		    start, end = bounds[bisect.bisect(bounds, (offset, 1 << 63)) - 1]
		    assert start <= offset < end
		    totals[start] += 1
		for start, count in totals.items():
		    print(count, f"postgres+{start:#x}")
	END
}

# bats test_tags=slow
@test "each function of a stripped postgres is one row, with the samples that readelf's bounds give it" {
	start_postgres
	start -F 999
	has_enough() {
		pgbench -n -S -t 5000 >/dev/null
		has_samples 150 ';postgres\+0x[0-9a-f]+$'
	}
	eventually has_enough
	kill -QUIT "$postmaster"
	wait "$postmaster"
	perfpin tail --json | jq -r '.stack[0] // empty' | grep '^postgres+' >instructions
	by_fde "$(command -v postgres)" instructions | sort >expected
	perfpin report | awk '$NF ~ /^postgres\+/ && $3 { print $3, $NF }' | sort >rows
	diff expected rows
	(($(sort -u instructions | wc -l) > $(wc -l <rows)))
}
