/* SPDX-License-Identifier: MIT */
/* Layouts that the programs for exits share with the loader alone. */
#pragma once

#include <perfpin/exits.h>

/* Room for struct exit_state, for the memory budget. */
#define EXIT_STATE_SIZE 256

struct exit_settings {
	__u32 signal_notes;
	__u32 fault_notes;
	__u32 saved_stacks; /* in each bank, or 0 */
	__u32 stack_pages;  /* likewise, for their contents */
	__u32 uses_kprobe;
};

/*
 * The rest is the layout of the private map of pages, which is pinned, and so frozen. It begins
 * with the claims, the notes on signals and those on faults (see exits/signals.h). Then each bank
 * has a ring of saved stacks, and a ring of their contents.
 */
#define EXIT_PAGE_SIZE	4096
#define EXIT_PAGE_WORDS (EXIT_PAGE_SIZE / 8)
#define CLAIM_PAGES	2
#define MAX_STACK_PAGES 16

#define SIGNAL_NOTE_SIZE 56
#define FAULT_NOTE_SIZE	 312

#define NOTE_PAGES(count, size) (((count)-1) / (EXIT_PAGE_SIZE / (size)) + 1)

#define FIRST_SIGNAL_PAGE CLAIM_PAGES
#define FIRST_FAULT_PAGE(settings) \
	(FIRST_SIGNAL_PAGE + NOTE_PAGES((settings).signal_notes, SIGNAL_NOTE_SIZE))

#define SAVED_MAPPINGS	     56
#define SAVED_REGISTER_WORDS 34

struct saved_mapping {
	__u64 start;
	__u64 size;
	__u64 to_frame;
	struct perfpin_file_id file;
};

/* All that the unwinder needs of a process that has gone, besides the stack's contents. */
struct saved_stack {
	__u64 record;	  /* position of the exit record, or 0 if this is free */
	__u64 process;	  /* position of its process record */
	__u64 first_page; /* position of the contents in their ring; they do not wrap */
	__u64 start;	  /* their address */
	__u64 main_stack_start;
	__u32 pages;
	__u32 depth;	      /* of the best stack so far */
	__u32 catalog_serial; /* of the tables with which it was last tried, or 0 */
	__u32 mapping_count;
	__u64 reserved[2];
	__u64 registers[SAVED_REGISTER_WORDS]; /* a struct user_regs */
	struct saved_mapping mappings[SAVED_MAPPINGS];
};

union exit_page {
	__u64 words[EXIT_PAGE_WORDS];
	struct saved_stack stack;
};

PERFPIN_ASSERT_SIZE(saved_stack, 3928);

/* Indices in writer.reserved. */
enum {
	WRITER_STACKS_HEAD,
	WRITER_PAGES_HEAD,
};

/* The index of a bank's first saved stack. For the number of banks, it is the map's size. */
#define FIRST_EXIT_PAGE(settings, bank)                                                     \
	(FIRST_FAULT_PAGE(settings) + NOTE_PAGES((settings).fault_notes, FAULT_NOTE_SIZE) + \
	 (bank) * ((settings).saved_stacks + (settings).stack_pages))
