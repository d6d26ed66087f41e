// SPDX-License-Identifier: MIT
/* The web view of one profile, as a file that needs no server and fetches nothing. */
#include "formats/html.h"

#include "formats/call_tree.h"

EMBED(offline_page, "src/formats/view/offline.html");
EMBED(view_style, "src/formats/view/view.css");
EMBED(address_script, "src/formats/view/address.js");
EMBED(call_tree_script, "src/formats/view/call_tree.js");
EMBED(dom_script, "src/formats/view/dom.js");
EMBED(figures_script, "src/formats/view/figures.js");
EMBED(flame_script, "src/formats/view/flame.js");
EMBED(functions_script, "src/formats/view/functions.js");
EMBED(offline_script, "src/formats/view/offline.js");
EMBED(panes_script, "src/formats/view/panes.js");
EMBED(timeline_script, "src/formats/view/timeline.js");
EMBED(zone_script, "src/formats/view/zone.js");

/*
 * A module inside a page cannot import another, so these are joined into one. Each must come after
 * those that it imports, and no two may declare the same name at their top level.
 */
static const char *const modules[] = {
	address_script, call_tree_script, dom_script,	figures_script,	 zone_script,
	flame_script,	functions_script, panes_script, timeline_script, offline_script,
};

static void write_without_imports(const char *script, FILE *out)
{
	while (*script) {
		const char *end = strchrnul(script, '\n');

		if (!after_prefix(script, "import "))
			fprintf(out, "%.*s\n", (int)(end - script), script);
		script = *end ? end + 1 : end;
	}
}

int html_write(const struct profile *profile, FILE *out)
{
	int err;

	fprintf(out, "%s<style>\n%s</style>\n<script id=\"profile\" type=\"application/json\">\n",
		offline_page, view_style);
	err = call_tree_write(profile, out);
	if (err)
		return err;
	fputs("</script>\n<script type=\"module\">\n", out);
	for (size_t i = 0; i < ARRAY_SIZE(modules); i++)
		write_without_imports(modules[i], out);
	fputs("</script>\n</html>\n", out);
	return 0;
}
