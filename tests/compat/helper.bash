# SPDX-License-Identifier: MIT
# Adds two versions of perfpin to the live tests' helpers: the release, and today's build.
# shellcheck disable=SC2154 # tests/compat/run sets $sandbox

# shellcheck source=tests/live/helper.bash
. "$BATS_TEST_DIRNAME/../live/helper.bash"

# release COMMAND...: runs a program or a shell function with the release's perfpin and libperfpin.
release() {
	PATH=$sandbox/release:$PATH LD_LIBRARY_PATH=$sandbox/release "$@"
}

# today COMMAND...: the same with this build's.
today() {
	PATH=$sandbox/today:$PATH LD_LIBRARY_PATH=$sandbox/today "$@"
}

# Prints the source tree of the version that is selected.
source_tree() {
	realpath "$LD_LIBRARY_PATH/tree"
}

# still_has COMMAND...: fails unless today's output has every line of the release's.
still_has() {
	local gone
	release "$@" >"$work/release.lines"
	today "$@" >"$work/today.lines"
	[[ -s $work/release.lines ]] || fail "the release printed nothing for: $*"
	gone=$(comm -23 <(sort -u "$work/release.lines") <(sort -u "$work/today.lines"))
	[[ -z $gone ]] || fail "missing or changed since the release, in '$*':"$'\n'"$gone"
}

# same_output COMMAND...: fails unless both versions print the same, and not nothing.
same_output() {
	release "$@" >"$work/release.lines"
	today "$@" >"$work/today.lines"
	[[ -s $work/release.lines ]] || fail "the release printed nothing for: $*"
	diff -u "$work/release.lines" "$work/today.lines"
}
