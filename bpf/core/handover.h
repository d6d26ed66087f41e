/* SPDX-License-Identifier: MIT */
/*
 * Decides which generation takes a sample during an upgrade. While two are attached, one occurrence
 * of an event runs both programs, and the commit can fall between them: checking only the committed
 * generation would lose that occurrence, or count it twice. So the first program to run leaves a
 * word for the second, one for each event and CPU.
 */
#pragma once

#include "core/state.h"

static __always_inline __u64 committed_generation(const struct control *commit)
{
	return *(const volatile __u64 *)&commit->generation;
}

/* The newer perf event runs first. Whichever program first sees the commit takes the sample. */
static __always_inline bool takes_sample(const struct control *commit, __u64 *last_committed)
{
	__u64 committed = committed_generation(commit), previous = *last_committed;

	*last_committed = committed;
	return settings.generation == committed || settings.generation == previous;
}

/* A tracepoint's older program runs first, and tells its successor when it has taken the hit. */
static __always_inline bool takes_hit(const struct control *commit, __u64 *taken_from)
{
	bool takes = settings.generation == committed_generation(commit) &&
		     settings.generation != *taken_from;
	__u64 successor = commit->successor;

	*taken_from = takes && successor > settings.generation ? successor : 0;
	return takes;
}
