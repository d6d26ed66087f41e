#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# The release knows nothing of the application's labels, and must still find every sample.
# shellcheck source=tests/compat/helper.bash
. "$BATS_TEST_DIRNAME/helper.bash"

@test "the release has exact totals of samples that have labels" {
	cp "$build/tests/programs/requests" .
	today start -e faults:u -c 1 --app-labels
	monitored ./requests faults 1
	today perfpin sync
	monitored ./requests faults 30
	today perfpin snapshot >today.snap
	release perfpin snapshot >release.snap
	at_least "$(today samples ';serve$' -i today.snap --label span_id=000000000000001d)" 12

	for input in "" today.snap release.snap; do
		equal "$(release samples ';serve$' ${input:+-i "$input"})" $((4 * (2 + 60)))
		equal "$(count_in folded .)" "$(today status_of .samples.stored)"
	done
	equal "$(release perfpin tail | grep -c .)" "$(today status_of .samples.stored)"
	equal "$(today samples '^\[none\];.*;serve$' -i release.snap --group-by span_id)" $((4 * (2 + 60)))
}
