// SPDX-License-Identifier: MIT
/*
 * Folded stacks, as flame graph tools read them: "comm;outermost;...;innermost COUNT". In a
 * comparison, the base's count comes before COUNT. For waits and wall time it is in microseconds,
 * and for memory growth in bytes.
 */
#include "formats/exporters.h"
#include "symbols/fold.h"

/* The path from the root to the node being written. */
struct line {
	FILE *stream;
	char *text;
	size_t size;
};

/*
 * Scales the base to this profile's duration and mean period, or to its own period if this is
 * empty.
 */
static double base_samples(const struct profile *profile, const struct node *node)
{
	const struct cost base = { .samples = profile->base_samples,
				   .weight = profile->root.base_total };
	const struct cost *all = profile->root.total.weight ? &profile->root.total : &base;
	double period = all->weight ? (double)all->weight / (double)all->samples : 1;

	if (profile_is_of_bytes(profile))
		period = 1;
	return profile_scale_base(profile, node->base_self) /
	       (profile->has_waits ? NSEC_PER_USEC : period);
}

static __u64 count_of(const struct profile *profile, const struct node *node)
{
	if (profile_is_of_bytes(profile))
		return node->self.weight;
	return profile->has_waits ? (node->self.weight + NSEC_PER_USEC / 2) / NSEC_PER_USEC :
				    node->self.samples;
}

static void write_children(const struct profile *profile, const struct node *parent,
			   struct line *line, FILE *out)
{
	long length = ftell(line->stream);

	for (size_t i = 0; i < parent->child_count; i++) {
		const struct node *node = parent->children[i];

		fseek(line->stream, length, SEEK_SET);
		fold_function(line->stream, node->function);
		if ((node->self.samples || node->base_self) && fflush(line->stream) == 0) {
			fwrite(line->text, 1, line->size, out);
			if (profile->base_ns)
				fprintf(out, " %.0f", base_samples(profile, node));
			fprintf(out, " %llu\n", count_of(profile, node));
		}
		write_children(profile, node, line, out);
	}
}

int folded_write(const struct profile *profile, FILE *out)
{
	struct line line = {};
	bool failed;

	line.stream = open_memstream(&line.text, &line.size);
	if (!line.stream)
		return -ENOMEM;
	write_children(profile, &profile->root, &line, out);
	failed = ferror(line.stream);
	fclose(line.stream);
	free(line.text);
	return failed ? -ENOMEM : 0;
}
