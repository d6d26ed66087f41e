// SPDX-License-Identifier: MIT
#include "loader/upkeep.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/host.h"
#include "base/log.h"
#include "base/units.h"
#include "elf/rows.h"
#include "loader/indexing.h"
#include "loader/layout.h"
#include "symbols/cache.h"
#include "symbols/jit.h"
#include "symbols/table.h"

#define PROGRESS_AFTER_NS NSEC_PER_SEC
#define CLEAR_LINE	  "\r\033[K"

/* A file that has failed rests this many times as long as the attempt took. */
#define REST_FACTOR  100
#define MAX_TROUBLES 16384

enum chore {
	CHORE_TABLE,
	CHORE_FUNCTIONS,
	CHORES
};

struct trouble {
	bool has_warned;
	__u64 due_ns[CHORES];
};

struct round {
	struct upkeep *upkeep;
	const struct perfpin_meta *meta;
	struct wanted_files files;
	char directory[PATH_MAX]; /* empty if the cache cannot be written */
	bool has_added;
	__u64 began_ns;
	bool shows_progress;
};

int upkeep_open(const struct monitor *monitor, const char *cache, struct upkeep *upkeep)
{
	const int protection = PROT_READ | PROT_WRITE;
	int err = array_map(monitor->fds[OBJECT_MODULES], protection, &upkeep->modules);
	char path[PATH_MAX];

	upkeep->cache = cache;
	if (monitor->meta.layout.pool_words) {
		err = err   ?:
			      array_map(monitor->fds[OBJECT_CATALOG], protection,
					&upkeep->pool.catalog);
		err = err ?: array_map(monitor->fds[OBJECT_POOL], protection, &upkeep->pool.words);
	}
	if (!err && monitor->directory[0] &&
	    !format_path(path, "%s/private/" UPKEEP_LOCK, monitor->directory)) {
		upkeep->lock = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		err = upkeep->lock < 0 ? negative_errno() : 0;
	}
	return err ? log_errno(err, "cannot open the unwind tables of monitor '%s'",
			       monitor->meta.name) :
		     0;
}

void upkeep_close(struct upkeep *upkeep)
{
	array_unmap(&upkeep->pool.catalog);
	array_unmap(&upkeep->pool.words);
	array_unmap(&upkeep->modules);
	close_fd(&upkeep->lock);
	dict_clear(&upkeep->troubles, NULL);
}

const struct upkeep *upkeep_lock(const struct upkeep *upkeep)
{
	flock(upkeep->lock, LOCK_EX);
	return upkeep;
}

void upkeep_unlock(const struct upkeep **held)
{
	flock((*held)->lock, LOCK_UN);
}

static void show_progress(struct round *round, const char *what, size_t done)
{
	if (!round->shows_progress &&
	    (monotonic_ns() < round->began_ns + PROGRESS_AFTER_NS || !isatty(STDERR_FILENO)))
		return;
	round->shows_progress = true;
	fprintf(stderr, CLEAR_LINE "perfpin: reading %s: %zu of %zu files", what, done,
		round->files.count);
}

static void end_progress(struct round *round)
{
	if (TAKE(round->shows_progress, false))
		fputs(CLEAR_LINE, stderr);
}

static void warn(struct round *round, const struct wanted *wanted, int err)
{
	end_progress(round);
	if (err == -EXFULL)
		log_warning("the unwind table of %s does not fit beside those in use; start the monitor with a larger --unwind-memory than %s",
			    wanted->path, format_size(round->upkeep->pool.words.size).text);
	else
		log_warning("cannot read %s (%s)", wanted->path,
			    err == -ESTALE ? "it has changed" :
			    err == -ETIME  ? "it is malformed, or took too long" :
					     strerror(-err));
}

