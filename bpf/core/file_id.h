/* SPDX-License-Identifier: MIT */
/* A file's id: the inode fields that tell it from other files, and from its own older contents. */
#pragma once

#include "core/common.h"

#include "files.h"

static __always_inline __s64 read_timespec(const struct timespec64 *address)
{
	__s64 time[2] = {};

	bpf_probe_read_kernel(time, sizeof(time), address);
	return time[0] * NSEC_PER_SEC + time[1];
}

static __always_inline void read_file_times(struct perfpin_file_id *id, const struct inode *inode)
{
	const struct inode___6_11 *v6_11 = (const void *)inode;
	const struct inode___6_7 *v6_7 = (const void *)inode;
	const struct inode___6_6 *v6_6 = (const void *)inode;

	if (bpf_core_field_exists(v6_11->i_mtime_sec)) {
		id->mtime_ns = BPF_CORE_READ(v6_11, i_mtime_sec) * NSEC_PER_SEC +
			       BPF_CORE_READ(v6_11, i_mtime_nsec);
		id->ctime_ns = BPF_CORE_READ(v6_11, i_ctime_sec) * NSEC_PER_SEC +
			       (BPF_CORE_READ(v6_11, i_ctime_nsec) & ~I_CTIME_QUERIED);
		return;
	}
	if (bpf_core_field_exists(v6_7->__i_mtime))
		id->mtime_ns = read_timespec(&v6_7->__i_mtime);
	else
		id->mtime_ns = read_timespec(&inode->i_mtime);
	if (bpf_core_field_exists(v6_6->__i_ctime))
		id->ctime_ns = read_timespec(&v6_6->__i_ctime);
	else
		id->ctime_ns = read_timespec(&inode->i_ctime);
}

static __always_inline void read_file_id(struct perfpin_file_id *id, const struct inode *inode)
{
	id->inode = BPF_CORE_READ(inode, i_ino);
	id->size = BPF_CORE_READ(inode, i_size);
	id->device = BPF_CORE_READ(inode, i_sb, s_dev);
	id->generation = BPF_CORE_READ(inode, i_generation);
	read_file_times(id, inode);
}

/* A hash of what chmod, chown, link, unlink and rename change. It is never 0. */
static __always_inline __u64 read_file_attributes(const struct file *file)
{
	const struct inode___attributes *inode = (void *)BPF_CORE_READ(file, f_inode);
	const struct dentry___hash *dentry = (void *)BPF_CORE_READ(file, f_path.dentry);
	__u64 hash = BPF_CORE_READ(inode, i_mode);

	hash = hash * HASH_MULTIPLIER + BPF_CORE_READ(inode, i_uid.val);
	hash = hash * HASH_MULTIPLIER + BPF_CORE_READ(inode, i_gid.val);
	hash = hash * HASH_MULTIPLIER + BPF_CORE_READ(inode, i_nlink);
	hash = hash * HASH_MULTIPLIER + BPF_CORE_READ(dentry, d_name.hash);
	return hash << 1 | 1;
}
