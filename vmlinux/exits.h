/* SPDX-License-Identifier: MIT */
/* The kernel's types for signals and memory limits, and more fields of those in vmlinux.h. */
#pragma once

#include "vmlinux.h"

#define PF_SIGNALED	  0x400
#define SIGNAL_GROUP_EXIT 0x4

/* The numbers from here to SA_ONSTACK are user API, and the same on x86-64 and arm64. */
enum {
	SIGQUIT = 3,
	SIGILL = 4,
	SIGTRAP = 5,
	SIGABRT = 6,
	SIGBUS = 7,
	SIGFPE = 8,
	SIGKILL = 9,
	SIGSEGV = 11,
	SIGCHLD = 17,
	SIGCONT = 18,
	SIGSTOP = 19,
	SIGTSTP = 20,
	SIGTTIN = 21,
	SIGTTOU = 22,
	SIGURG = 23,
	SIGXCPU = 24,
	SIGXFSZ = 25,
	SIGWINCH = 28,
	SIGSYS = 31,
};

#define SI_USER	  0
#define SI_QUEUE  (-1)
#define SI_TKILL  (-6)
#define SI_KERNEL 0x80

#define SIG_IGN	   1
#define SA_ONSTACK 0x08000000

/* These stand in for a pointer to a siginfo. */
#define SEND_SIG_NOINFO 0
#define SEND_SIG_PRIV	1

enum {
	TRACE_SIGNAL_DELIVERED = 0,
	TRACE_SIGNAL_LOSE_INFO = 4,
};

/* The start of a siginfo, which is user API too. */
struct siginfo_head {
	int signal;
	int error;
	int code;
	__u64 address; /* of a fault */
};

enum cgroup_subsys_id {
	memory_cgrp_id,
};

enum memcg_memory_event {
	MEMCG_OOM,
};

enum {
	MM_FILEPAGES = 0,
	MM_ANONPAGES = 1,
	MM_SHMEMPAGES = 3,
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct k_sigaction___exits {
	struct {
		void *sa_handler;
		unsigned long sa_flags;
	} sa;
};

struct sighand_struct___exits {
	struct k_sigaction___exits action[64];
};

struct signal_struct___exits {
	int group_exit_code;
	unsigned int flags;
};

struct cred___exits {
	struct {
		__u32 val;
	} uid;
};

struct spinlock___exits {
};

struct task_struct___exits {
	int exit_code;
	const struct cred___exits *cred;
	struct sighand_struct___exits *sighand;
	struct {
		unsigned long sig[1];
	} blocked;
	unsigned long sas_ss_sp;
	unsigned long sas_ss_size;
	struct spinlock___exits alloc_lock;
};

struct mm_struct___exits {
	unsigned long hiwater_rss;
	struct {
		atomic_long_t count[4];
	} rss_stat;
};

struct percpu_counter___exits {
	__s64 count;
};

struct mm_struct___exits_6_2 {
	struct percpu_counter___exits rss_stat[4];
};

struct page_counter___exits {
	atomic_long_t usage;
	unsigned long max;
};

struct cgroup_subsys_state___exits {
	struct cgroup *cgroup;
	struct cgroup_subsys_state___exits *parent;
};

struct mem_cgroup___exits {
	struct cgroup_subsys_state___exits css; /* its first field */
	struct page_counter___exits memory;
	atomic_long_t memory_events_local[1];
};

struct css_set___exits {
	struct cgroup_subsys_state___exits *subsys[1];
};

#pragma clang attribute pop
