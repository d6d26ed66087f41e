// SPDX-License-Identifier: MIT
#include "sync/probe_file.h"

#include <sys/mman.h>

#include <bpf/bpf.h>

#include "features/probes.h"

int probe_file(int fd, struct lookup_probe *ret)
{
	struct lookup_probe probe = {};
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &probe, .ctx_size_in = sizeof(probe));
	const int program = probe_lookup_program();
	void *view;
	int err;

	if (program < 0)
		return program;
	view = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
	if (view == MAP_FAILED)
		return negative_errno();
	probe.address = (uintptr_t)view;
	err = bpf_prog_test_run_opts(program, &run);
	munmap(view, 1);
	if (err)
		return err;
	if (run.retval != LOOKUP_FOUND)
		return -EAGAIN;
	*ret = probe;
	return 0;
}

int probe_file_read_id(int fd, struct perfpin_file_id *ret)
{
	struct lookup_probe probe;
	int err = probe_file(fd, &probe);

	if (!err)
		*ret = probe.file;
	return err;
}
