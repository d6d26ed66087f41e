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
	{ "/", "text/html; charset=utf-8", view_page },
	{ "/view.css", STYLE, view_style },
	{ "/view.js", SCRIPT, view_script },
	{ "/timeline.js", SCRIPT, timeline_script },
	{ "/tree.js", SCRIPT, tree_script },
	{ "/flamegraph.css", STYLE, flamegraph_style },
	{ "/flamegraph.js", SCRIPT, flamegraph_script },
	{ "/healthz", "text/plain; charset=utf-8", NULL, answer_health, ASKS_MONITOR,
	  .needs_no_token = true },
	{ "/metrics", "text/plain; version=0.0.4; charset=utf-8", NULL, answer_metrics,
	  ASKS_MONITOR | ASKS_CGROUPS | ASKS_DEPTH },
	{ "/api/monitors", "application/json", NULL, answer_monitors, ASKS_MONITOR },
	{ "/debug/pprof/profile", NULL, NULL, answer_profile,
	  ASKS_MONITOR | ASKS_CGROUPS | ASKS_PROFILE, "pprof" },
	{ "/profile", NULL, NULL, answer_profile,
	  ASKS_MONITOR | ASKS_CGROUPS | ASKS_PROFILE | ASKS_FORMAT, "text" },
};

const struct route *route_by_path(const char *path)
{
	for_each_row(route, routes)
		if (streq(path, route->path))
			return route;
	return NULL;
}
