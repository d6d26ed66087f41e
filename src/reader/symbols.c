// SPDX-License-Identifier: MIT
#include "reader/symbols.h"

#include <fcntl.h>

#include "reader/private.h"

const char *cache_choose(const char *given, const char *fallback)
{
	const char *cache = given ? given : secure_getenv("PERFPIN_CACHE");

	return cache && *cache ? cache : fallback;
}

int cache_directory(const char *cache, __u32 readers, char directory[static PATH_MAX])
{
	if (readers == PERFPIN_NO_READERS)
		return format_path(directory, "%s/owner", cache);
	return format_path(directory, "%s/group-%u", cache, readers);
}

struct file_key file_key(const struct perfpin_file_id *id)
{
	struct file_key key;

	snprintf(key.text, sizeof(key.text), "%x-%llx-%x-%llx-%llx-%llx", id->device, id->inode,
		 id->generation, id->size, id->mtime_ns, id->ctime_ns);
	return key;
}

struct perfpin_file_id vdso_file_id(const char *boot_id)
{
	/* The first 16 digits of the boot id, which reads xxxxxxxx-xxxx-xxxx-... */
	struct perfpin_file_id id = {};

	for (int digits = 0; *boot_id && digits < 16; boot_id++) {
		if (*boot_id == '-')
			continue;
		id.size = id.size << 4 | strtoul((char[]){ *boot_id, '\0' }, NULL, 16);
		digits++;
	}
	return id;
}

int cache_open(const char *directory, const char *name)
{
	char path[PATH_MAX];
	int fd, err = format_path(path, "%s/%s", directory, name);

	if (err)
		return err;
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	return fd < 0 ? negative_errno() : fd;
}

int reader_cache_directory(struct perfpin_reader *reader, char directory[static PATH_MAX])
{
	return cache_directory(cache_choose(reader->cache, reader->meta.cache),
			       reader->meta.config.readers, directory);
}

__u64 reader_files_epoch(struct perfpin_reader *reader)
{
	static __u64 last_epoch;

	if (!reader->files_epoch)
		reader->files_epoch = __atomic_add_fetch(&last_epoch, 1, __ATOMIC_RELAXED);
	return reader->files_epoch;
}

struct containers_file containers_file(const char *monitor)
{
	struct containers_file name;

	snprintf(name.text, sizeof(name.text), "containers-%.*s", PERFPIN_NAME_SIZE - 1, monitor);
	return name;
}

/* Opens a file of the cache by its name, or asks the agent for it. */
static int open_cached(struct perfpin_reader *reader, const char *name, struct handoff message)
{
	char directory[PATH_MAX];
	int err, fd = -1;

	if (!reader->socket) {
		err = reader_cache_directory(reader, directory);
		if (err)
			return err;
		return cache_open(directory, name);
	}

	memcpy(message.name, reader->meta.name, sizeof(message.name));
	/* The agent may have been restarted since the last request. */
	if (reader->agent.socket >= 0)
		agent_nap(&reader->agent, 0);
	if (reader->agent.socket < 0 && agent_connect(reader->socket, &reader->agent))
		return -ECONNREFUSED;
	err = agent_ask(&reader->agent, &message, &fd, 1);
	return err ? err : fd;
}

int perfpin_reader_symbols(struct perfpin_reader *reader, const struct perfpin_file *file)
{
	if (reader->snapshot)
		return -ENOENT;
	if (!file)
		return open_cached(reader, KERNEL_SYMBOLS,
				   (struct handoff){ .operation = HANDOFF_KERNEL_NAMES });
	return open_cached(reader, file_key(&file->id).text,
			   (struct handoff){ .operation = HANDOFF_FILE_NAMES, .file = file->id });
}

FILE *reader_open_containers(struct perfpin_reader *reader)
{
	const struct mapped_array *text;

	if (!reader->snapshot)
		return file_from_fd(
			open_cached(reader, containers_file(reader->meta.name).text,
				    (struct handoff){ .operation = HANDOFF_CONTAINERS }));
	text = &reader->snapshot->sections[SECTION_CONTAINERS];
	return text->base ? fmemopen(text->base, text->size, "r") : NULL;
}
