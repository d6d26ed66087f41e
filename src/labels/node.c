// SPDX-License-Identifier: MIT
#include "labels/node.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include <jansson.h>

#include "base/files.h"

DEFINE_RELEASE(release_json, json_t *, json_decref)

/* Where a runtime keeps the description of a container: between these two, its id. */
static const struct description {
	const char *before;
	const char *after;
} descriptions[] = {
	{ .before = "run/containerd/io.containerd.runtime.v2.task/k8s.io/",
	  .after = "/config.json" },
	{ .before = "run/k3s/containerd/io.containerd.runtime.v2.task/k8s.io/",
	  .after = "/config.json" },
	{ .before = "run/containerd/io.containerd.runtime.v2.task/default/",
	  .after = "/config.json" },
	{ .before = "run/containers/storage/overlay-containers/",
	  .after = "/userdata/config.json" },
	{ .before = "var/lib/docker/containers/", .after = "/config.v2.json" },
};

/* The annotations of containerd, CRI-O and nerdctl, and Docker's labels. The first one wins. */
static const char *const keys[LABELS][4] = {
	[LABEL_NAMESPACE] = { "io.kubernetes.cri.sandbox-namespace",
			      "io.kubernetes.pod.namespace" },
	[LABEL_POD_NAME] = { "io.kubernetes.cri.sandbox-name", "io.kubernetes.pod.name" },
	[LABEL_CONTAINER_NAME] = { "io.kubernetes.cri.container-name",
				   "io.kubernetes.container.name",
				   "com.amazonaws.ecs.container-name", "nerdctl/name" },
	[LABEL_IMAGE] = { "io.kubernetes.cri.image-name", "io.kubernetes.cri-o.ImageName" },
	[LABEL_TASK] = { "com.amazonaws.ecs.task-arn" },
};

void node_files_release(struct node_files *node)
{
	close_fd(&node->root);
	containers_release(&node->listed);
}

/* An absolute link on the way, such as a moved /var/lib/docker, is the node's too. */
static int open_on_node(const struct node_files *node, const char *path, int flags)
{
	const struct open_how how = { .flags = flags | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };

	return (int)syscall(SYS_openat2, node->root, path, &how, sizeof(how));
}

static json_t *read_json(const struct node_files *node, const char *path)
{
	AUTO(close_file) FILE *file = file_from_fd(open_on_node(node, path, O_RDONLY | O_NONBLOCK));

	/* Resource limits can be too large for a signed integer. */
	return file ? json_loadf(file, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL) : NULL;
}

static const char *text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static const char *after_last_slash(const char *text)
{
	return text && strrchr(text, '/') ? strrchr(text, '/') + 1 : text;
}

static void read_description(const json_t *json, struct container *container)
{
	const json_t *docker = json_object_get(json, "Config");
	const json_t *pairs =
		docker ? json_object_get(docker, "Labels") : json_object_get(json, "annotations");
	const char **names = container->names;

	for (int label = 0; label < LABELS; label++)
		for_each_row(key, keys[label])
			if (*key && !names[label])
				names[label] = text_at(pairs, *key);
	names[LABEL_TASK] = after_last_slash(names[LABEL_TASK]);
	if (!docker)
		return;
	names[LABEL_IMAGE] = text_at(docker, "Image");
	if (!names[LABEL_CONTAINER_NAME])
		names[LABEL_CONTAINER_NAME] = after_last_slash(text_at(json, "Name"));
}

static int add_described(const struct node_files *node, const char *id, struct containers *known)
{
	int err = 0;

	for_each_row(description, descriptions) {
		AUTO(release_json) json_t *json = NULL;
		struct container container = { .id = id };
		char path[PATH_MAX];

		if (err || containers_find(known, id) ||
		    format_path(path, "%s%s%s", description->before, id, description->after))
			break;
		json = read_json(node, path);
		read_description(json, &container);
		err = containers_add(known, &container);
	}
	return err;
}

