/* SPDX-License-Identifier: MIT */
/*
 * Naming the frames of an entry as `perfpin report` does: kernel, native and runtime frames in one
 * stack. Names come from the symbol cache, through the agent's socket, or from a snapshot. No
 * binary is opened, and a frame that no symbol covers gets its file and offset, never a guess.
 */
#ifndef PERFPIN_SYMBOLIZER_H
#define PERFPIN_SYMBOLIZER_H

#include <perfpin/perfpin.h>

#ifdef __cplusplus
extern "C" {
#endif

/* It keeps the symbol tables that it has read, and belongs to one thread at a time. */
struct perfpin_symbolizer;

/* Keeps the native frames that only run a runtime's functions, like --interpreter-frames. */
#define PERFPIN_SYMBOLIZER_INTERPRETER_FRAMES 1

struct perfpin_symbolizer_opts {
	size_t size; /* sizeof this struct, as the caller compiled it */
	__u64 flags; /* any of PERFPIN_SYMBOLIZER_* */
	/*
	 * Returns the name that a symbol stands for, in memory from malloc(), or NULL to keep the
	 * symbol. Without this, C++ and Rust names stay mangled.
	 */
	char *(*demangle)(const char *symbol);
};

/* opts may be NULL. -EINVAL: an unknown flag. */
PERFPIN_API int perfpin_symbolizer_new(const struct perfpin_symbolizer_opts *opts,
				       struct perfpin_symbolizer **ret);
PERFPIN_API void perfpin_symbolizer_free(struct perfpin_symbolizer *symbolizer);

enum perfpin_name_flag {
	PERFPIN_NAME_KERNEL = 1 << 0,
	PERFPIN_NAME_UNKNOWN = 1 << 1,	 /* the name is file+0xoffset or [unresolved] */
	PERFPIN_NAME_TRUNCATED = 1 << 2, /* no function: [truncated] stands for missing frames */
	PERFPIN_NAME_STATE = 1 << 3,	 /* no function: the state of a wait, such as [sleeping] */
};

/*
 * No string is NULL; what is not known is empty or 0. Each is UTF-8 without control characters,
 * with \xNN for any other byte.
 */
struct perfpin_named_frame {
	const char *name;     /* as in a report, such as "malloc" or "Queue.get (queue.py)" */
	const char *function; /* the same without the file */
	const char *path;     /* of the binary, or of a runtime's source file */
	const char *build_id; /* of the binary, in hexadecimal */
	__u64 address;	      /* as linked, which is what a debug file needs; else the offset */
	__u32 line;	      /* that a runtime's function is running */
	__u32 flags;	      /* enum perfpin_name_flag */
	enum perfpin_language language;
	__u32 reserved;
	__u64 later[2];
};

struct perfpin_named_stack {
	const struct perfpin_named_frame *frames; /* innermost first */
	size_t depth;
	/* What a wait was for, as reports say it: "lock", "disk", "idle" and so on. Else NULL. */
	const char *wait_kind;
};

/*
 * Names an entry that reader has given. Call it from the visitor. The result is valid until the
 * symbolizer's next call. For a report's stacks, open the reader with PERFPIN_READ_DEEP_STACKS and
 * PERFPIN_READ_RUNTIME_FRAMES. -EINVAL: the entry is a loss.
 *
 * The first frame in each file reads its table, and may wait for the agent to make it. A table
 * that is not in the cache is looked for again after a second.
 */
PERFPIN_API int perfpin_symbolizer_name(struct perfpin_symbolizer *symbolizer,
					struct perfpin_reader *reader,
					const struct perfpin_entry *entry,
					const struct perfpin_named_stack **ret);

/* Does the same, and gives "comm;outermost;...;innermost" as `perfpin report -f folded` does. */
PERFPIN_API int perfpin_symbolizer_fold(struct perfpin_symbolizer *symbolizer,
					struct perfpin_reader *reader,
					const struct perfpin_entry *entry, const char **ret);

#ifdef __cplusplus
}
#endif

#endif /* PERFPIN_SYMBOLIZER_H */
