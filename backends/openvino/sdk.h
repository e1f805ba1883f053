/* SPDX-License-Identifier: MIT */
/* OpenVINO's C API, and its errors in Triga's terms. */
#ifndef OPENVINO_SDK_H
#define OPENVINO_SDK_H

#include <errno.h>

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wstrict-prototypes"
#include <openvino/c/ov_core.h>
#include <openvino/c/ov_util.h>
#pragma GCC diagnostic pop

#include <triga/device.h>

/* A session's own core, since a blob is imported with the properties of the core. */
struct backend {
	ov_core_t *core;
	const char *device;
	bool low_precision;
};

/* Returns 0 if @status is OK; else @code, with the message "OpenVINO cannot @action: why". */
int sdk_check(ov_status_e status, int code, const char *action);

/* Also sends what the SDK would print to Triga's log. */
int sdk_create_core(ov_core_t **core);

/* Gives "" if @device has no such property, or is absent. */
void sdk_property(ov_core_t *core, const char *device, const char *key, char *text, size_t room);

#endif