/* Podman lists its containers with their metadata, which is JSON within a string. */
static int list_podman(struct node_files *node, const char *path)
{
	AUTO(release_json) json_t *list = read_json(node, path);
	int err = 0;

	for (size_t i = 0; !err && i < json_array_size(list); i++) {
		const json_t *entry = json_array_get(list, i);
		AUTO(release_json)
		json_t *metadata = json_loads(text_at(entry, "metadata") ?: "", 0, NULL);
		struct container container = { .id = text_at(entry, "id") };

		/* CRI-O shares this list, and has better names elsewhere. */
		if (!container.id || text_at(metadata, "pod-name"))
			continue;
		container.names[LABEL_IMAGE] = text_at(metadata, "image-name");
		container.names[LABEL_CONTAINER_NAME] =
			json_string_value(json_array_get(json_object_get(entry, "names"), 0));
		err = containers_add(&node->listed, &container);
	}
	return err;
}

/* NAMESPACE_POD_UID. None of the three can have a '_'. */
static void parse_pod_log(char *name, struct container *ret)
{
	ret->names[LABEL_NAMESPACE] = strsep(&name, "_");
	ret->names[LABEL_POD_NAME] = strsep(&name, "_");
	ret->id = name;
}

/* POD_NAMESPACE_CONTAINER-ID.log */
static void parse_container_log(char *name, struct container *ret)
{
	char *id;

	ret->names[LABEL_POD_NAME] = strsep(&name, "_");
	ret->names[LABEL_NAMESPACE] = strsep(&name, "_");
	id = name ? strrchr(name, '-') : NULL;
	if (!id)
		return;
	*id++ = '\0';
	ret->names[LABEL_CONTAINER_NAME] = name;
	ret->id = strsep(&id, ".");
}

/* The kubelet's logs outlast the runtime's own files of a container that has exited. */
static int list_logs(struct node_files *node, const char *path,
		     void (*parse)(char *name, struct container *ret))
{
	AUTO(close_fd) int fd = open_on_node(node, path, O_RDONLY | O_DIRECTORY);
	AUTO(close_dir) DIR *directory = fd >= 0 ? fdopendir(fd) : NULL;
	struct dirent *entry;
	int err = 0;

	if (!directory)
		return 0;
	(void)TAKE_FD(fd);
	while (!err && (entry = readdir(directory))) {
		struct container container = {};

		parse(entry->d_name, &container);
		if (container.id)
			err = containers_add(&node->listed, &container);
	}
	return err;
}

static int list_all(struct node_files *node)
{
	if (list_logs(node, "var/log/pods", parse_pod_log) ||
	    list_logs(node, "var/log/containers", parse_container_log) ||
	    list_podman(node, "var/lib/containers/storage/overlay-containers/containers.json") ||
	    list_podman(node,
			"var/lib/containers/storage/overlay-containers/volatile-containers.json"))
		return -ENOMEM;
	return 0;
}

static int add_listed(struct node_files *node, const char *id, struct containers *known)
{
	const struct container *listed;

	if (!TAKE(node->has_listed, true) && list_all(node))
		return -ENOMEM;
	listed = containers_find(&node->listed, id);
	return listed ? containers_add(known, listed) : 0;
}

int node_files_name_cgroup(struct node_files *node, const char *path, struct containers *known)
{
	struct labels labels;
	const char *const ids[] = { labels.of[LABEL_CONTAINER], labels.of[LABEL_POD] };
	int err = 0;

	labels_of_path(path, &labels);
	for_each_row(id, ids) {
		if (err || !**id || containers_find(known, *id))
			continue;
		if (node->root < 0)
			node->root = open(secure_getenv("PERFPIN_HOST_ROOT") ?: "/",
					  O_PATH | O_DIRECTORY | O_CLOEXEC);
		if (id == ids)
			err = add_described(node, *id, known);
		if (!err && !containers_find(known, *id))
			err = add_listed(node, *id, known);
	}
	return err;
}
