/* SPDX-License-Identifier: MIT */
/* What nearly every file needs: scope cleanup and a few macros. */
#pragma once

#include <dirent.h>
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include <linux/types.h>

#define ARRAY_SIZE(array)    (sizeof(array) / sizeof((array)[0]))
#define PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

#define for_each_row(row, table) \
	for (__typeof__(&(table)[0]) row = (table); row < (table) + ARRAY_SIZE(table); row++)

#define rounddown(value, step) ((value) - (value) % (step))
#define COMPARE(a, b)	       (((a) > (b)) - ((a) < (b)))

/* Ends a char array with NUL. An array that came from a map or a file may lack one. */
#define TERMINATE(text) ((text)[sizeof(text) - 1] = '\0')

#define KIB 1024ULL
#define MIB (1024 * KIB)

#define NSEC_PER_USEC 1000ULL
#define NSEC_PER_MSEC 1000000ULL
#define NSEC_PER_SEC  1000000000ULL
#define FOREVER	      UINT64_MAX

#define AUTO(release) __attribute__((cleanup(release), unused))

/* Defines name() for AUTO(), which calls release() on a pointer that is not NULL. */
#define DEFINE_RELEASE(name, type, release)     \
	static inline void name(type *variable) \
	{                                       \
		if (*variable)                  \
			release(*variable);     \
	}

/* Declares name as a string with a file's contents. The path is relative to the source tree. */
#define EMBED(name, path)                                                           \
	__asm__(".pushsection .rodata\n.globl " #name "\n.hidden " #name "\n" #name \
		":\n.incbin \"" path "\"\n.byte 0\n.popsection");                   \
	extern const char name[] __attribute__((visibility("hidden")))

/* Moves a value out of an AUTO() variable. */
#define TAKE(variable, nothing)                          \
	({                                               \
		__typeof__(variable) taken = (variable); \
		(variable) = (nothing);                  \
		taken;                                   \
	})
#define TAKE_PTR(pointer) TAKE(pointer, NULL)
#define TAKE_FD(fd)	  TAKE(fd, -1)

DEFINE_RELEASE(close_file, FILE *, fclose)
DEFINE_RELEASE(close_dir, DIR *, closedir)

static inline void free_ptr(void *variable)
{
	free(*(void **)variable);
}

static inline void close_fd(int *fd)
{
	if (*fd >= 0)
		close(TAKE_FD(*fd));
}

/* Returns -errno, or -EIO if the failed call did not set errno. */
static inline int negative_errno(void)
{
	int err = -errno;

	return err < 0 ? err : -EIO;
}

static inline bool streq(const char *a, const char *b)
{
	return strcmp(a, b) == 0;
}

/* Returns what follows the prefix, or NULL. */
static inline const char *after_prefix(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);

	return strncmp(text, prefix, length) ? NULL : text + length;
}

/* A list of strings. The list does not own the strings. */
struct words {
	const char **words;
	size_t count;
};

/* Copies a caller's options struct, whose first field is its size. *known must be zeroed. */
static inline int copy_options(void *known, size_t known_size, const void *given)
{
	size_t size = *(const size_t *)given;

	if (size < sizeof(size))
		return -EINVAL;
	/* A newer caller may pass fields that we lack, as long as it leaves them unset. */
	for (size_t i = known_size; i < size; i++)
		if (((const char *)given)[i])
			return -E2BIG;
	memcpy(known, given, MIN(size, known_size));
	return 0;
}

/* Makes room for one more element. array is the address of the pointer. */
static inline int grow_array(void *array, size_t count, size_t element_size)
{
	void *grown;

	/* The capacity is not stored: it is count, rounded up to a power of two. */
	if (count & (count - 1))
		return 0;
	grown = reallocarray(*(void **)array, count ? 2 * count : 1, element_size);
	if (!grown)
		return -ENOMEM;
	*(void **)array = grown;
	return 0;
}
