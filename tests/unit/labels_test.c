// SPDX-License-Identifier: MIT
#include "labels/labels.h"
#include "unit.h"

#define ID	  "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define INNER	  "ffff456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define TASK	  "00112233445566778899aabbccddeeff"
#define UID	  "1b2c3d4e-0000-4000-8000-123456789abc"
#define SLICE_UID "1b2c3d4e_0000_4000_8000_123456789abc"
#define POD_SLICE \
	"/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod" SLICE_UID ".slice"

static void assert_task(const char *path, const char *task)
{
	struct labels labels;

	labels_of(path, &labels);
	assert_string_equal(labels.of[LABEL_TASK], task);
}

TEST(a_task_of_ecs_is_found_under_either_driver)
{
	assert_task("/ecs/" TASK "/" ID, TASK);
	assert_task("/ecstasks.slice/ecstasks-" TASK ".slice", TASK);
	assert_task("/other/" TASK, "");
}

TEST(each_runtime_and_driver_gives_its_names)
{
	static const char *const rows[][1 + LABELS] = {
		{ "/", "", "", "" },
		{ "/system.slice", "", "", "" },
		{ "/system.slice/nginx.service/worker", "nginx.service", "", "" },
		{ "/system.slice/_cpu.service", "cpu.service", "", "" },
		{ "/user.slice/user-1.slice/user@1.service/app.slice/a\\x2db.scope",
		  "a\\x2db.scope", "", "" },
		{ "/docker/" ID, "", ID, "" },
		{ "/system.slice/docker-" ID ".scope", "docker-" ID ".scope", ID, "" },
		{ "/system.slice/docker-" ID ".scope/system.slice/cron.service",
		  "docker-" ID ".scope", ID, "" },
		{ "/machine.slice/libpod-" ID ".scope/container", "libpod-" ID ".scope", ID, "" },
		{ "/libpod_parent/libpod-" ID, "", ID, "" },
		{ "/machine.slice/libpod-conmon-" ID ".scope", "libpod-conmon-" ID ".scope", "",
		  "" },
		{ "/kubepods/besteffort/pod" UID "/" ID, "", ID, UID },
		{ "/kubepods/pod0123456789abcdef0123456789abcdef/crio-" ID, "", ID,
		  "0123456789abcdef0123456789abcdef" },
		{ POD_SLICE "/cri-containerd-" ID ".scope", "cri-containerd-" ID ".scope", ID,
		  UID },
		{ POD_SLICE "/crio-conmon-" ID ".scope", "crio-conmon-" ID ".scope", "", UID },
		{ "/system.slice/containerd.service/kubepods-pod" SLICE_UID
		  ".slice:cri-containerd:" ID,
		  "containerd.service", ID, UID },
		{ "/docker/" ID "/kubelet/kubepods/pod" UID "/" INNER, "", INNER, UID },
		{ "/docker-" ID ".scope/kubelet.slice/cri-containerd-" INNER ".scope",
		  "docker-" ID ".scope", INNER, "" },
		{ "/podman/f" ID "/pod" UID "0", "", "", "" },
	};
	struct labels labels;

	for_each_row(row, rows) {
		labels_of((*row)[0], &labels);
		for (int label = 0; label < LABELS; label++)
			assert_string_equal(labels.of[label], (*row)[1 + label] ?: "");
	}
}

TEST(names_are_taken_as_their_tools_print_them)
{
	assert_true(label_matches(LABEL_UNIT, "/system.slice/nginx.service/a", "nginx"));
	assert_true(label_matches(LABEL_UNIT, "/system.slice/getty@tty1.service", "getty@*"));
	assert_true(label_matches(LABEL_UNIT, "/system.slice/nginx.service", "system.slice"));
	assert_false(label_matches(LABEL_UNIT, "/system.slice/nginx2.service", "nginx"));
	assert_false(label_matches(LABEL_UNIT, "/docker/" ID "/cron.service", "cron"));
	assert_true(label_matches(LABEL_CONTAINER, "/docker/" ID "/" INNER, "0123456789AB"));
	assert_true(label_matches(LABEL_CONTAINER, "/docker/" ID, "containerd://" ID));
	assert_false(label_matches(LABEL_CONTAINER, "/docker/" ID, ""));
	assert_true(label_matches(LABEL_POD, POD_SLICE, UID));
	assert_false(label_matches(LABEL_POD, POD_SLICE, "2b"));
}

RUN_TESTS()
