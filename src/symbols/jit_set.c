// SPDX-License-Identifier: MIT
#include "symbols/jit_set.h"

#include <sys/stat.h>

#include "base/host.h"
#include "symbols/jit_copy.h"

/* How often a process's files are looked for again, and how often while newer samples come. */
#define REFRESH_NS	  NSEC_PER_SEC
#define FOLLOW_REFRESH_NS (20 * NSEC_PER_MSEC)

/* The same for a process that shows no sign of a JIT, and only has frames without a symbol. */
#define IDLE_REFRESH_NS (10 * NSEC_PER_SEC)

/* The pause after a refresh is at least this many times as long as the refresh took. */
#define PAUSE_FACTOR 10

struct jit_set_member {
	struct jit_process process;
	struct timespec copy_mtime;
	ino_t copy_inode;
	bool has_anonymous_code;
	bool has_files;
	bool has_read_mappings; /* then we see all that sync does, and need no newer copy */
	__u64 seen_ns;		/* on the clock of the samples */
	__u64 refresh_due_ns, follow_due_ns; /* on the monotonic clock */
};

static void release_member(void *value)
{
	struct jit_set_member *member = *(struct jit_set_member **)value;

	if (member)
		jit_process_clear(&member->process);
	free(member);
}

static void read_copy_if_new(struct jit_set_member *member, struct perfpin_reader *reader)
{
	const struct perfpin_file file = { .id = jit_file_id(&member->process), .path = "[anon]" };
	AUTO(close_fd) int fd = perfpin_reader_symbols(reader, &file);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) ||
	    (status.st_ino == member->copy_inode &&
	     memcmp(&status.st_mtim, &member->copy_mtime, sizeof(status.st_mtim)) == 0))
		return;
	member->copy_mtime = status.st_mtim;
	member->copy_inode = status.st_ino;
	jit_process_clear(&member->process);
	jit_copy_read(TAKE_FD(fd), &member->process);
}

/* A full refresh also looks at the copy in the cache and at the process's mappings. */
static void refresh(struct jit_set_member *member, const struct jit_request *request, bool is_full)
{
	const __u64 began_ns = monotonic_ns();
	const __u64 looked_ns = host_now_ns();
	enum jit_scan scan = JIT_SCAN_NEVER;
	__u64 pause_ns;

	if (is_full) {
		scan = member->has_anonymous_code ? JIT_SCAN_ALWAYS : JIT_SCAN_WITH_PERF_MAP;
		if (!member->has_files || !member->has_read_mappings)
			read_copy_if_new(member, request->reader);
	}
	if (request->files)
		member->has_files = request->files->read_jit(&member->process, scan,
							     &member->has_read_mappings);
	if (member->has_files)
		member->seen_ns = looked_ns;
	pause_ns = (monotonic_ns() - began_ns) * PAUSE_FACTOR;
	member->follow_due_ns = began_ns + MAX(pause_ns, FOLLOW_REFRESH_NS);
	if (!member->has_files && !member->has_anonymous_code && !member->copy_inode)
		pause_ns = MAX(pause_ns, IDLE_REFRESH_NS);
	if (is_full)
		member->refresh_due_ns = began_ns + MAX(pause_ns, REFRESH_NS);
}

static struct jit_set_member *find_member(struct jit_set *set, const struct perfpin_entry *entry)
{
	const __u64 key[] = { entry->pid, entry->process_start_ns };
	struct jit_set_member **recent, **older;

	if (set->last && set->last->process.pid == key[0] && set->last->process.start_ns == key[1])
		return set->last;
	recent = dict_get(&set->recent, key, sizeof(key), sizeof(void *), NULL);
	if (!recent)
		return NULL;
	if (!*recent && set->older.count) {
		older = dict_get(&set->older, key, sizeof(key), sizeof(void *), NULL);
		*recent = older ? TAKE_PTR(*older) : NULL;
	}
	if (!*recent) {
		*recent = calloc(1, sizeof(**recent));
		if (!*recent)
			return NULL;
		(*recent)->process = (struct jit_process){ .pid = key[0], .start_ns = key[1] };
	}
	return set->last = *recent;
}

const struct jit_process *jit_set_get(struct jit_set *set, const struct jit_request *request)
{
	struct jit_set_member *member = find_member(set, request->entry);
	const __u64 now_ns = monotonic_ns();

	if (!member)
		return NULL;
	if (request->is_anonymous && !TAKE(member->has_anonymous_code, true))
		member->refresh_due_ns = 0;
	if (now_ns >= member->refresh_due_ns)
		refresh(member, request, true);
	else if (member->has_files && request->entry->time_ns > member->seen_ns &&
		 now_ns >= member->follow_due_ns)
		refresh(member, request, false);
	return &member->process;
}

void jit_set_trim(struct jit_set *set)
{
	dict_clear(&set->older, release_member);
	*set = (struct jit_set){ .older = set->recent };
}

void jit_set_clear(struct jit_set *set)
{
	dict_clear(&set->older, release_member);
	dict_clear(&set->recent, release_member);
	set->last = NULL;
}
