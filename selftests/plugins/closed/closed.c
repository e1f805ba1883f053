// SPDX-License-Identifier: MIT
/*
 * The device "closed", as a vendor would write it whose compiler is elsewhere: it only loads
 * blobs. One is the text "CLOSED chip length scale", and gives scale * a - b and the sum of a.
 * The variable CLOSED_CHIP is the number of the chip that is present, if any.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <triga/device.h>

#define MAGIC "CLOSED "

struct blob {
	long chip;
	long length;
	long scale;
};

static int parse(const void *data, size_t bytes, struct blob *blob)
{
	char text[64] = "", *at = text + strlen(MAGIC);

	memcpy(text, data, bytes < sizeof(text) ? bytes : sizeof(text) - 1);
	blob->chip = strtol(at, &at, 10);
	blob->length = strtol(at, &at, 10);
	blob->scale = strtol(at, &at, 10);
	if ((uintptr_t)data % TRIGA_ALIGNMENT)
		return triga_fail(-EFAULT, "the library has not aligned the blob");
	if (strncmp(text, MAGIC, strlen(MAGIC)) != 0 || *at)
		return triga_fail(-EINVAL, "the closed compiler did not make this");
	return 0;
}

static long present_chip(void)
{
	const char *chip = getenv("CLOSED_CHIP");

	return chip ? strtol(chip, NULL, 10) : 0;
}

static int probe(unsigned int index, struct triga_device_info *info)
{
	if (index || !present_chip())
		return triga_fail(-ENODEV, "this machine has no closed chip");
	snprintf(info->description, sizeof(info->description), "a chip that runs only blobs");
	info->kind = TRIGA_DEVICE_NPU;
	info->flags = TRIGA_DEVICE_LOW_PRECISION;
	return 0;
}

static int list_ports(const void *data, size_t bytes, struct triga_port_list *list)
{
	static const char *const names[] = { "a", "b", "mixed", NULL };
	struct blob blob;
	int err = parse(data, bytes, &blob);

	for (size_t i = 0; i < 4 && !err; i++) {
		struct triga_shape shape = { .rank = 1, .dims = { names[i] ? blob.length : 1 } };
		struct triga_port port = { sizeof(port), names[i], &shape, i >= 2, TRIGA_FLOAT32 };

		err = list->add(list, &port);
	}
	return err;
}

static int check(void *backend, const void *data, size_t bytes)
{
	struct blob blob;
	int err = parse(data, bytes, &blob);

	if (!err && blob.chip != present_chip())
		return triga_fail(-EOPNOTSUPP, "the blob is for chip %ld, not %ld", blob.chip,
				  present_chip());
	return err;
}

static int load(void *backend, struct triga_compile *request, const void *data, size_t bytes,
		void **execution)
{
	struct blob *blob = malloc(sizeof(*blob));
	int err = blob ? parse(data, bytes, blob) : triga_fail(-ENOMEM, "out of memory");

	if (err)
		free(blob);
	else
		*execution = blob;
	return err;
}

static void compute(const struct blob *blob, const struct triga_job *job)
{
	const float *a = triga_tensor_data(job->inputs[0]), *b = triga_tensor_data(job->inputs[1]);
	float *mixed = triga_tensor_data(job->outputs[0]),
	      *sum = triga_tensor_data(job->outputs[1]);

	*sum = 0;
	for (long i = 0; i < blob->length; i++) {
		mixed[i] = (float)blob->scale * a[i] - b[i];
		*sum += a[i];
	}
}

static int submit(void *backend, void *execution, const struct triga_job *job)
{
	struct triga_observer *observer = job->observer;
	int err = 0;

	for (size_t i = 0; i < job->wait_count && !err; i++)
		err = triga_fence_wait(job->waits[i], -1);
	if (!err && observer)
		err = observer->report(observer, 0, false);
	if (!err)
		compute(execution, job);
	if (!err && observer)
		err = observer->report(observer, 0, true);
	triga_fence_signal(job->done, err);
	return 0;
}

const struct triga_device_ops *triga_device_entry(void)
{
	static const struct triga_device_ops ops = {
		.size = sizeof(ops),
		.abi = TRIGA_DEVICE_ABI,
		.name = "closed",
		.probe = probe,
		.execution_destroy = free,
		.submit = submit,
		.program_format = "closed",
		.program_ports = list_ports,
		.program_check = check,
		.program_load = load,
	};

	return &ops;
}
