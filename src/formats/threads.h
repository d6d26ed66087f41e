/* SPDX-License-Identifier: MIT */
/* A list of threads, as text or JSON. */
#pragma once

#include "model/threads.h"

/* Equal stacks are shown once. */
void threads_write_text(const struct status *status, const struct thread_list *list, FILE *out);

/* An object for each thread: one to a line, or the elements of an array that is open. */
void threads_write_json(const struct status *status, const struct thread_list *list,
			struct json *json);
