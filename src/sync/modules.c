// SPDX-License-Identifier: MIT
/* Telling the sampler where the kernel's modules are, and readers what is in them. */
#include <fcntl.h>

#include "base/host.h"
#include "symbols/cache.h"
#include "symbols/kernel.h"
#include "symbols/symtab_file.h"
#include "sync/modules.h"

struct listing {
	struct module_text texts[MAX_MODULES]; /* as in the map */
	struct module_functions functions[MAX_MODULES];
	size_t count;
};

/* The same code has the same functions wherever it is loaded. Returns 0 without a build id. */
static __u64 identify(const char *name, const char *boot_id)
{
	char path[PATH_MAX], note[128];
	AUTO(close_fd)
	int fd = format_path(path, "/sys/module/%s/notes/.note.gnu.build-id", name) ?
			 -1 :
			 open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size = read(fd, note, sizeof(note));

	return size > 0 ? hash_bytes(hash_bytes(hash_bytes(1, boot_id, strlen(boot_id)), name,
						strlen(name)),
				     note, size) :
			  0;
}

/* NAME SIZE USERS DEPENDENTS STATE ADDRESS */
static void list_modules(const struct perfpin_meta *meta, size_t capacity, struct listing *listing)
{
	AUTO(close_file) FILE *file = fopen("/proc/modules", "re");
	AUTO(free_ptr) char *line = NULL;
	size_t size = 0;

	listing->count = 0;
	while (file && 1 + listing->count < capacity && getline(&line, &size, file) > 0) {
		const char *state = strstr(line, " Live ");
		struct module_text text = {
			.start = state ? strtoull(state + strlen(" Live "), NULL, 16) : 0
		};

		line[strcspn(line, " ")] = '\0';
		text.hash = identify(line, meta->boot_id);
		if (!text.start || !text.hash)
			continue;
		memcpy(&text.name, line, strnlen(line, sizeof(text.name) - 1));
		snprintf(text.path, sizeof(text.path), "[%.*s]", (int)sizeof(text.path) - 3, line);
		listing->functions[listing->count] =
			(struct module_functions){ .start = text.start };
		snprintf(listing->functions[listing->count].name, sizeof(listing->functions->name),
			 "%s", line);
		listing->texts[++listing->count] = text;
	}
	listing->texts[0] = (struct module_text){ .size = listing->count };
}

static struct file_key key_of(const struct module_text *text)
{
	return file_key(&(struct perfpin_file_id){ .inode = text->hash });
}

/* Reads each module's size from the cache. Returns whether all are cached. */
static bool read_sizes(struct listing *listing, const char *directory)
{
	bool known = true;

	for (struct module_text *text = listing->texts + 1; text <= listing->texts + listing->count;
	     text++)
		known &= cache_touch(directory, key_of(text).text) &&
			 !table_read_size(cache_open(directory, key_of(text).text),
					  key_of(text).text, &text->size);
	return known;
}

static bool is_unchanged(const struct perfpin_meta *meta, size_t capacity,
			 const struct listing *listing)
{
	AUTO(free_ptr) struct listing *again = malloc(sizeof(*again));
	bool same = again != NULL;

	if (again)
		list_modules(meta, capacity, again);
	for (size_t i = 0; same && i <= listing->count; i++)
		same = again->count == listing->count &&
		       again->texts[i].start == listing->texts[i].start &&
		       again->texts[i].hash == listing->texts[i].hash;
	return same;
}

static void cache_functions(const struct perfpin_meta *meta, size_t capacity,
			    struct listing *listing, const char *directory)
{
	bool is_good = !kernel_read_modules(listing->functions, listing->count) &&
		       is_unchanged(meta, capacity, listing);

	for (size_t i = 0; i < listing->count; i++) {
		const struct file_key key = key_of(&listing->texts[1 + i]);

		if (is_good)
			cache_save(directory, key.text, key.text, &listing->functions[i].symtab);
		symtab_clear(&listing->functions[i].symtab);
	}
}

static int compare_texts(const void *left, const void *right)
{
	return COMPARE(((const struct module_text *)left)->start,
		       ((const struct module_text *)right)->start);
}

void modules_sync(const struct sync_state *sync_state, const struct perfpin_meta *meta,
		  const char *directory)
{
	AUTO(sync_state_unlock) const struct sync_state *held = sync_state_lock(sync_state);
	const size_t capacity = MIN(sync_state->modules.entries, MAX_MODULES);
	AUTO(free_ptr) struct listing *listing = malloc(sizeof(*listing));
	struct module_text sorted[MAX_MODULES], *shared = sync_state->modules.base;
	size_t size;

	if (!listing || meta->degraded & PERFPIN_DEGRADED_KERNEL)
		return;
	list_modules(meta, capacity, listing);
	if (!read_sizes(listing, directory)) {
		cache_functions(meta, capacity, listing, directory);
		read_sizes(listing, directory);
	}
	size = (1 + listing->count) * sizeof(*sorted);
	memcpy(sorted, listing->texts, size);
	qsort(sorted + 1, listing->count, sizeof(*sorted), compare_texts);
	if (memcmp(shared, sorted, size) == 0)
		return;

	if (__atomic_exchange_n(&shared->size, 0, __ATOMIC_SEQ_CST))
		wait_for_programs();
	memcpy(shared + 1, sorted + 1, size - sizeof(*sorted));
	/* The unload hook sees the list only after this store, so check for earlier unloads. */
	if (is_unchanged(meta, capacity, listing))
		__atomic_store_n(&shared->size, listing->count, __ATOMIC_RELEASE);
}
