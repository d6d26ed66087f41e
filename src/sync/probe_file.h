/* SPDX-License-Identifier: MIT */
/* Reads an open file's id with the sampler's own code, which can disagree with stat(). */
#pragma once

#include "base/base.h"

#include "bpf/shared/private.h"

/*
 * A child needs to keep probe_lookup_program(), which its parent must have called. Both fail for a
 * file that cannot be mapped as code.
 */
int probe_file(int fd, struct lookup_probe *ret);
int probe_file_read_id(int fd, struct perfpin_file_id *ret);
