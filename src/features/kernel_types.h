/* SPDX-License-Identifier: MIT */
/*
 * The few of the kernel's types that the BPF programs use. For each type in each object, libbpf
 * searches all the types that it is given, and the kernel has over 100,000.
 */
#pragma once

#include <bpf/btf.h>

#include "base/base.h"

DEFINE_RELEASE(free_btf, struct btf *, btf__free)

/*
 * Returns an excerpt of the kernel's BTF, which is made once and kept until exit, or NULL. Sizes,
 * offsets and values are the kernel's, but ids are not, and every pointer is a void *.
 */
const struct btf *kernel_types(void);

/* Returns a path from which this process can read the excerpt, or NULL. */
const char *kernel_types_path(void);
