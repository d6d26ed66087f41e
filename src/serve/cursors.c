// SPDX-License-Identifier: MIT
#include "serve/cursors.h"

#include "base/host.h"
#include "base/log.h"

struct cursor *cursor_take(struct cursor cursors[static MAX_CURSORS],
			   const struct http_request *request)
{
	const char *monitor = request->monitor ?: "";
	__u64 key = hash_bytes(selector_describe(&request->selector, request->selector.event).hash,
			       monitor, strlen(monitor));
	struct cursor *found = NULL;

	key = hash_bytes(key, request->cursor, strlen(request->cursor));
	for (struct cursor *cursor = cursors; cursor < cursors + MAX_CURSORS; cursor++) {
		if (cursor->key == key) {
			found = cursor;
			break;
		}
		if (!cursor->is_busy && (!found || cursor->used_ns < found->used_ns))
			found = cursor;
	}
	if (!found || found->is_busy) {
		log_info("another pull with cursor '%s' is under way; give each consumer its own",
			 request->cursor);
		return NULL;
	}
	*found = (struct cursor){ .key = key,
				  .at_ns = found->key == key ? found->at_ns : 0,
				  .used_ns = monotonic_ns(),
				  .is_busy = true };
	return found;
}
