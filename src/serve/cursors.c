// SPDX-License-Identifier: MIT
#include "serve/cursors.h"

#include "base/host.h"
#include "base/log.h"

struct cursor *cursor_take(struct cursor cursors[static MAX_CURSORS],
			   const struct http_request *request)
{
	const char *const words[] = { request->monitor ?: "",
				      request->cursor,
				      request->report.focus ?: "",
				      request->report.ignore ?: "",
				      request->report.wall ? "wall" : "",
				      request->report.skips_idle_waits ? "no-idle" : "" };
	__u64 key = selector_describe(&request->selector, request->selector.event).hash;
	struct cursor *found = NULL;

	/* Each word is hashed with its NUL, so that focus=a differs from ignore=a. */
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		key = hash_bytes(key, words[i], strlen(words[i]) + 1);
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
