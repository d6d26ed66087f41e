// SPDX-License-Identifier: MIT
#include "agent/tenant_queue.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/cgroups.h"
#include "base/child.h"
#include "base/host.h"
#include "base/log.h"

#define MAX_VIEWS	       4 /* that are being taken at once; each tenant has at most one */
#define CONNECTIONS_PER_TENANT 32
#define REQUESTS_PER_TENANT    16

/* For a peer to ask, for a request to get a worker, for that to finish, and for a reply to be read.
 */
#define STAGE_NS (CHILD_TIME_LIMIT_MS * NSEC_PER_MSEC)

/* After a burst a tenant rests for as long as that took, and at least this, so others get a turn. */
#define MIN_REST_NS (10 * NSEC_PER_SEC)

/* What some connections are using. */
struct load {
	size_t requests;
	size_t views;
	size_t bursts;
	__u64 reply_bytes;
};

static bool is_burst(const struct connection *connection)
{
	return connection->work.message.operation == HANDOFF_BURST;
}

static bool is_pending(const struct connection *connection)
{
	return connection->stage == STAGE_QUEUED || connection->stage == STAGE_WORKING;
}

/* Adds up one tenant's connections, or all of them for NULL. */
static struct load load_of(const struct tenant_queue *queue, const struct tenant *tenant)
{
	struct load load = {};

	for (size_t i = 0; i < queue->count; i++) {
		const struct connection *connection = queue->connections[i];

		if (tenant && connection->tenant != tenant)
			continue;
		load.requests += is_pending(connection);
		load.views += connection->stage == STAGE_WORKING && !is_burst(connection);
		load.bursts += is_pending(connection) && is_burst(connection);
		load.reply_bytes += connection->file_size;
	}
	return load;
}

static void enter(struct connection *connection, enum stage stage)
{
	connection->stage = stage;
	connection->deadline_ns = monotonic_ns() + STAGE_NS;
	if (stage == STAGE_WORKING && is_burst(connection))
		connection->deadline_ns += connection->work.message.burst.duration_ns;
}

static struct tenant *join_tenant(struct tenant_queue *queue, const struct connection *connection)
{
	const struct tenants *config = queue->config;
	const char *cgroup = connection->identity.cgroup;
	const struct grant *grant = NULL;
	struct tenant *tenant;
	const size_t undelegated_length = cgroup_undelegated_length(cgroup);
	size_t home_length, length;

	for (size_t i = 0; !grant && i < config->count; i++)
		if (grant_applies(&config->grants[i], &connection->peer, &connection->identity))
			grant = &config->grants[i];
	home_length = grant ? grant_home_length(grant, cgroup) : 0;
	/* A user must not get more limits by making more cgroups. */
	length = MIN(home_length, undelegated_length);
	for (tenant = queue->tenants; tenant; tenant = tenant->next)
		if (tenant->grant == grant && strlen(tenant->home) == length &&
		    after_prefix(cgroup, tenant->home))
			break;
	if (!tenant) {
		tenant = calloc(1, sizeof(*tenant) + length + 1);
		if (!tenant)
			return NULL;
		tenant->grant = grant;
		memcpy(tenant->home, cgroup, length);
		tenant->next = TAKE(queue->tenants, tenant);
	}
	tenant->connections++;
	return tenant;
}

/* A tenant outlives its connections, so that a new one ends neither its turn nor its rest. */
static void forget_idle_tenants(struct tenant_queue *queue, __u64 now_ns)
{
	for (struct tenant **link = &queue->tenants, *tenant; (tenant = *link);) {
		const __u64 turn_ns = tenant->served_ns ? tenant->served_ns + STAGE_NS : 0;

		if (tenant->connections || now_ns < MAX(turn_ns, tenant->rested_ns))
			link = &tenant->next;
		else
			free(TAKE(*link, tenant->next));
	}
}

static void connection_free(struct connection *connection)
{
	if (connection->worker)
		child_finish(&connection->worker, true);
	/* The reply's pages are charged to the agent for as long as anybody keeps the file. */
	if (connection->file >= 0 && ftruncate(connection->file, 0))
		log_line("warning: ", negative_errno(), "cannot free a tenant's reply");
	close_fd(&connection->file);
	close_fd(&connection->peer.fd);
	identity_release(&connection->identity);
	if (connection->tenant)
		connection->tenant->connections--;
	free(connection);
}

static void drop(struct tenant_queue *queue, size_t index)
{
	connection_free(queue->connections[index]);
	memmove(&queue->connections[index], &queue->connections[index + 1],
		(--queue->count - index) * sizeof(void *));
}

/* Drops the oldest connection that awaits no reply: of the tenant, or for NULL of the one with the
 * most. */
static bool make_room(struct tenant_queue *queue, const struct tenant *tenant)
{
	size_t victim = 0, most = 0;

	for (size_t i = 0; i < queue->count; i++) {
		const struct connection *connection = queue->connections[i];

		if (!is_pending(connection) && (!tenant || connection->tenant == tenant) &&
		    connection->tenant->connections > most) {
			most = connection->tenant->connections;
			victim = i;
		}
	}
	if (most)
		drop(queue, victim);
	return most;
}

