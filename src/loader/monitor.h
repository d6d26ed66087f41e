/* SPDX-License-Identifier: MIT */
/* A monitor's kernel objects, as descriptors. Functions here log their failures. */
#pragma once

#include <sys/mman.h>

#include <bpf/bpf.h>

#include "base/files.h"
#include "loader/history.h"
#include "loader/stores.h"
#include "reader/pins.h"
#include "sync/sync.h"

#include "bpf/shared/private.h"

/*
 * A directory in private/. A process locks it while it changes the unwind tables or the module
 * list. Release 78fa68b locks it by this name.
 */
#define SYNC_LOCK "upkeep"

enum object {
	/* The shared maps come first, in the order of enum perfpin_map. */
	OBJECT_CONTROL = SHARED_MAPS,
	OBJECT_WRITERS,
	OBJECT_CACHE,
	OBJECT_PLACES,
	OBJECT_SLOT_INDEX,
	OBJECT_NOTICES,
	OBJECT_CATALOG,
	OBJECT_POOL,
	OBJECT_MODULES,
	OBJECT_COMMIT,
	OBJECT_SYNCED_FILES, /* missing in a monitor of release 78fa68b, until it is upgraded */
	/*
	 * The objects above are pinned. Those below belong to one generation, whose links keep them
	 * alive.
	 */
	PINNED_OBJECTS,
	OBJECT_COUNTERS = PINNED_OBJECTS,
	OBJECT_SAMPLER,
	OBJECT_TRACER,
	OBJECT_HEARTBEAT,
	OBJECT_UNLOAD,
	OBJECT_SCAN,
	OBJECT_REFRESH,
	OBJECT_THREADS, /* the link of the task iterator */
	OBJECT_SWITCH,	/* the programs from here to OBJECT_EXIT attach to tracepoints */
	OBJECT_MOVE,
	OBJECT_MKDIR,
	OBJECT_RMDIR,
	OBJECT_EMPTY,
	OBJECT_EXIT,
	OBJECT_RX,
	OBJECT_TX,
	OBJECT_CONNECT,
	OBJECTS,
};

struct monitor {
	int fds[OBJECTS];
	int history[HISTORY_PINS];
	struct mapped_array control;
	struct perfpin_meta meta; /* what the next commit will publish */
	struct perfpin_cpus banks;
	struct store stores[STORES]; /* the first is unused */

	/*
	 * Where the monitor is pinned. If this is empty, its links are held below, and it ends with
	 * this process.
	 */
	char directory[PATH_MAX];
	int *links;
	size_t link_count;

	/* Pinned hardware counters of the new generation that have found no room on the PMU. */
	int *waiting_counters;
	size_t waiting_count;
};

void monitor_init(struct monitor *monitor);
void monitor_release(struct monitor *monitor);

static inline int monitor_map_control(struct monitor *monitor)
{
	return array_map(monitor->fds[OBJECT_CONTROL], PROT_READ | PROT_WRITE, &monitor->control);
}

static inline struct control *monitor_control(const struct monitor *monitor)
{
	return monitor->control.base;
}

/* Opens the monitor as a reader would. cache is the operator's --cache, or NULL. */
int monitor_read(const struct monitor *monitor, const char *cache, struct perfpin_reader **ret);

/* programs.c */

/*
 * Loads this binary's programs as a new generation for monitor->meta, on the monitor's maps, or on
 * new ones if it has none yet. Attaches nothing.
 */
int monitor_load(struct monitor *monitor);

/* Gives each entry of a new health map its CPU. The first entry is otherwise *first. */
int health_init(const struct monitor *monitor, int fd, __u32 banks,
		const struct perfpin_health *first);

/* Fills in the settings that follow from monitor->meta, without probing the kernel. */
int monitor_make_settings(const struct monitor *monitor, struct sampler_settings *settings);

/* Makes sure that unprivileged readers can name kernel frames. Warns if they cannot. */
void monitor_cache_symbols(const struct monitor *monitor, const char *given_cache);

/* Returns a descriptor of the kernel's symbol table in that cache. Does not log. */
int open_kernel_symbols(const struct perfpin_meta *meta, const char *cache);

/* attach.c */

/* Opens the loaded generation's events on every selected CPU that is online, and links to them. */
int monitor_attach(struct monitor *monitor);

/* counters.c */

/* Takes over those of one CPU's enabled counters that the PMU had no room for, leaving -1. */
int monitor_note_waiting_counters(struct monitor *monitor, int *fds, size_t count);

/* Call this once the old generation is unpinned. It starts those counters when there is room. */
void monitor_start_waiting_counters(struct monitor *monitor);

/* hooks.c */

/* Runs an iterator program that writes nothing over all its objects. Does not log. */
int run_iterator(int program, const struct bpf_link_create_opts *opts);

/*
 * Attaches the loaded generation to the scheduler, cgroups and sockets, and gives each existing
 * cgroup an accounting slot.
 */
int monitor_hook(struct monitor *monitor);

/*
 * Call this after a commit. It moves each CPU's accounting from the old generation, or 0 if there
 * was none, to the new one.
 */
void monitor_hand_over_accounts(const struct monitor *monitor, __u32 old_generation);

/* tables.c */

/* Maps the monitor's unwind tables for writing. cache is the operator's --cache, or NULL. */
int monitor_open_sync(const struct monitor *monitor, const char *cache,
		      struct sync_state *sync_state);

/* Runs one pass of `sync` on the monitor. */
void monitor_keep_up(const struct monitor *monitor, const char *cache,
		     const struct sync_scope *scope);

/* exits.c */

/* Call this after a pass of `sync`. It unwinds the saved stacks that new tables may finish. */
void monitor_finish_stacks(struct monitor *monitor);

/* generation.c */

/*
 * Attaches the loaded programs, and then switches over to them and to monitor->meta in one step.
 * On failure nothing has changed.
 */
int monitor_advance(struct monitor *monitor);

/*
 * Makes the programs stop recording, and tells readers that the monitor has stopped. Does not log.
 */
int monitor_retire(struct monitor *monitor);

/* pinning.c */

/* Returns the enum object of the pinned map with that name, or -ENOENT. */
int pinned_object_by_name(const char *name);

/* Pins the objects that outlive a generation in monitor->directory, which must not exist. */
int monitor_pin(const struct monitor *monitor);

/* Pins one more object in a monitor that is pinned already. Does not log. */
int monitor_pin_object(const struct monitor *monitor, int object);

/* Returns the descriptor of the pinned map that has this name in the programs, or -ENOENT. */
int monitor_pinned_map(const struct monitor *monitor, const char *name);

/*
 * Opens the monitor that is pinned there. Does not log. Returns -EPROTO if it has another ABI
 * version.
 */
int monitor_open(struct monitor *monitor, const char *directory);

/* Keeps a link for as long as the generation in monitor->meta. Takes the descriptor. */
PRINTF(3) int monitor_keep_link(struct monitor *monitor, int link, const char *name_format, ...);

/*
 * Keeps a link to a socket hook. Such a link outlives generations, and is removed when --net is
 * turned off.
 */
int monitor_keep_net_link(struct monitor *monitor, int link, const char *name);

/*
 * Opens the link or program that was pinned under that name. generation is 0 for a socket hook.
 * Does not log.
 */
int monitor_open_kept(const struct monitor *monitor, __u32 generation, const char *name);

/* Gives the committed readers group access to the pins. Does not log. */
int monitor_grant(const struct monitor *monitor);

/*
 * Unpins every generation but the committed one, and gives the committed readers group access to
 * the pins.
 */
int monitor_tidy(const struct monitor *monitor);
