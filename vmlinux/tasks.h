/* SPDX-License-Identifier: MIT */
/* The kernel types that the task iterator reads. */
#pragma once

#include "controllers.h"

#define VM_READ	  0x1
#define VM_PFNMAP 0x400
#define VM_IO	  0x4000

#define TASK_STOPPED_OR_TRACED 0x000c

#define RWSEM_HAS_WAITERS 0x2
#define RWSEM_OWNER_FLAGS 0x7ULL

#define FUSE_SUPER_MAGIC 0x65735546
#define NFS_SUPER_MAGIC	 0x6969
#define CEPH_SUPER_MAGIC 0x00c36400
#define CIFS_SUPER_MAGIC 0xff534d42 /* of every dialect of SMB */

/* For a struct user_regs. */
#if defined(__TARGET_ARCH_x86)
#define KERNEL_MODE_REGS   \
	{                  \
		.cs = 0x10 \
	}
#else
#define KERNEL_MODE_REGS      \
	{                     \
		.pstate = 0x5 \
	}
#endif

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct bpf_iter_meta {
	struct seq_file *seq;
	__u64 session_id;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

struct rw_semaphore___owned {
	atomic_long_t owner;
};

struct rq___clocks {
	__u64 clock;
	__u64 clock_task; /* the same without interrupts and stolen time */
};

struct cfs_rq___clocks {
	struct rq___clocks *rq;
};

struct sched_info___times {
	unsigned long long last_arrival;
	unsigned long long last_queued;
};

struct cred___uid {
	struct {
		__u32 val;
	} uid;
};

struct task_struct___listed {
	unsigned int __state;
	int on_cpu; /* a byte in later kernels */
	int wake_cpu;
	int exit_state;
	struct sched_info___times sched_info; /* with CONFIG_SCHED_INFO */
	const struct cred___uid *real_cred;
};

#pragma clang attribute pop
