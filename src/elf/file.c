// SPDX-License-Identifier: MIT
#include "elf/file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <zstd.h>

#include "elf/sections.h"

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

static int read_code_segments(struct elf_file *file)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X))
			continue;
		if (grow_array(&file->code, file->code_count, sizeof(*file->code)))
			return -ENOMEM;
		file->code[file->code_count++] = (struct segment){ .address = segment.p_vaddr,
								   .offset = segment.p_offset,
								   .size = segment.p_filesz };
	}
	return 0;
}

static bool has_code_section(const struct elf_file *file)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR)
			return true;
	return false;
}

/* On failure the file stays as it is, with no sections. */
static void restore_sections(struct elf_file *file)
{
	size_t size;
	AUTO(free_ptr) void *copy = sections_rebuild(file, &size);
	Elf *elf;

	if (!copy || grow_array(&file->buffers, file->buffer_count, sizeof(void *)))
		return;
	elf = elf_memory(copy, size);
	if (!elf)
		return;
	elf_end(TAKE(file->elf, elf));
	file->buffers[file->buffer_count++] = TAKE_PTR(copy);
}

static void read_image(struct elf_file *file)
{
	struct image *image = &file->image;
	const unsigned char *id;
	ssize_t size = dwelf_elf_gnu_build_id(file->elf, (const void **)&id);
	const char *link = dwelf_elf_gnu_debuglink(file->elf, &image->link_crc);

	for (ssize_t i = 0; i < size && 2 * (size_t)size < sizeof(image->build_id); i++)
		sprintf(&image->build_id[2 * i], "%02x", id[i]);
	if (link && strlen(link) < sizeof(image->link) && !strpbrk(link, "/\n"))
		memcpy(image->link, link, strlen(link));
	for (size_t i = 0; i < MIN(file->code_count, MAX_SEGMENTS); i++)
		image->code[i] = file->code[i];
}

int elf_file_open(int fd, struct elf_file *ret)
{
	AUTO(elf_file_close) struct elf_file file = { .fd = fd };
	GElf_Ehdr header;

	if (fd < 0)
		return fd;
	elf_version(EV_CURRENT);
	/* With mmap, a file that is truncated meanwhile would raise SIGBUS. */
	file.elf = elf_begin(fd, ELF_C_READ, NULL);
	if (!file.elf || !gelf_getehdr(file.elf, &header))
		return -ENOEXEC;
	file.machine =
		header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_ident[EI_DATA] == ELFDATA2LSB ?
			header.e_machine :
			EM_NONE;
	if (read_code_segments(&file))
		return -ENOMEM;
	if (file.machine != EM_NONE && file.code_count && !has_code_section(&file))
		restore_sections(&file);
	read_image(&file);
	*ret = TAKE(file, NO_ELF_FILE);
	return 0;
}

int elf_file_open_vdso(struct elf_file *ret)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	AUTO(close_fd) int fd = header ? memfd_create("vdso", MFD_CLOEXEC) : -1;
	ssize_t size =
		header ?
			(ssize_t)(header->e_shoff + (size_t)header->e_shnum * header->e_shentsize) :
			0;

	if (fd < 0 || write(fd, header, size) != size)
		return -ENOENT;
	return elf_file_open(TAKE_FD(fd), ret);
}

void elf_file_close(struct elf_file *file)
{
	elf_end(file->elf);
	close_fd(&file->fd);
	while (file->buffer_count)
		free(file->buffers[--file->buffer_count]);
	free(file->buffers);
	free(file->code);
	*file = NO_ELF_FILE;
}

const char *elf_section_name(const struct elf_file *file, const GElf_Shdr *header)
{
	size_t names;

	if (elf_getshdrstrndx(file->elf, &names))
		return "";
	return elf_strptr(file->elf, names, header->sh_name) ?: "";
}

Elf_Scn *elf_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
		    streq(elf_section_name(file, header), name))
			return section;
	return NULL;
}

/* libelf supports zstd only from 0.189 on. This leaves the section as if it were not compressed. */
static bool unpack_zstd(struct elf_file *file, Elf_Scn *section, GElf_Shdr *header, size_t size)
{
	Elf_Data *data = elf_getdata(section, NULL);
	size_t skipped = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT);
	AUTO(free_ptr) void *buffer = malloc(size);

	if (!data || !buffer || data->d_size < skipped ||
	    grow_array(&file->buffers, file->buffer_count, sizeof(void *)) ||
	    ZSTD_decompress(buffer, size, (char *)data->d_buf + skipped, data->d_size - skipped) !=
		    size)
		return false;
	data->d_buf = file->buffers[file->buffer_count++] = TAKE_PTR(buffer);
	data->d_size = header->sh_size = size;
	data->d_type = header->sh_type == SHT_SYMTAB ? ELF_T_SYM : ELF_T_BYTE;
	header->sh_flags &= ~SHF_COMPRESSED;
	return gelf_update_shdr(section, header);
}

