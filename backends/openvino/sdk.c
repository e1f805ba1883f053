// SPDX-License-Identifier: MIT
#include <pthread.h>
#include <string.h>

#include "sdk.h"

static bool is_source_location(const char *line)
{
	return !strncmp(line, "Exception from ", strlen("Exception from "));
}

/* The SDK's messages span lines, most of which say where in its source they were passed on. */
static void condense(const char *message, char *text, size_t room)
{
	size_t used = 0;

	text[0] = '\0';
	while (*message && used < room) {
		int length = (int)strcspn(message, "\n");

		if (length && !is_source_location(message))
			used += snprintf(text + used, room - used, "%s%.*s", used ? " " : "",
					 length, message);
		message += length + (message[length] == '\n');
	}
}

int sdk_check(ov_status_e status, int code, const char *action)
{
	const char *message;
	char cause[1024];

	if (status == OK)
		return 0;
	/* A refused argument leaves the message of an earlier failure in place. */
	message = status == INVALID_C_PARAM ? NULL : ov_get_last_err_msg();
	condense(message ?: "", cause, sizeof(cause));
	ov_free(message);
	return triga_fail(code, "OpenVINO cannot %s: %s", action,
			  cause[0] ? cause : ov_get_error_info(status));
}

static void log_message(const char *message)
{
	triga_log(TRIGA_LOG_DEBUG, "OpenVINO: %s", message);
}

static void redirect_log(void)
{
	ov_util_set_log_callback(log_message);
}

int sdk_create_core(ov_core_t **core)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, redirect_log);
	return sdk_check(ov_core_create(core), -EIO, "start");
}

void sdk_property(ov_core_t *core, const char *device, const char *key, char *text, size_t room)
{
	char *value = NULL;

	snprintf(text, room, "%s", ov_core_get_property(core, device, key, &value) ? "" : value);
	ov_free(value);
}
