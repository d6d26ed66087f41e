// SPDX-License-Identifier: MIT
#include "push/state.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/log.h"
#include "formats/protobuf.h"

#define STATE_MAGIC    "perfpin-push"
#define STATE_VERSION  1
#define MAX_STATE_SIZE (1024 * MIB)

/* The state file itself cannot be locked, because each save replaces it. */
int state_lock(const char *path)
{
	AUTO(close_fd) int fd = -1;
	char lock[PATH_MAX];

	if (format_path(lock, "%s.lock", path))
		return log_errno(-ENAMETOOLONG, "cannot use %s", path);
	fd = open(lock, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
	if (fd < 0)
		return log_errno(negative_errno(),
				 "--state needs a directory that this user can write; cannot create %s",
				 lock);
	if (flock(fd, LOCK_EX | LOCK_NB))
		return log_error(-EBUSY, "another push uses %s; give each its own --state", path);
	return TAKE_FD(fd);
}

/* Returns -EBADMSG, without logging, unless the file has a state. */
static int state_read(int fd, Push__State **ret)
{
	AUTO(free_state) Push__State *state = NULL;
	AUTO(free_ptr) uint8_t *bytes = NULL;
	struct stat status;

	if (fstat(fd, &status) || (__u64)status.st_size > MAX_STATE_SIZE)
		return -EBADMSG;
	bytes = malloc(status.st_size + 1);
	if (!bytes)
		return log_oom();
	if (pread(fd, bytes, status.st_size, 0) == status.st_size)
		state = push__state__unpack(NULL, status.st_size, bytes);
	if (!state || !streq(state->magic, STATE_MAGIC))
		return -EBADMSG;
	*ret = TAKE_PTR(state);
	return 0;
}

/* It is packed and unpacked, so that every state is freed in the same way. */
static int state_new(const char *protocol, Push__State **ret)
{
	Push__State state = PUSH__STATE__INIT;
	uint8_t bytes[64];

	state.magic = STATE_MAGIC;
	state.version = STATE_VERSION;
	state.protocol = (char *)protocol;
	*ret = push__state__unpack(NULL, push__state__pack(&state, bytes), bytes);
	return *ret ? 0 : log_oom();
}

int state_load(const char *path, const char *protocol, Push__State **ret,
	       struct counts_position *position)
{
	AUTO(close_fd) int fd = path ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
	AUTO(free_state) Push__State *state = NULL;
	int err;

	if (path && fd < 0 && errno != ENOENT)
		return log_errno(negative_errno(), "cannot read %s", path);
	if (fd < 0 || lseek(fd, 0, SEEK_END) == 0)
		return state_new(protocol, ret);
	err = state_read(fd, &state);
	if (!err && state->version == STATE_VERSION &&
	    position_load(position, state->position.data, state->position.len))
		err = -EBADMSG;
	if (err == -EBADMSG)
		return log_error(err,
				 "%s is not a state of 'perfpin push'; remove it, or give another --state",
				 path);
	if (err)
		return err;
	if (state->version != STATE_VERSION)
		return log_error(-EPROTO,
				 "%s is of version %u; use the perfpin that wrote it, or remove it",
				 path, state->version);
	if (!streq(state->protocol, protocol))
		return log_usage("%s is of a push with another protocol than --%s; give each its own --state",
				 path, protocol);
	*ret = TAKE_PTR(state);
	return 0;
}

int state_save(const char *path, const Push__State *state, const struct counts_position *position)
{
	Push__State saved = *state;
	AUTO(replacement_discard) struct replacement output = {};
	char target[PATH_MAX];
	int err;

	if (!path)
		return 0;
	/* A link would be written in place, where a kill could leave half a state. */
	err = replacement_open(&output, realpath(path, target) ?: path);
	if (!err) {
		output.durable = true;
		/* It holds profiles, which only the monitor's readers may see. */
		fchmod(fileno(output.file), 0600);
		saved.position = (ProtobufCBinaryData){ .data = (uint8_t *)position,
							.len = sizeof(*position) };
		protobuf_write(&saved.base, output.file);
		err = replacement_commit(&output);
	}
	return err ? log_errno(err, "cannot save the state in %s", path) : 0;
}

int state_add_request(Push__State *state, void *body, size_t size, __u64 samples)
{
	Push__Request **requests =
		reallocarray(state->requests, state->n_requests + 1, sizeof(Push__Request *));
	Push__Request *request = malloc(sizeof(*request));

	if (requests)
		state->requests = requests;
	if (!requests || !request) {
		free(request);
		free(body);
		return log_oom();
	}
	push__request__init(request);
	request->body = (ProtobufCBinaryData){ .data = body, .len = size };
	request->samples = samples;
	state->requests[state->n_requests++] = request;
	return 0;
}

void state_remove_first_request(Push__State *state)
{
	protobuf_c_message_free_unpacked(&state->requests[0]->base, NULL);
	memmove(state->requests, state->requests + 1,
		--state->n_requests * sizeof(Push__Request *));
}