Elf_Data *elf_section_data(struct elf_file *file, Elf_Scn *section)
{
	GElf_Shdr header;
	GElf_Chdr packed;
	Elf_Data *data;

	if (!section || !gelf_getshdr(section, &header) || header.sh_size > MAX_SECTION_SIZE)
		return NULL;
	if (header.sh_flags & SHF_COMPRESSED &&
	    (!gelf_getchdr(section, &packed) || packed.ch_size > MAX_SECTION_SIZE ||
	     (packed.ch_type == ELFCOMPRESS_ZSTD ?
		      !unpack_zstd(file, section, &header, packed.ch_size) :
		      elf_compress(section, 0, 0) < 0)))
		return NULL;
	data = elf_getdata(section, NULL);
	return data && data->d_buf && data->d_size ? data : NULL;
}

bool elf_code_offset(const struct elf_file *file, __u64 address, __u64 size, __u64 *ret)
{
	for (size_t i = 0; i < file->code_count; i++) {
		const struct segment *segment = &file->code[i];
		const __u64 within = address - segment->address;

		if (within < segment->size && size <= segment->size - within) {
			*ret = segment->offset + within;
			return true;
		}
	}
	return false;
}

bool elf_segment_from(const struct elf_file *file, __u64 address, struct segment *ret)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		const __u64 within = address - segment.p_vaddr;

		if (segment.p_type == PT_LOAD && within < segment.p_filesz) {
			*ret = (struct segment){ .address = address,
						 .offset = segment.p_offset + within,
						 .size = segment.p_filesz - within };
			return true;
		}
	}
	return false;
}

bool elf_read_code(const struct elf_file *file, __u64 address, void *code, size_t size)
{
	__u64 offset;

	return elf_code_offset(file, address, size, &offset) &&
	       pread(file->fd, code, size, (off_t)offset) == (ssize_t)size;
}

__u64 elf_read_pointer(struct elf_file *file, const GElf_Shdr *home, __u64 offset)
{
	const __u32 relative = file->machine == EM_AARCH64 ? R_AARCH64_RELATIVE : R_X86_64_RELATIVE;
	__u64 pointer = 0;
	GElf_Shdr header;
	GElf_Rela entry;

	if (offset >= home->sh_size || pread(file->fd, &pointer, sizeof(pointer),
					     (off_t)(home->sh_offset + offset)) != sizeof(pointer))
		return 0;
	/* Some linkers leave the word zero, and put the address only in its relocation. */
	for (Elf_Scn *section = NULL; !pointer && (section = elf_nextscn(file->elf, section));) {
		Elf_Data *data = gelf_getshdr(section, &header) && header.sh_type == SHT_RELA ?
					 elf_section_data(file, section) :
					 NULL;

		for (int i = 0; !pointer && gelf_getrela(data, i, &entry); i++)
			if (entry.r_offset == home->sh_addr + offset &&
			    GELF_R_TYPE(entry.r_info) == relative)
				pointer = entry.r_addend;
	}
	return pointer;
}

void elf_write_needs(struct elf_file *file, FILE *out)
{
	const char *directories = "";
	GElf_Shdr header = {};
	Elf_Data *data = elf_section_data(file, elf_section(file, ".interp", &header));
	GElf_Dyn entry;

	if (data)
		fprintf(out, ":%.*s\n", (int)data->d_size, (char *)data->d_buf);
	data = elf_section_data(file, elf_section(file, ".dynamic", &header));
	for (int i = 0; gelf_getdyn(data, i, &entry); i++)
		if (entry.d_tag == DT_RUNPATH || entry.d_tag == DT_RPATH)
			directories = elf_strptr(file->elf, header.sh_link, entry.d_un.d_val) ?: "";
	for (int i = 0; gelf_getdyn(data, i, &entry); i++)
		if (entry.d_tag == DT_NEEDED)
			fprintf(out, "%s:%s\n", directories,
				elf_strptr(file->elf, header.sh_link, entry.d_un.d_val) ?: "");
}
