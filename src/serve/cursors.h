/* SPDX-License-Identifier: MIT */
/* The cursors of cursor=NAME, which remember where each consumer's last pull ended. */
#pragma once

#include "serve/http_request.h"

#define MAX_CURSORS 256

struct cursor {
	__u64 key;   /* a hash of its name, monitor and selectors */
	__u64 at_ns; /* on the monitor's clock; 0 before the first pull */
	__u64 used_ns;
	bool is_busy;
};

/* A new cursor replaces the least recently used. Logs and returns NULL if the cursor is in use. */
struct cursor *cursor_take(struct cursor cursors[static MAX_CURSORS],
			   const struct http_request *request);
