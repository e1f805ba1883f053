// SPDX-License-Identifier: MIT
/* Asynchronous runs on dma-bufs in which a chain's tensors lie among sentinels. */
#include <linux/dma-buf.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "conduct.h"
#include "graphs.h"
#include "trial.h"

#define MARGIN_BYTES 256

/* A gap lengthens the stride of the axis of its number. */
enum gaps {
	GAPS_NONE,
	GAPS_AFTER_ROWS,
	GAPS_AFTER_PIXELS,
	GAPS_KINDS,
};

/* Holds a float32 tensor [N, H, W, C]. */
struct buffer {
	struct triga_dmabuf place;
	struct triga_shape shape;
	size_t bytes;
	uint8_t *mapping;
	uint8_t *before; /* its content before the run */
};

static void lay_out(struct buffer *buffer, enum gaps gaps, unsigned int index)
{
	int64_t stride = sizeof(float);

	for (int axis = 3; axis >= 0; axis--) {
		if (axis == (int)gaps && gaps != GAPS_NONE)
			stride += 3 * sizeof(float);
		buffer->place.strides[axis] = stride;
		stride *= buffer->shape.dims[axis];
	}
	buffer->place.offset = MARGIN_BYTES + (index % 2 ? sizeof(float) : 0);
	buffer->bytes = buffer->place.offset + stride + MARGIN_BYTES;
}

/* The library allocates only for tensors, so ask for an input with a batch that is large enough. */
static int allocate(struct buffer *buffer, const struct suite *suite, const struct trial *trial)
{
	struct triga_dmabuf exported = { .size = sizeof(exported) };
	struct triga_shape shape = trial->fed[0].shape;
	struct triga_tensor *input;
	struct trial twin;
	int err = trial_open_twin(&twin, suite, trial);

	shape.dims[0] *= (int64_t)(buffer->bytes / trial->fed[0].bytes + 1);
	input = err ? NULL : triga_session_input_at(twin.session, 0);
	if (!err)
		err = triga_tensor_resize(input, &shape);
	if (!err)
		err = triga_tensor_allocate(input);
	if (!err)
		err = triga_tensor_export(input, &exported);
	if (!err)
		buffer->place.fd = exported.fd;
	trial_close(&twin);
	return err == -ENODEV ? CASE_DECLINED : err;
}

/* A file that only stands in for a dma-buf refuses this, and needs none. */
static void sync_cpu(const struct buffer *buffer, uint64_t phase)
{
	struct dma_buf_sync sync = { phase | DMA_BUF_SYNC_RW };

	ioctl(buffer->place.fd, DMA_BUF_IOCTL_SYNC, &sync);
}

static int move_into(struct buffer *buffer, struct triga_tensor *tensor, const struct array *data)
{
	void *mapping =
		mmap(NULL, buffer->bytes, PROT_READ | PROT_WRITE, MAP_SHARED, buffer->place.fd, 0);
	int err;

	if (mapping == MAP_FAILED)
		return fail_on_path("a dma-buf", "map");
	buffer->mapping = mapping;
	buffer->before = malloc(buffer->bytes);
	if (!buffer->before)
		return fail_no_memory();
	sync_cpu(buffer, DMA_BUF_SYNC_START);
	memset(mapping, GUARDED_SENTINEL, buffer->bytes);
	sync_cpu(buffer, DMA_BUF_SYNC_END);
	err = triga_tensor_import(tensor, &buffer->place);
	if (!err && data)
		err = triga_tensor_write(tensor, data->data, data->bytes, TRIGA_LAYOUT_DECLARED);
	sync_cpu(buffer, DMA_BUF_SYNC_START);
	memcpy(buffer->before, mapping, buffer->bytes);
	sync_cpu(buffer, DMA_BUF_SYNC_END);
	return err;
}

static bool is_in_tensor(const struct buffer *buffer, size_t at)
{
	int64_t rest = (int64_t)at - (int64_t)buffer->place.offset;

	for (int axis = 0; axis < 4; axis++) {
		if (rest < 0 || rest / buffer->place.strides[axis] >= buffer->shape.dims[axis])
			return false;
		rest %= buffer->place.strides[axis];
	}
	return true;
}

static int check_untouched(const struct buffer *buffer, bool is_output)
{
	int err = 0;

	sync_cpu(buffer, DMA_BUF_SYNC_START);
	for (size_t at = 0; !err && at < buffer->bytes; at++) {
		if (buffer->mapping[at] != buffer->before[at] &&
		    !(is_output && is_in_tensor(buffer, at)))
			err = triga_fail(-EFAULT, "the device wrote byte %zu of the buffer, %s", at,
					 is_output ? "outside the output" :
						     "which holds the input");
	}
	sync_cpu(buffer, DMA_BUF_SYNC_END);
	return err;
}

static void release(struct buffer *buffer)
{
	if (buffer->mapping)
		munmap(buffer->mapping, buffer->bytes);
	if (buffer->place.fd >= 0)
		close(buffer->place.fd);
	free(buffer->before);
}

static int run_in_dmabufs(const struct suite *suite, struct trial *trial, enum gaps gaps)
{
	struct triga_tensor *tensors[2] = { triga_session_input_at(trial->session, 0),
					    triga_session_output_at(trial->session, 0) };
	struct buffer buffers[2];
	int err = trial_load(trial);

	for (int i = 0; i < 2; i++) {
		buffers[i] = (struct buffer){ { .size = sizeof(buffers[i].place), .fd = -1 },
					      *triga_tensor_shape(tensors[i]) };
		if (err)
			continue;
		lay_out(&buffers[i], gaps, trial->sample->index);
		err = allocate(&buffers[i], suite, trial);
		if (!err)
			err = move_into(&buffers[i], tensors[i], i ? NULL : &trial->fed[0]);
	}
	if (!err)
		err = triga_session_start(trial->session, NULL);
	if (!err)
		err = triga_session_wait(trial->session, -1);
	if (!err)
		err = trial_judge(trial);
	for (int i = 0; i < 2; i++) {
		if (!err)
			err = check_untouched(&buffers[i], i);
		release(&buffers[i]);
	}
	return err < 0 ? triga_fail_in(err, "in dma-bufs%s", gaps ? " with gaps" : "") : err;
}

int check_dmabufs(struct suite *suite, const struct check *check, struct sample *sample)
{
	const struct triga_value *x = chain_start(sample);
	int err = chain_extend(suite, sample, &x);
	struct trial trial;

	if (err)
		return err;
	err = trial_open(&trial, suite, sample, suite->runtime, true);
	trial.batch = 1 + sample->index / 2 % 2;
	for (int gaps = GAPS_NONE; !err && gaps < GAPS_KINDS; gaps++) {
		err = run_in_dmabufs(suite, &trial, gaps);
		/* A device may say that it cannot reach a tensor. The copies must then be right. */
		if (err == -EADDRNOTAVAIL)
			err = trial_relax(&trial, suite) ?: run_in_dmabufs(suite, &trial, gaps);
	}
	trial_close(&trial);
	return err;
}
