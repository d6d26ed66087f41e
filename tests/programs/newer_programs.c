// SPDX-License-Identifier: MIT
/* newer_programs CONTROL_PIN: makes a monitor look as if a later release had loaded its programs. */
#include <linux/bpf.h>
#include <stddef.h>
#include <sys/syscall.h>

#include "bpf/shared/private.h"
#include "program.h"

int main(int argc, char **argv)
{
	union bpf_attr attr = { .pathname = (uintptr_t)argv[argc - 1] };
	int fd = (int)syscall(SYS_bpf, BPF_OBJ_GET, &attr, offsetof(union bpf_attr, file_flags));
	struct control *control =
		mmap(NULL, sizeof(*control), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (control == MAP_FAILED)
		err(1, "cannot map %s", argv[argc - 1]);
	control->meta.later[PERFPIN_META_PROGRAMS_VERSION]++;
	return 0;
}
