// SPDX-License-Identifier: MIT
#include "sync/sync.h"

#include "base/host.h"
#include "base/log.h"
#include "base/process.h"
#include "base/units.h"
#include "symbols/cache.h"
#include "sync/modules.h"
#include "sync/pass.h"

#define PROGRESS_AFTER_NS NSEC_PER_SEC
#define STALL_WARNING_NS  (600 * NSEC_PER_SEC)
#define CLEAR_LINE	  "\r\033[K"

/* After a failure, a file is left alone for this many times as long as the attempt took. */
#define BACKOFF_FACTOR 100
#define MAX_BACKOFFS   16384

enum sync_job {
	SYNC_JOB_TABLE,
	SYNC_JOB_FUNCTIONS,
	SYNC_JOBS
};

struct backoff {
	bool has_warned;
	__u64 due_ns[SYNC_JOBS];
};

static void show_progress(struct sync_pass *pass, const char *what, size_t done)
{
	if (!pass->shows_progress &&
	    (monotonic_ns() < pass->began_ns + PROGRESS_AFTER_NS || !isatty(STDERR_FILENO)))
		return;
	pass->shows_progress = true;
	fprintf(stderr, CLEAR_LINE "perfpin: reading %s: %zu of %zu files", what, done,
		pass->files.count);
}

static void end_progress(struct sync_pass *pass)
{
	if (TAKE(pass->shows_progress, false))
		fputs(CLEAR_LINE, stderr);
}

static void warn(struct sync_pass *pass, const struct needed_file *needed, int err)
{
	end_progress(pass);
	if (err == -EXFULL)
		log_warning("the unwind table of %s does not fit beside those in use; start the monitor with a larger --unwind-memory than %s",
			    needed->path, format_size(pass->sync_state->pool.words.size).text);
	else
		log_warning("cannot read %s (%s)", needed->path,
			    err == -ESTALE ? "it has changed" :
			    err == -ETIME  ? "it is malformed, or took too long" :
					     strerror(-err));
}

/* One warning stands for all stalled files, and the agent repeats it only now and then. */
static void warn_of_stall(struct sync_pass *pass)
{
	__u64 *warned_ns = &pass->sync_state->stall_warned_ns;

	if (!pass->files.stalled_path[0] ||
	    (*warned_ns && monotonic_ns() - *warned_ns < STALL_WARNING_NS))
		return;
	*warned_ns = monotonic_ns();
	log_warning("cannot read %s: its file system does not answer; files on it get their symbols and unwind tables at a later sync",
		    pass->files.stalled_path);
}

static bool is_dead_jit(const struct needed_file *needed)
{
	return needed->file.id.device == PERFPIN_ANON_DEVICE &&
	       !process_is_alive(needed->processes[0].pid, needed->processes[0].start_ns);
}

static void attempt(struct sync_pass *pass, struct needed_file *needed, enum sync_job job)
{
	struct backoff *backoff = dict_get(&pass->sync_state->backoffs, &needed->file.id,
					   sizeof(needed->file.id), sizeof(*backoff), NULL);
	const __u64 began_ns = monotonic_ns();
	bool is_last_chance;
	int err;

	if (!backoff || began_ns < backoff->due_ns[job]) {
		needed->has_failed = true;
		return;
	}
	/* Check first: a JIT may write its perf map as it exits, but not afterwards. */
	is_last_chance = job == SYNC_JOB_FUNCTIONS && is_dead_jit(needed);
	err = job == SYNC_JOB_TABLE ? pass_load_table(pass, needed) :
				      pass_cache_symbols(pass, needed);
	if (!err)
		return;
	needed->has_failed = true;
	/* On ENOENT, do not warn, and try again if a later process may give a valid path. */
	if (err == -ENOENT) {
		if (is_last_chance)
			backoff->due_ns[job] = FOREVER;
		return;
	}
	/* Trying a stalled file again costs nothing until its file system answers. */
	if (err == -ETIMEDOUT) {
		if (!needed->is_guess)
			needed_files_note_stall(&pass->files, needed->path);
		return;
	}
	backoff->due_ns[job] = began_ns + (monotonic_ns() - began_ns) * BACKOFF_FACTOR;
	if (!needed->is_guess && !TAKE(backoff->has_warned, true))
		warn(pass, needed, err);
}

static void open_cache(struct sync_pass *pass)
{
	const struct perfpin_meta *meta = pass->meta;
	const char *cache = cache_choose(pass->sync_state->cache, meta->cache);
	int err = cache_create(cache, meta->config.readers, pass->directory);

	if (!err)
		return;
	pass->directory[0] = '\0';
	if (pass->files.count && !TAKE(pass->sync_state->warned_of_cache, true))
		log_warning("cannot keep symbols in %s (%s); give --cache another directory", cache,
			    strerror(-err));
}

static void load_tables(struct sync_pass *pass)
{
	struct needed_files *files = &pass->files;

	pass_check_generator(pass);
	/* Mark the tables in use first, so that none of them is evicted for another. */
	for (size_t i = 0; i < files->count; i++)
		pool_touch(&pass->sync_state->pool, &files->all[i]->file.id,
			   files->all[i]->used_ns);
	pass_load_vdso(pass);
	for (size_t i = 0; i < files->count; i++) {
		show_progress(pass, "unwind tables", i);
		attempt(pass, files->all[i], SYNC_JOB_TABLE);
		/* The libraries that these files name come next, and then those that they name. */
		if (i + 1 == files->count)
			needed_files_find_libraries(files);
	}
}

/* Tables come before symbols: a stack that is cut off for lack of a table cannot be mended. */
void sync_run(struct sync_state *sync_state, const struct perfpin_meta *meta,
	      const struct sync_scope *scope)
{
	struct sync_pass pass = { .sync_state = sync_state,
				  .meta = meta,
				  .began_ns = monotonic_ns() };
	bool has_tables = sync_state->pool.words.base && meta->config.unwind == PERFPIN_UNWIND_AUTO;
	struct needed_files *files = &pass.files;

	if (needed_files_find(files, meta, scope))
		log_warning("out of memory while looking for binaries");
	open_cache(&pass);
	/* This is quick, and a container that has exited is soon removed. The next pass tries
	 * again. */
	if (*pass.directory && scope->reader)
		pass_cache_containers(&pass, scope);
	if (has_tables)
		load_tables(&pass);
	if (*pass.directory)
		pass_cache_vdso(&pass);
	for (size_t i = 0; *pass.directory && i < files->count; i++) {
		show_progress(&pass, "symbols", i);
		attempt(&pass, files->all[i], SYNC_JOB_FUNCTIONS);
	}
	end_progress(&pass);
	warn_of_stall(&pass);
	if (sync_state->synced_files.base)
		pass_record_files(&pass);
	if (*pass.directory && scope->modules)
		modules_sync(sync_state, meta, pass.directory);
	if (pass.has_added)
		cache_trim(pass.directory, CACHE_LIMIT);
	needed_files_release(files);
	if (sync_state->backoffs.count > MAX_BACKOFFS)
		dict_clear(&sync_state->backoffs, NULL);
}
