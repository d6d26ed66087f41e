// SPDX-License-Identifier: MIT
#include "serve/http_request.h"

EMBED(view_page, "src/serve/view/index.html");
EMBED(view_style, "src/serve/view/view.css");
EMBED(view_script, "src/serve/view/view.js");
EMBED(timeline_script, "src/serve/view/timeline.js");
EMBED(tree_script, "src/serve/view/tree.js");

#define SCRIPT "text/javascript; charset=utf-8"
#define STYLE  "text/css; charset=utf-8"

static const struct route routes[] = {
	{ .path = "/", .media_type = "text/html; charset=utf-8", .text = view_page },
	{ .path = "/view.css", .media_type = STYLE, .text = view_style },
	{ .path = "/view.js", .media_type = SCRIPT, .text = view_script },
	{ .path = "/timeline.js", .media_type = SCRIPT, .text = timeline_script },
	{ .path = "/tree.js", .media_type = SCRIPT, .text = tree_script },
	{ .path = "/flamegraph.css", .media_type = STYLE, .text = flamegraph_style },
	{ .path = "/flamegraph.js", .media_type = SCRIPT, .text = flamegraph_script },
	{ .path = "/healthz",
	  .media_type = "text/plain; charset=utf-8",
	  .answer = answer_health,
	  .asks = ASKS_MONITOR,
	  .needs_no_token = true },
	{ .path = "/metrics",
	  .media_type = "text/plain; version=0.0.4; charset=utf-8",
	  .answer = answer_metrics,
	  .asks = ASKS_MONITOR | ASKS_CGROUPS | ASKS_DEPTH },
	{ .path = "/api/monitors",
	  .media_type = "application/json",
	  .answer = answer_monitors,
	  .asks = ASKS_MONITOR },
	{ .path = "/debug/pprof/profile",
	  .answer = answer_profile,
	  .asks = ASKS_MONITOR | ASKS_CGROUPS | ASKS_PROFILE,
	  .format = "pprof" },
	{ .path = "/profile",
	  .answer = answer_profile,
	  .asks = ASKS_MONITOR | ASKS_CGROUPS | ASKS_PROFILE | ASKS_FORMAT,
	  .format = "text" },
};

const struct route *route_by_path(const char *path)
{
	for_each_row(route, routes)
		if (streq(path, route->path))
			return route;
	return NULL;
}
