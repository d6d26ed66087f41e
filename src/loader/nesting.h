/* SPDX-License-Identifier: MIT */
#pragma once

#include <bpf/libbpf.h>

#include "bpf/shared/private.h"

/* Turns on the protection of bpf/sample/nesting.h if this kernel needs it. Does not log. */
int nesting_prepare(struct bpf_program *tracer, struct sampler_settings *settings);
