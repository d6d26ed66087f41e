/* SPDX-License-Identifier: MIT */
/* More fields of the types in vmlinux.h, for following a file through changes to its metadata. */
#pragma once

#include "vmlinux.h"

#define VM_WRITE   0x2
#define VM_HUGETLB 0x00400000

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct inode___attributes {
	unsigned short i_mode;
	struct {
		__u32 val;
	} i_uid, i_gid;
	unsigned int i_nlink;
};

struct qstr___hash {
	__u32 hash; /* of the name and the parent directory */
};

struct dentry___hash {
	struct qstr___hash d_name;
};

struct mm_struct___segments {
	unsigned long start_code;
	unsigned long end_code;
	unsigned long start_data;
	unsigned long exec_vm;
};

struct task_struct___parent {
	struct task_struct *real_parent;
};

#pragma clang attribute pop
