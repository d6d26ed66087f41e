// SPDX-License-Identifier: MIT
/*
 * The input's first byte chooses a peer, and the rest is its messages. They go to the agent's socket
 * for readers, to that for tenants, and as replies to a client. Each socket is one end of a pair.
 */
#include <fcntl.h>
#include <sys/stat.h>

#include "agent/answers.h"
#include "agent/tenant_answers.h"
#include "base/cgroups.h"
#include "base/files.h"
#include "fuzz.h"
#include "loader/monitor.h"
#include "tests/unit/fake_monitor.h"

#define MAX_MESSAGES 4

/* Neither is the id of root, nor of whoever runs this and owns the monitor's directory. */
#define MEMBER	 4000000001U
#define STRANGER 4000000002U

#define BURST_FREQUENCY 999
#define BURST_NS	(30 * NSEC_PER_SEC)

enum {
	PEER_IS_MEMBER = 1 << 0,
	PEER_IS_CONTAINED = 1 << 1,
	PEER_FORGETS_TOKEN = 1 << 2,
};

static struct grant grants[] = {
	{ .each = "/box-*\n", .burst_frequency = BURST_FREQUENCY, .burst_ns = BURST_NS },
	{ .cgroups = "/a\n", .users = { (__u32[]){ MEMBER }, 1 } },
	{ .cgroups = "/b\n",
	  .groups = { (__u32[]){ MEMBER }, 1 },
	  .burst_frequency = 99,
	  .burst_ns = NSEC_PER_SEC },
};

static const struct tenants tenants = { .monitors = (char[][PERFPIN_NAME_SIZE]){ "default" },
					.monitor_count = 1,
					.max_bursts = 1,
					.grants = grants,
					.count = ARRAY_SIZE(grants) };

static struct request request = { .cache = "/nonexistent" };
static __u8 peer_flags;

/* The linker substitutes these three. */

int __wrap_cgroup_of_process(const char *pid, const char *controller, char *path);
int __wrap_cgroup_of_process(const char *pid, const char *controller, char *path)
{
	snprintf(path, PATH_MAX, "%s", peer_flags & PEER_IS_CONTAINED ? "/box-1/c" : "/elsewhere");
	return 0;
}

int __wrap_monitor_open(struct monitor *monitor, const char *directory);
int __wrap_monitor_open(struct monitor *monitor, const char *directory)
{
	const char *name = after_prefix(directory, request.root);

	require(name && name[0] == '/' && name[1] != '.' && !strchr(name + 1, '/'));
	require(!format_path(monitor->directory, "%s", directory));
	for (int i = 0; i < SHARED_MAPS; i++)
		monitor->fds[i] = file_of("", 0);
	monitor->meta.config.readers = MEMBER;
	return 0;
}

static void take_view(struct view view, struct interval interval)
{
	AUTO(source_close) struct source source = {};
	struct fake_monitor fake;

	fake_create(&fake);
	for (__u32 i = 0; i < 4; i++)
		fake_sample(&fake, 700 * i + 1, i, "comm", "a", i);
	require(!fake_open(&fake));
	source.reader = fake.reader;
	require(!source_refresh(&source));
	write_view(&source, &view, interval);
}

/* Only a request that a grant allows may come this far. No process is started. */
int __wrap_worker_start(const struct work *work, int file, pid_t *ret);
int __wrap_worker_start(const struct work *work, int file, pid_t *ret)
{
	const struct handoff *message = &work->message;
	const bool is_contained = peer_flags & PEER_IS_CONTAINED;

	require(is_contained || peer_flags & PEER_IS_MEMBER);
	require(streq(message->name, "default"));
	require(streq(work->view.home, is_contained ? "/box-1" : ""));
	require(!is_contained || !*work->view.globs);
	if (message->operation == HANDOFF_BURST) {
		require(message->burst.frequency && message->burst.duration_ns);
		require(message->burst.frequency <= (is_contained ? BURST_FREQUENCY : 99));
		require(message->burst.duration_ns <= (is_contained ? BURST_NS : NSEC_PER_SEC));
		require(!view_has_cgroup(&work->view, "/a"));
	} else if (message->view.from_ns < (message->view.to_ns ?: FOREVER)) {
		require(message->operation == HANDOFF_VIEW);
		take_view(work->view, (struct interval){ .from_ns = message->view.from_ns,
							 .to_ns = message->view.to_ns ?: FOREVER });
	}
	return -ECHILD;
}

