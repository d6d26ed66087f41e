/* SPDX-License-Identifier: MIT */
/* Finds what a file's C++ initializers would store in its variables, without running them. */
#pragma once

#include "base/dict.h"
#include "elf/data.h"

/* To begin, set file and zero the rest. */
struct initialized_data {
	struct elf_file *file;
	struct dict stores; /* address -> struct known_value */
};

/*
 * Follows each function in .init_array as far as its first jump or return, and notes the 64-bit
 * constants that it stores. Conditional branches are not taken, and calls are not followed.
 */
int initializers_read(struct initialized_data *data);
void initializers_release(struct initialized_data *data);

/* Gives the word at an address once they have run. False if they store something unknown there. */
bool initialized_word(const struct initialized_data *data, __u64 address, __u64 *ret);