static int add_table(struct round *round, const struct perfpin_file_id *id, struct table table,
		     const __u64 *words, __u64 used_ns)
{
	AUTO(upkeep_unlock) const struct upkeep *held = upkeep_lock(round->upkeep);
	int err = pool_add(&round->upkeep->pool, id, table, words, used_ns);

	return err == -ENOSPC ? -EXFULL : err;
}

/* The sampler checks every index, so a wrong table can only cut stacks. -ESTALE if it is none. */
static int load_table(struct round *round, const struct wanted *wanted, FILE *file)
{
	AUTO(free_ptr) __u64 *words = NULL;
	struct unwind_header header;
	char line[2 * PATH_MAX];
	int err;

	rewind(file);
	if (!fread(&header, sizeof(header), 1, file) ||
	    strncmp(header.magic, UNWIND_MAGIC, sizeof(header.magic)) != 0 ||
	    header.table.words > MAX_POOL / sizeof(*words) || header.table.rows >= 1 << ROW_BITS ||
	    TABLE_RULES(header.table.rows) > header.table.words)
		return -ESTALE;
	words = malloc((header.table.words + 1) * sizeof(*words));
	if (!words || fread(words, sizeof(*words), header.table.words, file) != header.table.words)
		return words ? -ESTALE : -ENOMEM;
	err = add_table(round, &wanted->file.id, header.table, words, wanted->used_ns);
	while (fgets(line, sizeof(line), file) && !wanted_add_need(&round->files, wanted, line))
		;
	return err;
}

static int sync_table(struct round *round, const struct wanted *wanted)
{
	AUTO(replacement_discard) struct replacement out = {};
	AUTO(close_file) FILE *file = NULL;
	char name[sizeof(struct file_key) + sizeof(UNWIND_SUFFIX)], path[PATH_MAX];
	int err;

	if (is_anon(&wanted->file) ||
	    pool_touch(&round->upkeep->pool, &wanted->file.id, wanted->used_ns))
		return 0;
	snprintf(name, sizeof(name), "%s" UNWIND_SUFFIX, file_key(&wanted->file.id).text);
	if (*round->directory && cache_touch(round->directory, name) &&
	    !format_path(path, "%s/%s", round->directory, name))
		file = fopen(path, "re");
	err = file ? load_table(round, wanted, file) : -ESTALE;
	if (err != -ESTALE)
		return err;

	/* By way of memory, so that a full disk costs only the next monitor's time. */
	close_file(&file);
	file = fdopen(memfd_create("unwind", MFD_CLOEXEC), "w+");
	err = file ? index_unwind_table(wanted, file) : negative_errno();
	if (err)
		return err;
	if (*round->directory && !cache_begin(round->directory, name, &out) &&
	    sendfile(fileno(out.file), fileno(file), &(off_t){ 0 }, ftell(file)) == ftell(file) &&
	    !fseek(out.file, 0, SEEK_END))
		round->has_added |= !replacement_commit(&out);
	return load_table(round, wanted, file);
}

/* It is the kernel's own, so no child has to read it. */
static void sync_vdso(struct round *round)
{
	AUTO(elf_file_close) struct elf_file file = NO_ELF_FILE;
	AUTO(rows_release) struct rows rows = { &file };
	const struct perfpin_file_id id = {};
	AUTO(free_ptr) __u64 *words = NULL;
	struct table table;

	if (!pool_touch(&round->upkeep->pool, &id, UINT64_MAX) && !elf_file_open_vdso(&file) &&
	    !rows_read(&rows) && !rows_pack(&rows, &table, &words))
		add_table(round, &id, table, words, UINT64_MAX);
}

static bool jit_copy_is_fresh(const struct round *round, const struct wanted *wanted,
			      const char *name)
{
	AUTO(close_fd) int map = jit_open(&wanted->file), copy = cache_open(round->directory, name);
	struct stat of_map, of_copy;

	return fstat(map, &of_map) ||
	       (!fstat(copy, &of_copy) && of_copy.st_mtime > of_map.st_mtime);
}

