// SPDX-License-Identifier: MIT
#include "features/kernel_types.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/dict.h"
#include "base/files.h"

static const char *const used_names[] = {
#include "type_names.h"
	"btf_trace_sched_exit_tp", /* for probe_wait_hook() */
};

/* The types that have been chosen. Each gets the next id when it is first met. */
struct selection {
	__u32 *new_ids; /* by old id; 0 for a type that has not been met */
	__u32 *old_ids; /* by new id */
	__u32 count;
};

static void release_selection(struct selection *selection)
{
	free(selection->new_ids);
	free(selection->old_ids);
}

static void clear_names(struct dict *names)
{
	dict_clear(names, NULL);
}

/* Returns the type's new id. That of void stays 0. */
static __u32 select_type(struct selection *selection, __u32 id)
{
	if (id && !selection->new_ids[id]) {
		selection->new_ids[id] = ++selection->count;
		selection->old_ids[selection->count] = id;
	}
	return selection->new_ids[id];
}

/* libbpf ignores a suffix such as ___v6, which marks a flavour of a type. */
static size_t essential_length(const char *name)
{
	const char *suffix = strstr(name, "___");

	return suffix ? (size_t)(suffix - name) : strlen(name);
}

static int select_by_name(struct selection *selection, const struct btf *all)
{
	AUTO(clear_names) struct dict wanted = {};
	const __u32 end = btf__type_cnt(all);

	for_each_row(name, used_names)
		if (!dict_get(&wanted, *name, essential_length(*name), 0, NULL))
			return -ENOMEM;
	for (__u32 id = 1; id < end; id++) {
		const struct btf_type *type = btf__type_by_id(all, id);
		const char *name;

		if (!btf_is_composite(type) && !btf_is_any_enum(type) && !btf_is_typedef(type))
			continue;
		name = btf__name_by_offset(all, type->name_off);
		if (name && dict_find(&wanted, name, essential_length(name)))
			select_type(selection, id);
	}
	return 0;
}

/* Selects the types that a copy refers to, and gives it their new ids. */
static void renumber(struct selection *selection, struct btf_type *type)
{
	if (btf_is_ptr(type)) {
		type->type = 0;
	} else if (btf_is_mod(type) || btf_is_typedef(type)) {
		type->type = select_type(selection, type->type);
	} else if (btf_is_array(type)) {
		btf_array(type)->type = select_type(selection, btf_array(type)->type);
		btf_array(type)->index_type = select_type(selection, btf_array(type)->index_type);
	} else if (btf_is_composite(type)) {
		for (int i = 0; i < btf_vlen(type); i++)
			btf_members(type)[i].type =
				select_type(selection, btf_members(type)[i].type);
	} else if (btf_is_func_proto(type)) {
		type->type = select_type(selection, type->type);
		for (int i = 0; i < btf_vlen(type); i++)
			btf_params(type)[i].type = select_type(selection, btf_params(type)[i].type);
	}
}

/* Copies the types that have one of used_names, and those that they contain. */
static struct btf *make_excerpt(const struct btf *all)
{
	AUTO(free_btf) struct btf *excerpt = btf__new_empty();
	AUTO(release_selection)
	struct selection selection = {
		.new_ids = calloc(btf__type_cnt(all), sizeof(__u32)),
		.old_ids = calloc(btf__type_cnt(all), sizeof(__u32)),
	};

	if (!excerpt || !selection.new_ids || !selection.old_ids || select_by_name(&selection, all))
		return NULL;
	for (__u32 id = 1; id <= selection.count; id++) {
		if (btf__add_type(excerpt, all, btf__type_by_id(all, selection.old_ids[id])) < 0)
			return NULL;
		renumber(&selection, (struct btf_type *)btf__type_by_id(excerpt, id));
	}
	return TAKE_PTR(excerpt);
}

const struct btf *kernel_types(void)
{
	AUTO(free_btf) struct btf *all = NULL;
	static struct btf *excerpt;

	if (excerpt)
		return excerpt;
	all = btf__load_vmlinux_btf();
	if (all)
		excerpt = make_excerpt(all);
	return excerpt;
}

/* Returns a descriptor of a file in memory, or -1. */
static int write_types(const struct btf *types)
{
	AUTO(close_fd) int fd = memfd_create("kernel-types", MFD_CLOEXEC);
	__u32 size;
	const void *raw = types ? btf__raw_data(types, &size) : NULL;

	return fd >= 0 && raw && write(fd, raw, size) == (ssize_t)size ? TAKE_FD(fd) : -1;
}

const char *kernel_types_path(void)
{
	static char path[32];
	static int fd = -1;

	if (fd < 0)
		fd = write_types(kernel_types());
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) ? NULL : path;
}
