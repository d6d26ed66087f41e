#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# Debian's PostgreSQL under pgbench. It is stripped, has no frame pointers, and waits for a row lock
# in the same epoll_wait() as for a client.
# shellcheck source=tests/live/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

# User nobody may not be able to reach the build directory, so these make copies.
use_debians_postgres() {
	only_on_host "needs PostgreSQL"
	[[ -d $build/postgres ]] || skip "PostgreSQL is missing; 'tools/test slow' fetches it"
	[[ $(stat -f -c %T .) != tmpfs ]] || skip "needs a disk under $work"
	cp -a "$build/postgres/usr" .
	PATH=$(echo "$work"/usr/lib/postgresql/*/bin):$PATH
}

# conda-forge's has its symbols. They are moved to a debug file in ./symbols, as Debian does it.
use_stripped_conda_postgres() {
	local prefix
	prefix=$("$repo/tools/fetch-runtime" postgresql postgresql)
	mkdir usr symbols
	cp -a "$prefix"/{bin,lib,share} usr
	objcopy --only-keep-debug usr/bin/postgres symbols/postgres.debug
	objcopy --strip-all --add-gnu-debuglink symbols/postgres.debug usr/bin/postgres
	PATH=$work/usr/bin:$PATH
}

# Its data is in $work, and it listens only on a socket there.
start_postgres() {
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
	use_debians_postgres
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
# An instruction with no FDE, as in _fini, counts by itself.
by_fde() {
	python3 - "$@" <<-'END'
		import bisect, collections, re, subprocess, sys

		frames = subprocess.check_output(["readelf", "--debug-dump=frames", sys.argv[1]], text=True)
		bounds = sorted((int(a, 16), int(b, 16)) for a, b in re.findall(r"FDE .*pc=(\w+)\.\.(\w+)", frames))
		totals = collections.Counter()
		for line in open(sys.argv[2]):
		    offset = int(line.split("+")[1], 16)
		    start, end = bounds[bisect.bisect(bounds, (offset, 1 << 63)) - 1]
		    totals[start if start <= offset < end else offset] += 1
		for start, count in totals.items():
		    print(count, f"postgres+{start:#x}")
	END
}

# Runs queries until enough samples are in code that has no name, and then stops the server.
sample_unnamed_code() {
	start -F 999
	has_enough() {
		pgbench -n -S -t 5000 >/dev/null
		has_samples 150 ';postgres\+0x[0-9a-f]+$'
	}
	eventually has_enough
	kill -QUIT "$postmaster"
	wait "$postmaster"
}

# bats test_tags=slow
@test "each function of a stripped postgres is one row, with the samples that readelf's bounds give it" {
	use_debians_postgres
	start_postgres
	sample_unnamed_code
	perfpin tail --json | jq -r '.stack[0] // empty' | grep '^postgres+' >instructions
	by_fde "$(command -v postgres)" instructions | sort >expected
	perfpin report | awk '$NF ~ /^postgres\+/ && $3 { print $3, $NF }' | sort >rows
	diff expected rows
	(($(sort -u instructions | wc -l) > $(wc -l <rows)))
}

# Prints the function, the two shares and the samples of each of a report's rows that is in postgres.
postgres_rows() {
	perfpin report "$@" | awk '!/^#/ && $(NF - 1) == "postgres" { print $NF, $1, $2, $3 }' | sort
}

# bats test_tags=runtimes
@test "a stripped postgres has the same rows and shares as with its debug symbols" {
	use_stripped_conda_postgres
	start_postgres
	sample_unnamed_code
	postgres_rows >stripped
	postgres_rows --symbols symbols >named
	at_least "$(grep -c '^postgres+' stripped)" 50
	nm --defined-only symbols/postgres.debug >addresses
	# Static functions of one name share a row, and a function of two names can have either.
	awk 'NR == FNR { at[$1]++; called[$3]++; next } at[$1] > 1 || called[$3] > 1 { print $3 }' \
		addresses addresses >ambiguous
	# A symbol with neither a size nor an FDE, such as _fini, names nothing. All the others have an FDE.
	readelf --debug-dump=frames,no-follow-links usr/bin/postgres | grep -oP 'FDE .*pc=\K\w+' >starts
	awk 'NR == FNR { starts[$1]; next } $1 in starts' starts addresses >functions
	awk 'NR == FNR { sub(/^0*/, "postgres+0x"); name[$1] = $3; next }
		$1 in name { $1 = name[$1] } 1' functions stripped | sort >expected
	diff <(grep -vwFf ambiguous expected) <(grep -vwFf ambiguous named)
	at_least "$(grep -cvwFf ambiguous named)" 100
}
