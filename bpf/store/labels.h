/* SPDX-License-Identifier: MIT */
/*
 * The record of a sample's labels. A copy of the process's record refers to it, so samples with
 * different labels are counted apart, and a reader that knows no labels still finds them all.
 */
#pragma once

#include "store/functions.h"

#define LABELS_START  offsetof(struct perfpin_labels_record, text)
#define OMITTED_SHIFT 16
#define MAX_OMITTED   0xffff

struct user_text {
	__u64 address;
	__u64 size;
};

/* This is a constant, so with labels off the verifier removes all their code. */
static __always_inline bool labels_are_on(void)
{
	return settings.app_labels;
}

/* Until labels_intern(), the draft's size is exact and its value is the number of labels. */
static __always_inline void labels_begin(union draft *draft)
{
	draft->words[0] = record_header(PERFPIN_RECORD_LABELS, LABELS_START, 0);
	for (__u32 i = 1; i < LABELS_START / 8; i++)
		draft->words[i] = 0;
}

static __always_inline __u8 *draft_byte(union draft *draft, __u64 offset)
{
	return (__u8 *)draft + bounded(offset, PERFPIN_RECORD_SIZE);
}

/* Adds a label from the process's memory, unless it is unreadable or does not fit. */
static __always_inline void label_append(union draft *draft, struct user_text key,
					 struct user_text value)
{
	const __u64 value_size = MIN(value.size, PERFPIN_MAX_LABEL_VALUE);
	const __u64 start = draft->header.size, key_start = start + 2;
	const __u64 end = key_start + key.size + value_size;

	if (draft->header.value >= PERFPIN_MAX_STORED_LABELS || key.size > PERFPIN_MAX_LABEL_KEY ||
	    end > sizeof(draft->labels))
		return;
	if (read_user(draft_byte(draft, key_start), bounded(key.size, PERFPIN_MAX_LABEL_KEY + 1),
		      key.address) ||
	    read_user(draft_byte(draft, key_start + key.size),
		      bounded(value_size, PERFPIN_MAX_LABEL_VALUE + 1), value.address))
		return;
	if (value.size > value_size)
		__builtin_memset(draft_byte(draft, end - 3), '.', 3);
	draft_byte(draft, start)[0] = key.size;
	draft_byte(draft, start)[1] = value_size;
	draft->header.size = end;
	draft->header.value++;
}

/* Makes the draft the sample's labels, unless it is empty. The application had set total labels. */
static __always_inline void labels_intern(struct scratch *s, __u32 total)
{
	union draft *draft = &s->builder.draft;
	const __u32 stored = draft->header.value;

	if (!(total | draft->words[1] | draft->words[2]))
		return;
	if (total > stored)
		draft->header.value |= MIN(total - stored, MAX_OMITTED) << OMITTED_SHIFT;
	/* The padding is part of the key. */
	__builtin_memset(draft_byte(draft, draft->header.size), 0, 7);
	draft->header.size = (draft->header.size + 7) & ~7;
	intern_draft(s);
	s->sample.labels = ring_ref(s->builder.file_position);
}

/* Interns the known process's record with the sample's labels, as the builder's file_position. */
__global int intern_labelled_process(struct scratch *s, const struct known_process *known)
{
	const struct writer *writer;
	struct perfpin_block *block;

	if (!labels_are_on() || !s || !known || !(writer = array_at(&writers, s->sample.bank)))
		return false;
	block = ring_block(&s->sample, writer, known->position);
	if (!block)
		return false;
	for (__u32 i = 0; i < sizeof(struct perfpin_process_record) / 8; i++)
		s->builder.draft.words[i] = *block_word(block, known->position, i);
	s->builder.draft.process.reserved = s->sample.labels;
	intern_draft(s);
	return true;
}

/* Returns the position of the process record that the sample's count is to refer to. */
static __always_inline __u64 process_of_sample(struct scratch *s, const struct known_process *known)
{
	if (labels_are_on() && s->sample.labels && intern_labelled_process(s, known))
		return s->builder.file_position;
	return known->position;
}
