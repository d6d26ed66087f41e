// SPDX-License-Identifier: MIT
/* Saves the list of threads in a tenant's snapshot of waits, since a tenant gets no iterator. */
#include "snapshot/builder.h"
#include "snapshot/view.h"

static int add_thread(const struct perfpin_thread *thread, void *context)
{
	struct snapshot_thread details = { .state = thread->state };
	struct snapshot_builder *builder = context;
	struct perfpin_entry entry = *thread->entry;
	struct snapshot_row row;

	if (entry.lost || !view_has_cgroup(builder->options->view, entry.cgroup))
		return 0;
	memcpy(details.waited_ns, thread->waited_ns, sizeof(details.waited_ns));
	entry.details = &details;
	entry.details_size = sizeof(details);
	row = builder_row_of(builder, &entry);
	builder_append(builder, SECTION_THREADS, &row, sizeof(row));
	return builder->err;
}

int builder_add_threads(struct snapshot_builder *builder)
{
	const int err = perfpin_reader_threads(builder->reader, add_thread, builder);

	return err == -ENOMSG || err == -ESHUTDOWN ? 0 : err;
}
