// SPDX-License-Identifier: MIT
/* The names in CPU vendors' manuals. libpfm4 is loaded on demand, so nobody has to link it. */
#include <dlfcn.h>
#include <perfmon/pfmlib_perf_event.h>
#include <pthread.h>

#include "pmu/sources.h"

#define FUNCTION(name) __typeof__(pfm_##name) *name
#define LOAD(name)     (pfm.name = (__typeof__(pfm.name))dlsym(library, "pfm_" #name))

static struct {
	bool ready;
	FUNCTION(initialize);
	FUNCTION(strerror);
	FUNCTION(get_os_event_encoding);
	FUNCTION(get_pmu_info);
	FUNCTION(get_event_next);
	FUNCTION(get_event_info);
	FUNCTION(get_event_attr_info);
} pfm;

static void load_once(void)
{
	void *library = dlopen("libpfm.so.4", RTLD_NOW | RTLD_LOCAL);

	pfm.ready = library && LOAD(initialize) && LOAD(strerror) && LOAD(get_os_event_encoding) &&
		    LOAD(get_pmu_info) && LOAD(get_event_next) && LOAD(get_event_info) &&
		    LOAD(get_event_attr_info) && pfm.initialize() == PFM_SUCCESS;
}

static bool load(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load_once);
	return pfm.ready;
}

int vendor_find(struct event_parser *parser, const char *name, struct perfpin_event *event)
{
	struct perf_event_attr attr = { .size = sizeof(attr) };
	pfm_perf_encode_arg_t request = { .attr = &attr, .size = sizeof(request) };
	int result;

	if (!load())
		return -ENOENT;
	result = pfm.get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &request);
	if (result == PFM_ERR_NOTFOUND || result == PFM_ERR_INVAL)
		return -ENOENT;
	if (result != PFM_SUCCESS)
		return parser_fail(parser, -EINVAL,
				   "libpfm4 refuses '%s': %s; see 'perfpin events %.*s'", name,
				   pfm.strerror(result), (int)strcspn(name, ".:"), name);
	event->type = attr.type;
	event->config[0] = attr.config;
	event->config[1] = attr.config1;
	event->config[2] = attr.config2;
	/* libpfm4 takes modifiers in the middle of a name too. */
	event->exclude = (attr.exclude_user ? PERFPIN_CONTEXT_USER : 0) |
			 (attr.exclude_kernel ? PERFPIN_CONTEXT_KERNEL : 0);
	return 0;
}

static void list_masks(int index, event_visit_fn visit, void *context)
{
	pfm_event_info_t event = { .size = sizeof(event) };
	bool has_masks = false;
	char name[256];

	if (pfm.get_event_info(index, PFM_OS_PERF_EVENT, &event) != PFM_SUCCESS)
		return;
	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof(mask) };

		if (pfm.get_event_attr_info(index, i, PFM_OS_PERF_EVENT, &mask) != PFM_SUCCESS ||
		    mask.type != PFM_ATTR_UMASK)
			continue;
		snprintf(name, sizeof(name), "%s.%s", event.name, mask.name);
		visit(name, context);
		has_masks = true;
	}
	if (!has_masks)
		visit(event.name, context);
}

int vendor_list(struct event_parser *parser, event_visit_fn visit, void *context)
{
	if (!load())
		return parser_fail(parser, -ENOENT,
				   "vendors' event names are unknown without libpfm4; install it");
	for (pfm_pmu_t id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
		pfm_pmu_info_t pmu = { .size = sizeof(pmu) };

		if (pfm.get_pmu_info(id, &pmu) != PFM_SUCCESS || !pmu.is_present ||
		    pmu.type != PFM_PMU_TYPE_CORE)
			continue;
		for (int index = pmu.first_event; index >= 0; index = pfm.get_event_next(index))
			list_masks(index, visit, context);
	}
	return 0;
}
