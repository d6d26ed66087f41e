/* SPDX-License-Identifier: MIT */
/* Where each consumer's last pull ended. */
#pragma once

#include "serve/http_request.h"

#define MAX_CURSORS 256

struct cursor {
	__u64 key;   /* a hash of its name, monitor and selectors */
	__u64 at_ns; /* on the monitor's clock; 0 before the first pull */
	__u64 used_ns;
	bool is_busy;
};

/* A new one takes the place of the one that was used longest ago. Logs and gives NULL if it is
 * busy. */
struct cursor *cursor_take(struct cursor cursors[static MAX_CURSORS],
			   const struct http_request *request);
