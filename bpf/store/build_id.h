/* SPDX-License-Identifier: MIT */
/*
 * Reading a file's build id from the ELF header that the current process has mapped. With it, a
 * reader can find the debug file of a binary that it cannot open, such as a dead container's.
 */
#pragma once

#include "store/ring.h"

/* Between a file's header and its code lie at most this many mappings and gaps. */
#define MAX_MAPPINGS_BEFORE_CODE 6
#define MAX_ELF_SEGMENTS	 32
#define MAX_ELF_NOTES		 8 /* in one segment */

#define ELF_INFO_WORDS (sizeof(struct perfpin_elf_info) / 8)

/* Whether the lookup has found the start of that file, with no page that the process has written. */
static __always_inline bool is_header_mapping(const struct lookup *lookup, __u64 file)
{
	const struct vm_area_struct *vma = (void *)lookup->entry;

	return vma && lookup->file == file && !lookup->page_offset && !BPF_CORE_READ(vma, anon_vma);
}

/* Goes down from an address in the file's code. Returns whether it found the header's mapping. */
static __always_inline bool find_header_mapping(struct lookup *lookup, __u64 file, __u64 address)
{
	for (int i = 0; i <= MAX_MAPPINGS_BEFORE_CODE; i++) {
		if (lookup_checked(lookup, address) == LOOKUP_BUSY)
			return false;
		if (is_header_mapping(lookup, file))
			return true;
		address = lookup->first - 1;
	}
	return false;
}

/* Reads from that offset in the file, but never beyond the header's mapping. */
static __always_inline bool elf_read(const struct elf_reader *elf, void *to, __u32 size,
				     __u64 offset)
{
	const __u64 mapped = elf->lookup.end - elf->lookup.start;

	return offset < mapped && size <= mapped - offset &&
	       !read_user(to, size, elf->lookup.start + offset);
}

/* Looks for the build id among the notes of elf->segment. */
static __always_inline void elf_read_notes(struct elf_reader *elf)
{
	const __u64 padding = elf->segment.p_align == 8 ? 7 : 3;
	const struct elf64_note *note = &elf->note;
	__u64 at = 0, size;

	for (int i = 0; i < MAX_ELF_NOTES && at + sizeof(*note) <= elf->segment.p_filesz; i++) {
		if (!elf_read(elf, &elf->note, sizeof(*note), elf->segment.p_offset + at))
			return;
		at = (at + offsetof(struct elf64_note, name) + note->n_namesz + padding) & ~padding;
		size = note->n_descsz;
		if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 &&
		    note->name == ELF_NOTE_GNU) {
			barrier_var(size);
			if (size <= sizeof(elf->info.build_id) &&
			    elf_read(elf, elf->info.build_id, size, elf->segment.p_offset + at))
				elf->info.build_id_size = size;
			return;
		}
		at = (at + size + padding) & ~padding;
	}
}

/* Takes what elf->info needs from the program header at that offset. False if it is not there. */
__global int elf_read_segment(struct elf_reader *elf, __u64 offset)
{
	const struct elf64_segment *segment;

	if (!elf || !elf_read(elf, &elf->segment, sizeof(elf->segment), offset))
		return false;
	segment = &elf->segment;
	if (segment->p_type == PT_NOTE && !elf->info.build_id_size)
		elf_read_notes(elf);
	else if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
		 elf->info.segments < PERFPIN_MAX_CODE_SEGMENTS)
		elf->info.code[bounded(elf->info.segments++, PERFPIN_MAX_CODE_SEGMENTS)] =
			(struct perfpin_code_segment){ .address = segment->p_vaddr,
						       .offset = segment->p_offset,
						       .size = segment->p_filesz };
	return true;
}

/* Fills elf->info from the header's mapping. Returns false if its page is not in memory. */
__global int elf_read_header(struct elf_reader *elf)
{
	__u64 offset, count;

	if (!elf || !elf_read(elf, &elf->header, sizeof(elf->header), 0))
		return false;
	elf->info = (struct perfpin_elf_info){};
	if (elf->header.magic != ELF_MAGIC || elf->header.class != ELFCLASS64 ||
	    elf->header.e_phentsize != sizeof(elf->segment))
		return true;
	offset = elf->header.e_phoff;
	count = elf->header.e_phnum;
	for (__u32 i = 0; i < MAX_ELF_SEGMENTS && i < count; i++)
		if (!elf_read_segment(elf, offset + i * sizeof(elf->segment)))
			return false;
	return true;
}

/*
 * Fills s->elf.info for the file that the lookup has found. Returns false if its header cannot be
 * read now. A process that is starting will soon touch that page. A forked worker may never do so,
 * so an older process tries only once a second.
 */
static __always_inline bool read_elf_info(struct scratch *s, const struct lookup *code)
{
	const struct task_struct *task = sampled_task();
	const __u64 hash = (code->file + read_field(task, tgid)) * HASH_MULTIPLIER,
		    now_ns = s->sample.time_ns;
	struct elf_reader *elf = &s->elf;
	__u64 *retry_ns = &elf->retry_ns[bounded(hash >> 48, ARRAY_SIZE(elf->retry_ns))];
	__u64 start;

	if (settings.use_find_vma || now_ns < *retry_ns)
		return false;
	if (find_header_mapping(&elf->lookup, code->file, code->start) && elf_read_header(elf)) {
		/* Another thread may have mapped something else there meanwhile. */
		start = elf->lookup.start;
		if (lookup_checked(&elf->lookup, start) != LOOKUP_BUSY &&
		    is_header_mapping(&elf->lookup, code->file) && elf->lookup.start == start)
			return true;
	}
	if (now_ns - read_field(task, group_leader, start_boottime) > NSEC_PER_SEC)
		*retry_ns = now_ns + NSEC_PER_SEC;
	return false;
}

/* Appends s->elf.info to the file record in the draft, unless a very long path leaves no room. */
__global int elf_info_to_draft(struct scratch *s)
{
	union draft *draft;
	__u64 words;

	if (!s || !s->elf.info.build_id_size)
		return 0;
	draft = &s->builder.draft;
	words = draft->header.size / 8;
	if (words + ELF_INFO_WORDS > RECORD_WORDS)
		return 0;
	for (__u32 i = 0; i < ELF_INFO_WORDS; i++)
		draft->words[bounded(words + i, RECORD_WORDS)] = ((const __u64 *)&s->elf.info)[i];
	draft->header.size += sizeof(s->elf.info);
	return 0;
}
