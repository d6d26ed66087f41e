// SPDX-License-Identifier: MIT
#include "formats/call_tree.h"
#include "formats/html.h"
#include "serve/http_request.h"

EMBED(view_page, "src/serve/view/index.html");
EMBED(view_script, "src/serve/view/view.js");
EMBED(lists_script, "src/serve/view/lists.js");
EMBED(selection_script, "src/serve/view/selection.js");
EMBED(server_script, "src/serve/view/server.js");
EMBED(share_script, "src/serve/view/share.js");
EMBED(tree_script, "src/serve/view/tree.js");

#define SCRIPT "text/javascript; charset=utf-8"
#define STYLE  "text/css; charset=utf-8"

static const struct exporter call_tree = {
	.name = "call-tree",
	.suffixes = { ".json" },
	.media_type = "application/json",
	.write = call_tree_write,
	.compares = true,
};

static const struct route routes[] = {
	{ .path = "/", .media_type = "text/html; charset=utf-8", .text = view_page },
	{ .path = "/view.css", .media_type = STYLE, .text = view_style },
	{ .path = "/view.js", .media_type = SCRIPT, .text = view_script },
	{ .path = "/address.js", .media_type = SCRIPT, .text = address_script },
	{ .path = "/call_tree.js", .media_type = SCRIPT, .text = call_tree_script },
	{ .path = "/dom.js", .media_type = SCRIPT, .text = dom_script },
	{ .path = "/figures.js", .media_type = SCRIPT, .text = figures_script },
	{ .path = "/flame.js", .media_type = SCRIPT, .text = flame_script },
	{ .path = "/functions.js", .media_type = SCRIPT, .text = functions_script },
	{ .path = "/lists.js", .media_type = SCRIPT, .text = lists_script },
	{ .path = "/panes.js", .media_type = SCRIPT, .text = panes_script },
	{ .path = "/selection.js", .media_type = SCRIPT, .text = selection_script },
	{ .path = "/server.js", .media_type = SCRIPT, .text = server_script },
	{ .path = "/share.js", .media_type = SCRIPT, .text = share_script },
	{ .path = "/timeline.js", .media_type = SCRIPT, .text = timeline_script },
	{ .path = "/tree.js", .media_type = SCRIPT, .text = tree_script },
	{ .path = "/zone.js", .media_type = SCRIPT, .text = zone_script },
	/* These two are those of the SVG format. The page does not load them. */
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
	{ .path = "/exits",
	  .media_type = "application/json",
	  .answer = answer_exits,
	  .asks = ASKS_MONITOR | ASKS_CGROUPS | ASKS_EXITS },
	{ .path = "/api/monitors",
	  .media_type = "application/json",
	  .answer = answer_monitors,
	  .asks = ASKS_MONITOR },
	{ .path = "/api/times",
	  .media_type = "application/json",
	  .answer = answer_times,
	  .asks = ASKS_TIMES },
	{ .path = "/threads",
	  .media_type = "application/json",
	  .answer = answer_threads,
	  .asks = ASKS_MONITOR | ASKS_CGROUPS | ASKS_STACKS },
	{ .path = "/api/call-tree",
	  .answer = answer_profile,
	  .asks = ASKS_MONITOR | ASKS_CGROUPS | ASKS_PROFILE | ASKS_DETAIL,
	  .own_format = &call_tree },
	{ .path = "/debug/pprof/profile",
	  .answer = answer_profile,
	  .asks = ASKS_MONITOR | ASKS_CGROUPS | ASKS_PROFILE,
	  .format = "pprof" },
	{ .path = "/profile",
	  .answer = answer_profile,
	  .asks = ASKS_MONITOR | ASKS_CGROUPS | ASKS_PROFILE | ASKS_DETAIL | ASKS_FORMAT,
	  .format = "text" },
};

const struct route *route_by_path(const char *path)
{
	for_each_row(route, routes)
		if (streq(path, route->path))
			return route;
	return NULL;
}
