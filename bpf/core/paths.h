/* SPDX-License-Identifier: MIT */
/* Paths of files and cgroups. They are read only for a new record, or to match a new cgroup. */
#pragma once

#include "core/state.h"

/* The longest path that fits in a file or cgroup record, with room for PERFPIN_PATH_CUT. */
#define PATH_ROOM (sizeof(((union draft *)0)->file.path) - sizeof(PERFPIN_PATH_CUT))

struct path_loop {
	struct path_buffer *path;
	const struct cgroup *cgroup;
	bool whole;
};

static __always_inline char *path_end(struct path_buffer *path)
{
	return &path->text[bounded(path->length, PERFPIN_RECORD_SIZE)];
}

static __always_inline bool path_append(struct path_buffer *path, const void *name)
{
	char *end = path_end(path);
	long size = bpf_probe_read_kernel_str(end + 1, NAME_SIZE, name);

	if (size <= 0 || path->length + (__u64)size > PATH_ROOM)
		return false;
	*end = '/';
	path->length += size;
	return true;
}

static __always_inline void path_finish(struct path_buffer *path, bool whole)
{
	if (!whole) {
		__builtin_memcpy(path_end(path), PERFPIN_PATH_CUT, sizeof(PERFPIN_PATH_CUT) - 1);
		path->length += sizeof(PERFPIN_PATH_CUT) - 1;
	} else if (!path->length) {
		path->text[0] = '/';
		path->length = 1;
	}
	/* Zero the padding with the terminator, so that readers see nothing of an earlier path. */
	__builtin_memset(path_end(path), 0, 8);
}

/* Completes a draft whose key is followed by a path. */
static __always_inline void path_to_draft(struct builder *builder, __u32 key_words)
{
	const __u64 *text = (const __u64 *)builder->path.text;
	__u32 words = builder->path.length / 8 + 1;

	for (__u32 i = 0; i < RECORD_WORDS - key_words && i < words; i++)
		builder->draft.words[key_words + i] = text[i];
	builder->draft.header.size = (key_words + words) * 8;
}

/* Notes one name on the way up, or steps from a mount to what it is mounted on. */
static long climb_file_path(__u32 step, struct path_loop *loop)
{
	struct path_buffer *path = loop->path;
	const struct dentry *dentry = (void *)path->dentry, *parent;
	const struct mount *mount = (void *)path->mount;

	if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
		path->mount = (__u64)BPF_CORE_READ(mount, mnt_parent);
		path->dentry = (__u64)BPF_CORE_READ(mount, mnt_mountpoint);
		loop->whole = path->mount == (__u64)mount;
		return loop->whole;
	}
	if (path->depth >= PATH_DEPTH)
		return 1;
	path->names[bounded(path->depth++, PATH_DEPTH)] = (__u64)BPF_CORE_READ(dentry, d_name.name);
	parent = BPF_CORE_READ(dentry, d_parent);
	path->dentry = (__u64)parent;
	/* A memfd or other pseudo file is its own parent, and is under no mount's root. */
	loop->whole = parent == dentry;
	return loop->whole;
}

static long append_file_name(__u32 step, struct path_loop *loop)
{
	struct path_buffer *path = loop->path;

	if (path_append(path, (void *)path->names[bounded(path->depth - 1 - step, PATH_DEPTH)]))
		return 0;
	loop->whole = false;
	return 1;
}

/*
 * From Linux 6.7 a mapping's file is the one beneath an overlay, with the user's path after it. The
 * flag that says so changes between versions, so this looks whether such a path is there.
 */
static __always_inline const struct path *user_path(const struct file *file)
{
	const struct backing_file___6_7 *backing = (const void *)file;
	const struct super_block *overlay;

	if (!bpf_core_field_exists(backing->user_path))
		return &file->f_path;
	overlay = BPF_CORE_READ(backing, user_path.mnt, mnt_sb);
	if (BPF_CORE_READ(overlay, s_magic) != OVERLAYFS_SUPER_MAGIC ||
	    BPF_CORE_READ(backing, user_path.dentry, d_sb) != overlay)
		return &file->f_path;
	return &backing->user_path;
}

static __always_inline const struct mount *mount_of_path(const struct path *path)
{
	return (void *)BPF_CORE_READ(path, mnt) - bpf_core_field_offset(struct mount, mnt);
}

/* Leaves in the builder the file's path from the root of its mount namespace. */
static __always_inline void path_of_file(struct scratch *s, const struct path *file)
{
	struct path_loop loop = { .path = &s->builder.path };

	s->builder.path.length = 0;
	s->builder.path.depth = 0;
	s->builder.path.dentry = (__u64)BPF_CORE_READ(file, dentry);
	s->builder.path.mount = (__u64)mount_of_path(file);
	bpf_loop(2 * PATH_DEPTH, climb_file_path, &loop, 0);
	/* Store nothing if the root was not reached: the tail could be another file's path. */
	if (loop.whole)
		bpf_loop(s->builder.path.depth, append_file_name, &loop, 0);
	path_finish(&s->builder.path, loop.whole);
}

/* The level must not be deeper than the cgroup's own. */
static __always_inline const struct cgroup *cgroup_ancestor(const struct cgroup *cgroup,
							    __u64 level)
{
	const void *ancestors =
		(const void *)cgroup + bpf_core_field_offset(struct cgroup, ancestors);
	const struct cgroup *ancestor = NULL;

	bpf_probe_read_kernel(&ancestor, sizeof(void *), ancestors + level * sizeof(void *));
	return ancestor;
}

static long append_cgroup_name(__u32 step, struct path_loop *loop)
{
	const struct cgroup *ancestor = cgroup_ancestor(loop->cgroup, step + 1);

	loop->whole = path_append(loop->path, BPF_CORE_READ(ancestor, kn, name));
	loop->path->depth += loop->whole;
	return !loop->whole;
}

/*
 * Leaves in the builder the path of a cgroup. Returns 0, or -1 if not even its start could be
 * read. The cgroup is passed as a number because a global function cannot take a kernel pointer.
 */
__global int path_of_cgroup(struct builder *builder, __u64 address)
{
	const struct cgroup *cgroup = (void *)address;
	struct path_loop loop = { .cgroup = cgroup, .whole = true };

	if (!builder)
		return -1;
	loop.path = &builder->path;
	builder->path.length = 0;
	builder->path.depth = 0;
	bpf_loop(BPF_CORE_READ(cgroup, level), append_cgroup_name, &loop, 0);
	if (!loop.whole && !builder->path.length)
		return -1;
	path_finish(&builder->path, loop.whole);
	return 0;
}