static bool has_room(struct tenant_queue *queue, const struct tenant *tenant)
{
	if (tenant->connections > CONNECTIONS_PER_TENANT)
		return make_room(queue, tenant);
	return queue->count < MAX_CONNECTIONS || make_room(queue, NULL);
}

void queue_admit(struct tenant_queue *queue, struct peer peer)
{
	struct connection *connection = calloc(1, sizeof(*connection));

	if (!connection) {
		close(peer.fd);
		return;
	}
	connection->peer = peer;
	connection->file = -1;
	enter(connection, STAGE_IDLE);
	if (!identity_read(queue->config, &peer, &connection->identity))
		connection->tenant = join_tenant(queue, connection);
	if (connection->tenant && has_room(queue, connection->tenant))
		queue->connections[queue->count++] = connection;
	else
		connection_free(connection);
}

int queue_submit(struct tenant_queue *queue, struct connection *connection)
{
	const struct load own = load_of(queue, connection->tenant);

	if (own.requests >= REQUESTS_PER_TENANT)
		return -EBUSY;
	if (is_burst(connection) && (own.bursts || own.reply_bytes >= MAX_REPLY_SIZE ||
				     monotonic_ns() < connection->tenant->rested_ns ||
				     load_of(queue, NULL).bursts >= queue->config->max_bursts))
		return -EBUSY;
	enter(connection, STAGE_QUEUED);
	return 0;
}

static void answer(struct connection *connection, int err)
{
	/* A tenant in the middle of a write would hold the lock that emptying the file needs. */
	AUTO(close_fd) int reply = err ?: open_read_only(connection->file);
	const __u64 now_ns = monotonic_ns();
	struct stat status;

	if (is_burst(connection) && connection->stage == STAGE_WORKING)
		connection->tenant->rested_ns =
			now_ns + MAX(now_ns - connection->started_ns, MIN_REST_NS);
	if (reply >= 0 && fstat(reply, &status) == 0)
		connection->file_size = status.st_size;
	else
		close_fd(&connection->file);
	peer_reply(&connection->peer, connection->work.message, MIN(reply, 0), &reply, 1);
	enter(connection, STAGE_ANSWERED);
}

static void start_worker(struct connection *connection)
{
	const struct handoff *message = &connection->work.message;
	int err;

	if (is_burst(connection))
		log_info("a burst of %s at %llu Hz, for user %u in cgroup %s",
			 format_duration(message->burst.duration_ns).text, message->burst.frequency,
			 connection->peer.credentials.uid, connection->identity.cgroup);
	connection->started_ns = connection->tenant->served_ns = monotonic_ns();
	connection->file = memfd_create("view", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	err = connection->file < 0 ?
		      negative_errno() :
		      worker_start(&connection->work, connection->file, &connection->worker);
	if (err)
		answer(connection, err);
	else
		enter(connection, STAGE_WORKING);
}

/* Tenants take turns. One that leaves its replies unread holds up only itself. */
static struct connection *next_in_turn(const struct tenant_queue *queue)
{
	const bool has_free_worker = load_of(queue, NULL).views < MAX_VIEWS;
	struct connection *next = NULL;

	for (size_t i = 0; i < queue->count; i++) {
		struct connection *connection = queue->connections[i];
		struct load own;

		if (connection->stage != STAGE_QUEUED)
			continue;
		if (is_burst(connection))
			return connection;
		if (!has_free_worker ||
		    (next && next->tenant->served_ns <= connection->tenant->served_ns))
			continue;
		own = load_of(queue, connection->tenant);
		if (!own.views && own.reply_bytes < MAX_REPLY_SIZE)
			next = connection;
	}
	return next;
}

/* Returns whether the connection is still needed. A killed worker keeps its place until it has
 * ended. */
static bool advance(struct connection *connection, __u64 now_ns)
{
	const bool is_over = connection->peer.fd < 0 || now_ns >= connection->deadline_ns;

	if (connection->stage == STAGE_QUEUED && is_over)
		answer(connection, -EBUSY);
	if (connection->stage != STAGE_WORKING)
		return !is_over;
	if (child_has_ended(connection->worker)) {
		answer(connection, child_finish(&connection->worker, false));
		return connection->peer.fd >= 0;
	}
	if (is_over && TAKE(connection->deadline_ns, FOREVER) != FOREVER)
		kill(connection->worker, SIGKILL);
	return true;
}

__u64 queue_advance(struct tenant_queue *queue)
{
	const __u64 now_ns = monotonic_ns();
	__u64 deadline_ns = FOREVER;

	for (size_t i = queue->count; i--;)
		if (!advance(queue->connections[i], now_ns))
			drop(queue, i);
	forget_idle_tenants(queue, now_ns);
	for (struct connection *next; (next = next_in_turn(queue));)
		start_worker(next);
	for (size_t i = 0; i < queue->count; i++)
		deadline_ns = MIN(deadline_ns, queue->connections[i]->deadline_ns);
	return deadline_ns;
}

void queue_release(struct tenant_queue *queue)
{
	while (queue->count)
		drop(queue, queue->count - 1);
	forget_idle_tenants(queue, FOREVER);
}
