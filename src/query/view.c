// SPDX-License-Identifier: MIT
#include "query/view.h"

#include "base/files.h"
#include "base/log.h"

static struct handoff request_for(const struct source_options *options, struct interval interval)
{
	struct handoff message = { .operation = HANDOFF_VIEW,
				   .view = { .from_ns = interval.from_ns,
					     .to_ns = interval.to_ns } };

	if (options->burst_ns)
		message = (struct handoff){ .operation = HANDOFF_BURST,
					    .burst = { .duration_ns = options->burst_ns,
						       .frequency = options->burst_frequency } };
	snprintf(message.name, sizeof(message.name), "%s", options->name ?: PERFPIN_DEFAULT_NAME);
	return message;
}

static int explain(int err, const struct source_options *options, const struct handoff *reply)
{
	if (err == -EOPNOTSUPP)
		return log_error(err,
				 "%s is not a socket for tenants; give that of 'perfpin agent --tenants', or use 'sudo perfpin record'",
				 options->socket);
	if (err == -EPERM && options->burst_ns)
		return log_error(err,
				 "this tenant may not ask for a burst; ask the operator for a burst-frequency in the file of tenants");
	if (err == -ERANGE && options->burst_ns)
		return log_error(err,
				 "this tenant's bursts are limited to %s at %llu Hz; ask for less",
				 format_duration(reply->burst.duration_ns).text,
				 reply->burst.frequency);
	if (err == -EBUSY && options->burst_ns)
		return log_error(err,
				 "this tenant has a burst running or has just had one, or the host has all that it allows; try again later");
	return explain_agent_error(err, options->socket, options->name ?: PERFPIN_DEFAULT_NAME);
}

static int connect_for(const struct source_options *options, struct agent *agent)
{
	int err;

	if (!options->socket)
		return log_usage(
			"a burst comes from the agent's socket for tenants; add --socket, or use 'sudo perfpin record'");
	err = agent_connect(options->socket, agent);
	return err ? explain_no_agent(err, options->socket) : 0;
}

int source_open_burst(const struct source_options *options, struct source *source)
{
	struct handoff message = request_for(options, (struct interval){});
	AUTO(agent_close) struct agent agent = NO_AGENT;
	int err = connect_for(options, &agent);

	if (err)
		return err;
	err = view_open(&agent, &message, &source->reader);
	return err ? explain(err, options, &message) : source_refresh(source);
}

int view_save(const struct source_options *options, struct interval interval, FILE *out)
{
	struct handoff message = request_for(options, interval);
	AUTO(agent_close) struct agent agent = NO_AGENT;
	AUTO(close_fd) int fd = -1;
	char buffer[64 * KIB];
	int err = connect_for(options, &agent);
	ssize_t size;

	if (err)
		return err;
	fd = view_ask(&agent, &message);
	if (fd < 0)
		return explain(fd, options, &message);
	while ((size = read(fd, buffer, sizeof(buffer))) > 0)
		fwrite(buffer, 1, size, out);
	return size ? log_errno(negative_errno(), "cannot read the agent's snapshot") : 0;
}

int source_check_is_live(const struct source *source, const char *what)
{
	if (!snapshot_is_view(source->status.snapshot))
		return 0;
	return log_error(-EOPNOTSUPP,
			 "%s needs a monitor's maps, and a tenant gets only snapshots; repeat 'report', 'stat' or 'tail' with --last instead",
			 what);
}
