// SPDX-License-Identifier: MIT
#include "serve/job.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "base/log.h"

struct job *job_new(void)
{
	struct job *job = calloc(1, sizeof(*job));
	struct outcome *outcome = mmap(NULL, sizeof(*outcome), PROT_READ | PROT_WRITE,
				       MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (job && outcome != MAP_FAILED) {
		*job = (struct job){ .outcome = outcome, .body = -1 };
		job->messages = fmemopen(outcome->messages, sizeof(outcome->messages) - 1, "a");
		if (job->messages) {
			setbuf(job->messages, NULL);
			return job;
		}
	}
	if (outcome != MAP_FAILED)
		munmap(outcome, sizeof(*outcome));
	free(job);
	return NULL;
}

void job_free(struct job *job)
{
	if (job->child)
		child_finish(&job->child, true);
	http_request_release(&job->request);
	close_fd(&job->body);
	fclose(job->messages);
	munmap(job->outcome, sizeof(*job->outcome));
	free(job);
}

static int work(void *context)
{
	struct job *job = context;
	AUTO(close_file) FILE *out = fdopen(job->body, "w");
	int err;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	log_set_stream(job->messages);
	err = out ? job->request.route->answer(&job->request, out, job->outcome) : log_oom();
	if (!err && (fflush(out) || ferror(out)))
		err = log_errno(negative_errno(), "cannot write the answer");
	job->outcome->err = err;
	return 0;
}

static void fail(struct job *job, int err, const char *reason)
{
	snprintf(job->outcome->messages, sizeof(job->outcome->messages), "perfpin: %s\n", reason);
	job->outcome->err = err;
}

void job_start(struct job *job)
{
	job->body = memfd_create("answer", MFD_CLOEXEC);
	if (job->body < 0 || child_start(work, job, job->body, &job->child))
		fail(job, -EAGAIN, "the server is out of processes or files; try again later");
}

void job_finish(struct job *job, bool kills)
{
	if (child_finish(&job->child, kills))
		fail(job, -EAGAIN,
		     "the answer needed more than 60 s, 2 GiB of memory or 256 MiB of output, or crashed; select less");
	job->outcome->messages[sizeof(job->outcome->messages) - 1] = '\0';
	job->body_size = MAX(lseek(job->body, 0, SEEK_END), 0);
}
