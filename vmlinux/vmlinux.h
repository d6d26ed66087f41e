/* SPDX-License-Identifier: MIT */
/*
 * The kernel types in use, with only the fields in use: libbpf finds their real offsets at load
 * time. Plain names describe Linux 6.1; a ___suffix is the flavour of the version it names.
 */
#pragma once

#include "elf64.h"
#include "regs.h"
#include "types.h"

#define PF_VCPU	       0x00000001
#define PF_EXITING     0x00000004
#define PF_IO_WORKER   0x00000010
#define PF_USER_WORKER 0x00004000 /* a free bit in kernels that lack it */
#define PF_KTHREAD     0x00200000

#define VM_EXEC		      0x4
#define VM_SHARED	      0x8
#define OVERLAYFS_SUPER_MAGIC 0x794c7630
#define RWSEM_WRITER_LOCKED   0x1
#define I_CTIME_QUERIED	      0x80000000U /* kept in the nanoseconds since 6.13 */
#define MAX_INTERRUPTS	      (~0ULL)	  /* marks a throttled event */

enum maple_type {
	maple_leaf_64 = 1,
	maple_range_64 = 2,
	maple_arange_64 = 3,
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

/* ---- locks ---- */

typedef struct {
	__s64 counter;
} atomic_long_t;

struct rw_semaphore {
	atomic_long_t count; /* absent with PREEMPT_RT */
};

struct seqcount {
	unsigned int sequence;
};

/* ---- files ---- */

struct timespec64 {
	__s64 tv_sec;
	long tv_nsec;
};

struct super_block {
	__u32 s_dev;
	unsigned long s_magic;
};

struct inode {
	struct super_block *i_sb;
	unsigned long i_ino;
	long long i_size;
	struct timespec64 i_mtime;
	struct timespec64 i_ctime;
	__u32 i_generation;
};

struct inode___6_6 {
	struct timespec64 __i_ctime;
};

struct inode___6_7 {
	struct timespec64 __i_mtime;
};

struct inode___6_11 {
	__s64 i_mtime_sec;
	__s64 i_ctime_sec;
	__u32 i_mtime_nsec;
	__u32 i_ctime_nsec;
};

struct qstr {
	const unsigned char *name;
};

struct dentry {
	struct dentry *d_parent;
	struct qstr d_name;
	struct super_block *d_sb;
};

struct vfsmount {
	struct dentry *mnt_root;
	struct super_block *mnt_sb;
};

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
	int mnt_id;
};

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

struct address_space {
	struct rw_semaphore i_mmap_rwsem;
};

struct file {
	struct path f_path;
	struct inode *f_inode;
	struct address_space *f_mapping;
};

struct backing_file___6_7 {
	struct path user_path;
};

/* ---- memory ---- */

struct maple_tree {
	void *ma_root;
};

typedef struct {
	void *vdso;
} mm_context_t;

struct mm_struct {
	struct maple_tree mm_mt;
	struct rw_semaphore mmap_lock;
	unsigned long start_code;
	unsigned long start_stack;
	struct file *exe_file;
	mm_context_t context;
};

struct mm_struct___6_4 {
	int mm_lock_seq;
};

struct mm_struct___6_14 {
	struct seqcount mm_lock_seq;
};

struct vm_area_struct {
	unsigned long vm_start;
	unsigned long vm_end;
	struct mm_struct *vm_mm;
	unsigned long vm_flags;
	unsigned long vm_pgoff;
	struct file *vm_file;
	struct anon_vma *anon_vma;
};

/* ---- tasks and cgroups ---- */

struct kernfs_node {
	const char *name;
	__u64 id;
};

struct cgroup_root {
	int hierarchy_id; /* 0 for cgroup2 */
};

struct cgroup {
	int level;
	struct cgroup_root *root;
	struct kernfs_node *kn;
	struct cgroup *ancestors[];
};

struct css_set {
	struct cgroup *dfl_cgrp;
};

struct bpf_iter__cgroup {
	struct cgroup *cgroup;
};

struct sched_entity {
	__u64 exec_start;
	__u64 sum_exec_runtime;
	__u64 prev_sum_exec_runtime;
};

struct signal_struct {
	struct mm_struct *oom_mm;
};

struct task_struct {
	struct sched_entity se;
	struct signal_struct *signal;
	void *stack;
	unsigned int flags;
	struct mm_struct *mm;
	unsigned int in_execve : 1;
	int pid;
	int tgid;
	struct task_struct *group_leader;
	unsigned long nvcsw;
	unsigned long nivcsw;
	__u64 start_time;
	__u64 start_boottime;
	__u64 self_exec_id;
	char comm[16];
	struct css_set *cgroups;
};

struct module {
	char name[56];
};

/* ---- sockets ---- */

struct __sk_buff {
	__u32 len;
	__u32 gso_segs;
};

struct bpf_sock_ops {
	__u32 op;
	struct bpf_sock *sk;
};

struct sock_cgroup_data {
	struct cgroup *cgroup;
};

struct sock {
	struct sock_cgroup_data sk_cgrp_data;
};

/* ---- perf ---- */

struct hw_perf_event {
	__u64 interrupts;
};

struct perf_event {
	struct {
		__s64 counter;
	} count; /* a local64_t, whose nesting differs by architecture: use its address only */
	struct hw_perf_event hw;
};

struct bpf_perf_event_data_kern {
	struct perf_event *event;
};

#pragma clang attribute pop
