// SPDX-License-Identifier: MIT
#include "labels/containers.h"
#include "unit.h"

static void add(struct containers *containers, const char *id, const char *image)
{
	const struct container container = { .id = id, .names[LABEL_IMAGE] = image };

	assert_int_equal(containers_add(containers, &container), 0);
}

TEST(only_what_can_be_read_back_is_written)
{
	AUTO(containers_release) struct containers containers = {};
	AUTO(free_ptr) char *text = NULL;
	char long_id[PERFPIN_CGROUP_NAME_SIZE + 1] = "";
	size_t size;
	FILE *out = open_memstream(&text, &size);

	memset(long_id, 'a', PERFPIN_CGROUP_NAME_SIZE);
	add(&containers, long_id, "nginx");
	add(&containers, "b\tc", "nginx");
	add(&containers, "d", "\tnginx");
	add(&containers, "e", "redis\nf");
	containers_write(&containers, out);
	fclose(out);
	assert_string_equal(text, "perfpin-containers 1\ne\timage=redis\n");
}

RUN_TESTS()
