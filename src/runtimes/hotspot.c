// SPDX-License-Identifier: MIT
/* Recognises HotSpot's libjvm. */
#include "runtimes/runtimes.h"

int hotspot_describe(struct elf_file *file, struct runtime_descriptor *descriptor)
{
	GElf_Sym fields;

	if (!elf_find_symbol(file, "gHotSpotVMStructs", &fields))
		return -ENOENT;
	strcpy(descriptor->name, "HotSpot");
	return -ENOTSUP;
}
