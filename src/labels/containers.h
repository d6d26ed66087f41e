/* SPDX-License-Identifier: MIT */
/*
 * The names of containers and pods, by their ids. The symbol cache and snapshots hold them as text,
 * which docs/layout.md describes.
 */
#pragma once

#include "base/dict.h"
#include "labels/labels.h"

#define MAX_CONTAINERS 10000

struct container {
	const char *id;		   /* of a container, or a pod's UID */
	const char *names[LABELS]; /* NULL where it has none */
};

/* A zeroed struct is empty. The functions fail only for lack of memory, and do not log. */
struct containers {
	struct dict by_id;
	struct container **all; /* oldest first */
	size_t count;
	struct arena text;
};

void containers_release(struct containers *containers);

const struct container *containers_find(const struct containers *containers, const char *id);

/* Copies the id and the names, unless it has no name, or its id is known or too long. */
int containers_add(struct containers *containers, const struct container *container);

/* Adds the entries of a file. It skips what it cannot read, and a file of another version. */
int containers_read(struct containers *containers, FILE *file);

/* Writes the newest MAX_CONTAINERS. */
void containers_write(const struct containers *containers, FILE *out);