static int sync_functions(struct round *round, const struct wanted *wanted)
{
	AUTO(replacement_discard) struct replacement out = {};
	const struct file_key key = file_key(&wanted->file.id);
	__u64 size;
	/* A loss of power can leave it empty. */
	bool is_cached = cache_touch(round->directory, key.text) &&
			 !table_read_size(cache_open(round->directory, key.text), key.text, &size);
	int err;

	if (is_anon(&wanted->file) ? is_cached && jit_copy_is_fresh(round, wanted, key.text) :
				     is_cached || wanted->is_guess)
		return 0;
	err = cache_begin(round->directory, key.text, &out) ?: index_functions(wanted, out.file);
	round->has_added |= !err;
	return err ?: replacement_commit(&out);
}

/* A file that has gone is no news, and its next process may show where it is. */
static void attempt(struct round *round, const struct wanted *wanted, enum chore chore)
{
	struct trouble *trouble = dict_get(&round->upkeep->troubles, &wanted->file.id,
					   sizeof(wanted->file.id), sizeof(*trouble), NULL);
	const __u64 began_ns = monotonic_ns();
	int err;

	if (!trouble || began_ns < trouble->due_ns[chore])
		return;
	err = chore == CHORE_TABLE ? sync_table(round, wanted) : sync_functions(round, wanted);
	if (!err || err == -ENOENT)
		return;
	trouble->due_ns[chore] = began_ns + (monotonic_ns() - began_ns) * REST_FACTOR;
	if (!wanted->is_guess && !TAKE(trouble->has_warned, true))
		warn(round, wanted, err);
}

static void open_cache(struct round *round)
{
	const struct perfpin_meta *meta = round->meta;
	const char *cache = cache_choose(round->upkeep->cache, meta->cache);
	int err = cache_create(cache, meta->config.readers, round->directory);

	if (!err)
		return;
	round->directory[0] = '\0';
	if (round->files.count && !TAKE(round->upkeep->warned_of_cache, true))
		log_warning("cannot keep symbols in %s (%s); give --cache another directory", cache,
			    strerror(-err));
}

/* The tables first: until they are there, stacks are lost for good. */
void upkeep_run(struct upkeep *upkeep, const struct perfpin_meta *meta, const struct survey *survey)
{
	struct round round = { upkeep, meta, .began_ns = monotonic_ns() };
	bool has_tables = upkeep->pool.words.base && meta->config.unwind == PERFPIN_UNWIND_AUTO;
	struct wanted_files *files = &round.files;

	if (wanted_survey(files, meta, survey))
		log_warning("out of memory while looking for binaries");
	open_cache(&round);
	/* So that none that is in use makes room for another. */
	for (size_t i = 0; has_tables && i < files->count; i++)
		pool_touch(&upkeep->pool, &files->all[i]->file.id, files->all[i]->used_ns);
	if (has_tables)
		sync_vdso(&round);
	for (size_t i = 0; has_tables && i < files->count; i++) {
		show_progress(&round, "unwind tables", i);
		attempt(&round, files->all[i], CHORE_TABLE);
	}
	for (size_t i = 0; *round.directory && i < files->count; i++) {
		show_progress(&round, "symbols", i);
		attempt(&round, files->all[i], CHORE_FUNCTIONS);
	}
	end_progress(&round);
	if (*round.directory && survey->modules)
		modules_sync(upkeep, meta, round.directory);
	if (round.has_added)
		cache_trim(round.directory, CACHE_LIMIT);
	wanted_release(files);
	if (upkeep->troubles.count > MAX_TROUBLES)
		dict_clear(&upkeep->troubles, NULL);
}

void monitor_keep_up(const struct monitor *monitor, const char *cache, const struct survey *survey)
{
	AUTO(upkeep_close) struct upkeep upkeep = NO_UPKEEP;

	if (!upkeep_open(monitor, cache, &upkeep))
		upkeep_run(&upkeep, &monitor->meta, survey);
}