/* Returns the client's end. */
static int connect_peer(struct peer *ret)
{
	const __u32 id = peer_flags & PEER_IS_MEMBER ? MEMBER : STRANGER;
	int pair[2];

	require(!socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, pair));
	*ret = (struct peer){ .fd = pair[0],
			      .credentials = { .pid = getpid(), .uid = id, .gid = id } };
	return pair[1];
}

/* Moves on to the next message, and returns its size. The last can be short. */
static size_t next_message(const uint8_t **data, size_t *size, struct handoff *ret)
{
	const size_t taken = MIN(*size, sizeof(*ret));

	memcpy(ret, *data, taken);
	*data += taken;
	*size -= taken;
	return taken;
}

/* Returns false if there is none. The kernel closes its descriptors. */
static bool read_reply(int client, struct handoff *reply)
{
	const ssize_t size = recv(client, reply, sizeof(*reply), 0);

	require(size <= 0 || (size == sizeof(*reply) && reply->error <= 0));
	return size > 0;
}

static void ask_as_reader(const uint8_t *data, size_t size)
{
	struct handoff message;
	struct peer peer;
	AUTO(close_fd) int client = connect_peer(&peer);

	while (size && peer.fd >= 0) {
		const size_t length = next_message(&data, &size, &message);

		require(send(client, &message, length, MSG_NOSIGNAL) > 0);
		if (peer_receive(&peer, &message, NULL))
			answer_reader(&request, &peer, message, false);
		if (read_reply(client, &message))
			require(message.error || peer_flags & PEER_IS_MEMBER);
	}
	close_fd(&peer.fd);
}

static void ask_as_tenant(const uint8_t *data, size_t size)
{
	AUTO(queue_release) struct tenant_queue queue = { .config = &tenants };
	struct handoff message = {}, reply;
	struct peer peer;
	AUTO(close_fd) int client = connect_peer(&peer);
	size_t length = 0;

	queue_admit(&queue, peer);
	while (queue.count && (length || size)) {
		length = length ?: next_message(&data, &size, &message);
		require(send(client, &message, length, MSG_NOSIGNAL) > 0);
		answer_tenant(&request, &queue, queue.connections[0]);
		queue_advance(&queue);
		if (!read_reply(client, &reply))
			return;
		require(reply.error ||
			(peer_flags & (PEER_IS_MEMBER | PEER_IS_CONTAINED) && message.reserved));
		require(reply.error || reply.operation != HANDOFF_NEXT_NAME ||
			streq(reply.name, "default"));
		if (reply.error == -ENOKEY && !(peer_flags & PEER_FORGETS_TOKEN))
			message.reserved = reply.reserved;
		else
			length = 0;
	}
}

static void reply_to_client(const uint8_t *data, size_t size)
{
	struct handoff message;
	struct peer peer;
	AUTO(agent_close) struct agent agent = { .socket = connect_peer(&peer), .will_wake = true };
	AUTO(close_fd) int server = peer.fd;

	while (size) {
		const size_t length = next_message(&data, &size, &message);

		require(send(server, &message, length, MSG_NOSIGNAL) > 0);
	}
	message = (struct handoff){ .operation = HANDOFF_NEXT_NAME };
	require(agent_ask(&agent, &message, NULL, 0) <= 0);
	require(memchr(message.name, 0, sizeof(message.name)));
	agent_nap(&agent, 0);
}

static void make_monitors(void)
{
	AUTO(close_fd) int root = -1;

	request.root = make_scratch_directory();
	root = open(request.root, O_PATH | O_CLOEXEC);
	require(!mkdirat(root, "default", 0700) && !mkdirat(root, "private", 0700));
}

FUZZ(data, size)
{
	if (!size || size - 1 > MAX_MESSAGES * sizeof(struct handoff))
		return 0;
	if (!request.root)
		make_monitors();
	peer_flags = *data;
	ask_as_reader(data + 1, size - 1);
	ask_as_tenant(data + 1, size - 1);
	reply_to_client(data + 1, size - 1);
	has_logged();
	return 0;
}
