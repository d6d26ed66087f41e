// SPDX-License-Identifier: MIT
/*
 * The state is saved before a batch is sent, and after each answer. So a kill repeats at most the
 * one request whose answer it missed, and byte for byte.
 */
#include "push/push.h"

#include <sys/random.h>

#include "base/host.h"
#include "base/log.h"
#include "push/batch.h"
#include "push/client.h"
#include "query/view.h"

#define FIRST_BACKOFF_NS (500 * NSEC_PER_MSEC)
#define LAST_BACKOFF_NS	 (30 * NSEC_PER_SEC)

/* How soon a push notices that its monitor has stopped, or has been started anew. */
#define POLL_NS NSEC_PER_SEC

struct pusher {
	struct push_request request;
	struct target target;
	struct client *client;
	struct source source; /* stays open, so that the end of a stopped monitor can be read */
	Push__State *state;
	struct counts_position position;
	int lock;
	__u64 backoff_ns;     /* 0 unless the last request failed */
	struct answer logged; /* so that a failure that goes on is logged once */
	bool was_refused;
};

static volatile sig_atomic_t stop;

static void on_signal(int signal)
{
	stop = true;
}

static void pusher_release(struct pusher *pusher)
{
	free_client(&pusher->client);
	free_state(&pusher->state);
	source_close(&pusher->source);
	target_release(&pusher->target);
	close_fd(&pusher->lock);
}

static int save(const struct pusher *pusher)
{
	return state_save(pusher->request.settings->state, pusher->state, &pusher->position);
}

/* It sleeps in steps, because a signal can come just before one. */
static void pause_for(__u64 ns)
{
	const __u64 end_ns = monotonic_ns() + ns;

	for (__u64 now_ns; !stop && (now_ns = monotonic_ns()) < end_ns;)
		sleep_ns(MIN(end_ns - now_ns, POLL_NS));
}

static bool is_news(struct pusher *pusher, const struct answer *answer)
{
	/* libcurl's messages end in how long it tried, which differs each time. */
	const bool is_same = answer->delivery == pusher->logged.delivery &&
			     strncmp(answer->reason, pusher->logged.reason, 24) == 0;

	pusher->logged = *answer;
	return !is_same;
}

/* The random part keeps a fleet from coming back all at once. */
static void back_off(struct pusher *pusher, const struct answer *answer)
{
	__u64 random;

	if (getentropy(&random, sizeof(random)))
		random = 0;
	if (is_news(pusher, answer))
		log_warning("cannot push, and will go on trying: %s", answer->reason);
	pusher->backoff_ns = MIN(2 * pusher->backoff_ns ?: FIRST_BACKOFF_NS, LAST_BACKOFF_NS);
	pause_for(MAX(answer->retry_after_ns, pusher->backoff_ns / 2) +
		  random % (pusher->backoff_ns / 2));
}

static void count_answer(struct pusher *pusher, const struct answer *answer, __u64 samples)
{
	Push__State *state = pusher->state;
	const bool is_new = is_news(pusher, answer);

	if (TAKE(pusher->backoff_ns, 0))
		log_info("the store answers again");
	if (answer->delivery == DELIVERY_ACCEPTED) {
		state->accepted += samples;
		if (*answer->reason && is_new)
			log_warning("the store says: %s", answer->reason);
		return;
	}
	pusher->was_refused = true;
	if (answer->delivery == DELIVERY_REFUSED) {
		state->refused += samples;
		log_warning("the store refused a request of %llu samples, which are lost: %s",
			    samples, answer->reason);
	} else {
		state->partly_refused += samples;
		log_warning("of a request of %llu samples, the store refused %s", samples,
			    answer->reason);
	}
}

