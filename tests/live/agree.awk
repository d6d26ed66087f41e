# SPDX-License-Identifier: MIT
# awk -f agree.awk PERF_TABLE FOLDED: fails unless each tool's ten hottest functions have the same
# share in the other's profile, within five standard errors of two independent samplings.

function trimmed(text) {
	gsub(/^ +| +$/, "", text)
	return text
}

function without_return_type(name,    rest) {
	for (rest = name; !(rest in ours); )
		if (!sub(/^[^ ]* /, "", rest))
			return name
	return rest
}

function check_top_ten(counts, tool,    rank, name, best, seen, a, b, share, error) {
	for (rank = 1; rank <= 10; rank++) {
		best = ""
		for (name in counts)
			if (!(name in seen) && (best == "" || counts[name] > counts[best]))
				best = name
		seen[best]
		a = perf[best] / perf_total
		b = ours[best] / our_total
		share = (a + b) / 2
		error = sqrt(share * (1 - share) * (1 / perf_total + 1 / our_total))
		printf "%s #%d: perf %.2f%%, perfpin %.2f%%: %s\n", tool, rank, 100 * a, 100 * b, best
		if (best == "" || (a - b) ^ 2 > (5 * error) ^ 2)
			failed = 1
	}
}

# SAMPLES <tab> FILE <tab> [.] SYMBOL. Where perf has no symbol it gives the offset in the file.
FNR == NR && split($0, field, "\t") == 3 {
	file = trimmed(field[2])
	name = trimmed(substr(trimmed(field[3]), 5))
	if (file ~ /^\[JIT\]/)
		name = "[anon]"
	else if (sub(/^0x0*/, "", name))
		name = file "+0x" name
	listed[name] += field[1]
	perf_total += field[1]
}

FNR != NR {
	count = $NF
	sub(/(_\[k\])? [0-9]+$/, "")
	sub(/.*;/, "")
	sub(/^\[anon\].*/, "[anon]")
	ours[$0] += count
	our_total += count
}

END {
	if (perf_total < 500 || our_total < 500) {
		print "too few samples: " perf_total " and " our_total
		exit 1
	}
	for (name in listed)
		perf[without_return_type(name)] += listed[name]
	check_top_ten(perf, "perf")
	check_top_ten(ours, "perfpin")
	exit failed
}
