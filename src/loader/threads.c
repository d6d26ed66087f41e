// SPDX-License-Identifier: MIT
#include "loader/threads.h"

#include <sys/stat.h>

#include <bpf/bpf.h>

#include "base/log.h"
#include "config/threads.h"
#include "features/probes.h"
#include "reader/threads.h"

#include "tasks.skel.h"

DEFINE_RELEASE(destroy_skeleton, struct tasks_bpf *, tasks_bpf__destroy)

static int begin_iterator(const struct monitor *monitor, const struct sampler_settings *of_sampler,
			  struct parallel_load *load)
{
	const struct store *waits = &monitor->stores[PERFPIN_STORE_WAITS];
	const struct perfpin_layout layout = threads_layout(&waits->layout);
	AUTO(destroy_skeleton) struct tasks_bpf *skel = tasks_bpf__open_opts(probe_open_opts());
	int err;

	if (!skel)
		return negative_errno();
	skel->rodata->settings = *of_sampler;
	store_settings(&layout, &skel->rodata->settings);
	if (probes_want_statistics())
		bpf_program__set_log_level(skel->progs.perfpin_threads, LOG_STATISTICS);
	err = object_prepare_maps(monitor, &layout, skel->obj);
	if (err)
		return err;
	err = bpf_map__reuse_fd(skel->maps.stamps, waits->fds[STORE_MAP_PRIVATE]);
	if (err)
		return err;
	parallel_load_begin(load, monitor, TAKE_PTR(skel->obj));
	return 0;
}

void threads_load_begin(const struct monitor *monitor, const struct sampler_settings *of_sampler,
			struct parallel_load *load)
{
	int err;

	if (!monitor->stores[PERFPIN_STORE_WAITS].object)
		return;
	/* bpf_find_vma() needs a task pointer, which the iterator's unwinder does not have. */
	err = of_sampler->use_find_vma ? -EOPNOTSUPP : begin_iterator(monitor, of_sampler, load);
	if (err)
		load->err = err;
}

/* The link does nothing until it is read, and lists nothing until the commit. */
static int link_iterator(const struct bpf_object *object)
{
	const struct bpf_program *program =
		bpf_object__find_program_by_name(object, "perfpin_threads");

	return bpf_link_create(bpf_program__fd(program), 0, BPF_TRACE_ITER, NULL);
}

void threads_load_end(struct monitor *monitor, struct parallel_load *load)
{
	int link;

	close_fd(&monitor->fds[OBJECT_THREADS]);
	if (!monitor->stores[PERFPIN_STORE_WAITS].object)
		return;
	link = parallel_load_end(load) ?: link_iterator(load->object);
	if (link < 0)
		log_warning("cannot load the task iterator (%s), so 'perfpin threads' will not work, and a wait will count only once it has ended; PERFPIN_DEBUG=1 shows why",
			    strerror(-link));
	else
		monitor->fds[OBJECT_THREADS] = link;
}

void threads_load_release(struct parallel_load *load)
{
	parallel_load_end(load);
	bpf_object__close(load->object);
}

int threads_pin(const struct monitor *monitor)
{
	char path[PATH_MAX];
	int err;

	if (monitor->fds[OBJECT_THREADS] < 0 || !monitor->directory[0])
		return 0;
	err = threads_pin_path(monitor->directory, monitor->meta.generation, path);
	if (!err)
		err = bpf_obj_pin(monitor->fds[OBJECT_THREADS], path);
	/*
	 * The directory decides who may read, so no change of group leaves this pin behind. Without
	 * write access, a reader can open an iterator but not the link.
	 */
	if (!err && chmod(path, 0444))
		err = negative_errno();
	return err ? log_errno(err, "cannot pin the task iterator in %s", monitor->directory) : 0;
}

int threads_tidy(const struct monitor *monitor)
{
	AUTO(close_dir) DIR *directory = opendir(monitor->directory);
	const struct dirent *entry;

	if (!directory)
		return negative_errno();
	while ((entry = readdir(directory))) {
		const char *number = after_prefix(entry->d_name, PERFPIN_THREADS_PIN);

		if (number && strtoull(number, NULL, 10) != monitor_control(monitor)->generation &&
		    unlinkat(dirfd(directory), entry->d_name, 0))
			return negative_errno();
	}
	return 0;
}
