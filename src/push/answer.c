// SPDX-License-Identifier: MIT
#include "push/answer.h"

#include "otlp.pb-c.h"

#define HTTP_REQUEST_TIMEOUT   408
#define HTTP_TOO_MANY_REQUESTS 429

#define MAX_RETRY_AFTER_S 3600
#define QUOTED_SIZE	  100 /* how much of the store's own message is shown */

/* An error may be text, JSON or a protobuf Status. The printable bytes of any make a message. */
static void quote(char quoted[static QUOTED_SIZE], const char *bytes, size_t size)
{
	size_t length = 0;

	for (size_t i = 0; i < size && length < QUOTED_SIZE - 1; i++)
		if (bytes[i] >= ' ' && bytes[i] <= '~')
			quoted[length++] = bytes[i];
	quoted[length] = '\0';
}

static void read_partial_success(const struct response *response, struct answer *answer)
{
	Otlp__Response *message =
		otlp__response__unpack(NULL, response->size, (const uint8_t *)response->body);
	const Otlp__PartialSuccess *partial = message ? message->partial_success : NULL;
	char quoted[QUOTED_SIZE];

	if (partial) {
		quote(quoted, partial->error_message, strlen(partial->error_message));
		if (partial->rejected_profiles > 0) {
			answer->delivery = DELIVERY_PARTLY_REFUSED;
			snprintf(answer->reason, sizeof(answer->reason), "%lld of its profiles: %s",
				 (long long)partial->rejected_profiles, quoted);
		} else {
			snprintf(answer->reason, sizeof(answer->reason), "%s", quoted);
		}
	}
	otlp__response__free_unpacked(message, NULL);
}

struct answer answer_of_response(const struct response *response, bool is_otlp)
{
	struct answer answer = { .delivery = DELIVERY_ACCEPTED };
	const long status = response->status;
	char quoted[QUOTED_SIZE];

	if (status / 100 == 2) {
		if (is_otlp)
			read_partial_success(response, &answer);
		return answer;
	}
	if (response->retry_after_s > 0)
		answer.retry_after_ns =
			MIN(response->retry_after_s, MAX_RETRY_AFTER_S) * NSEC_PER_SEC;
	if (status / 100 == 5 || status == HTTP_TOO_MANY_REQUESTS || status == HTTP_REQUEST_TIMEOUT)
		answer.delivery = DELIVERY_FAILED;
	else
		answer.delivery = DELIVERY_REFUSED;
	quote(quoted, response->body, response->size);
	snprintf(answer.reason, sizeof(answer.reason), "HTTP %ld%s%s", status, *quoted ? ": " : "",
		 quoted);
	return answer;
}
