/* SPDX-License-Identifier: MIT */
/*
 * Reads the pprof labels of the goroutine that a thread is working for, even on its system stack or
 * in a system call. A set of labels never changes once a goroutine has it.
 */
#pragma once

#include "sample/thread_context.h"

/* runtime.hmap, up to Go 1.23. */
struct go_map {
	__u64 count;
	__u8 flags;
	__u8 log2_buckets;
	__u8 unused[6];
	__u64 buckets;
};

#define BUCKET_SLOTS 8

struct go_bucket {
	__u8 hashes[BUCKET_SLOTS];
	struct user_text keys[BUCKET_SLOTS];
	struct user_text values[BUCKET_SLOTS];
	__u64 overflow;
};

#define FIRST_HASH  5 /* lower values mark a slot that has no key */
#define MAX_BUCKETS 4 /* a map with more has over 26 labels */

/* Takes the addresses of two Go strings. */
__global int go_label_append(struct scratch *s, __u64 key_at, __u64 value_at)
{
	struct user_text key, value;

	if (labels_are_on() && s && !read_user(&key, sizeof(key), key_at) &&
	    !read_user(&value, sizeof(value), value_at))
		label_append(&s->builder.draft, key, value);
	return 0;
}

__global int go_bucket_append(struct scratch *s, __u64 bucket)
{
	__u64 hashes;

	if (!labels_are_on() || !s || !bucket)
		return 0;
	hashes = user_word(bucket);
	for (__u64 i = 0; i < BUCKET_SLOTS; i++, hashes >>= 8) {
		const __u64 slot = bucket + i * sizeof(struct user_text);

		if ((__u8)hashes >= FIRST_HASH)
			go_label_append(s, slot + offsetof(struct go_bucket, keys),
					slot + offsetof(struct go_bucket, values));
	}
	return 0;
}

/* These two return how many labels the goroutine has. */
static __always_inline __u32 read_label_map(struct scratch *s, __u64 labels)
{
	struct go_map map;

	if (read_user(&map, sizeof(map), user_word(labels)) || !map.count)
		return 0;
	for (__u32 i = 0; i < MAX_BUCKETS && !(i >> map.log2_buckets); i++) {
		const __u64 bucket = map.buckets + i * sizeof(struct go_bucket);

		go_bucket_append(s, bucket);
		if (map.count > BUCKET_SLOTS)
			go_bucket_append(s,
					 user_word(bucket + offsetof(struct go_bucket, overflow)));
	}
	return map.count;
}

static __always_inline __u32 read_label_slice(struct scratch *s, __u64 labels)
{
	struct {
		__u64 first;
		__u64 count;
	} slice;

	if (read_user(&slice, sizeof(slice), labels))
		return 0;
	for (__u64 i = 0; i < PERFPIN_MAX_STORED_LABELS && i < slice.count; i++) {
		const __u64 key = slice.first + i * 2 * sizeof(struct user_text);

		go_label_append(s, key, key + sizeof(struct user_text));
	}
	return slice.count;
}

/* C code and assembly may use g's register for other things, but only x86-64 always has a copy. */
static __always_inline __u64 current_g(const struct scratch *s, const struct label_source *source)
{
#ifdef __TARGET_ARCH_x86
	return user_word(thread_pointer() + source->go_g);
#else
	return s->unwinder.walk.registers[DWARF_GO_G];
#endif
}

/* Adds the labels to the draft. Returns how many the goroutine has. */
__global int read_go_labels(struct scratch *s, const struct label_source *source)
{
	__u64 g, thread, goroutine, labels;

	if (!labels_are_on() || !s || !source || source->go_layout == GO_LABELS_NONE)
		return 0;
	g = current_g(s, source);
	thread = g ? user_word(g + G_M) : 0;
	goroutine = thread ? user_word(thread + source->go_curg) : 0;
	if (!goroutine || user_word(goroutine + G_M) != thread)
		return 0;
	labels = user_word(goroutine + source->go_labels);
	if (!labels)
		return 0;
	return (int)(source->go_layout == GO_LABELS_MAP ? read_label_map(s, labels) :
							  read_label_slice(s, labels));
}