static int send_first_request(struct pusher *pusher)
{
	const Push__Request *request = pusher->state->requests[0];
	const struct answer answer =
		client_post(pusher->client, request->body.data, request->body.len);

	if (answer.delivery != DELIVERY_FAILED) {
		count_answer(pusher, &answer, request->samples);
		state_remove_first_request(pusher->state);
		return save(pusher);
	}
	if (pusher->request.settings->once)
		return log_error(-EIO, "cannot push: %s", answer.reason);
	if (!stop)
		back_off(pusher, &answer);
	return 0;
}

static int follow_monitor(struct pusher *pusher)
{
	int err;

	pusher->source.quiet = true;
	err = batch_follow(&pusher->request, &pusher->source, &pusher->position);
	if (err)
		return err;
	return save(pusher);
}

static int wait_for_next_monitor(struct pusher *pusher)
{
	struct perfpin_reader *next = NULL;
	int err;

	log_info("monitor '%s' has stopped; waiting for another of that name",
		 pusher->position.name);
	while (!stop && perfpin_reader_reopen(pusher->source.reader, &next))
		pause_for(POLL_NS);
	if (!next)
		return 0;
	source_close(&pusher->source);
	pusher->source.reader = next;
	err = source_refresh(&pusher->source);
	return err ? err : follow_monitor(pusher);
}

/* Returns -ENODATA if there is nothing to add, and nothing to wait for. */
static int add_next_batch(struct pusher *pusher, __u64 began_ns)
{
	const struct push_request *request = &pusher->request;
	const bool once = request->settings->once;
	const struct counts_pace pace = { .interval_ns = request->interval_ns, .is_eager = once };
	struct counts_span span;
	int err = position_next(&pusher->position, pusher->source.reader, &pace, &span);

	if (once && (err || span.from_ns > began_ns))
		return -ENODATA;
	if (err == -ESHUTDOWN)
		return wait_for_next_monitor(pusher);
	if (err) {
		pause_for(MIN(span.wait_ns, POLL_NS));
		return 0;
	}
	err = source_refresh(&pusher->source);
	if (err)
		return err;
	err = batch_add(request, pusher->target.protocol, &pusher->source, &span, pusher->state,
			&pusher->position);
	if (err)
		return err;
	return save(pusher);
}

static int pusher_open(struct pusher *pusher)
{
	const struct push_settings *settings = pusher->request.settings;
	int err = target_init(&pusher->target, settings, &pusher->request.report);

	if (err)
		return err;
	if (settings->state) {
		pusher->lock = state_lock(settings->state);
		if (pusher->lock < 0)
			return pusher->lock;
	}
	err = state_load(settings->state, pusher->target.protocol->name, &pusher->state,
			 &pusher->position);
	if (err)
		return err;
	err = client_new(&pusher->target, &stop, &pusher->client);
	if (err)
		return err;
	err = source_open(pusher->request.source, &pusher->source);
	if (!err)
		err = source_check_is_live(&pusher->source, "push");
	if (err)
		return err;
	err = batch_check_event(&pusher->request, &pusher->source);
	if (err)
		return err;
	return follow_monitor(pusher);
}

static void log_totals(const Push__State *state)
{
	__u64 waiting = 0;

	for (size_t i = 0; i < state->n_requests; i++)
		waiting += state->requests[i]->samples;
	log_info("samples so far: %llu accepted, %llu refused, %llu partly refused, %llu overwritten, %llu unanswered",
		 (__u64)state->accepted, (__u64)state->refused, (__u64)state->partly_refused,
		 (__u64)state->overwritten, waiting);
}

int push_run(const struct push_request *request)
{
	AUTO(pusher_release) struct pusher pusher = { .request = *request, .lock = -1 };
	const struct sigaction action = { .sa_handler = on_signal };
	const __u64 began_ns = host_now_ns();
	int err = pusher_open(&pusher);

	if (err)
		return err;
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	while (!err && !stop)
		err = pusher.state->n_requests ? send_first_request(&pusher) :
						 add_next_batch(&pusher, began_ns);
	log_totals(pusher.state);
	if (err && err != -ENODATA)
		return err;
	return request->settings->once && pusher.was_refused ? EXIT_FAILURE : 0;
}
