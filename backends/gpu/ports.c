// SPDX-License-Identifier: MIT
/* A job's tensors: used in place where the device can, and else copied to and from its own. */
#include <inttypes.h>
#include <sys/ioctl.h>

#include <linux/dma-buf.h>

#include "driver.h"

static bool is_output(const struct gpu_port *port)
{
	return port->storage->home == GPU_HOME_OUTPUT;
}

static int port_fail(const struct gpu_port *port, int err)
{
	return triga_fail_in(err, "tensor \"%.600s\"", triga_tensor_name(port->tensor));
}

static bool has_gaps(const struct gpu_port *port)
{
	const struct triga_shape *shape = triga_value_shape(port->value);
	int64_t dense = 1;

	for (int axis = shape->rank - 1; port->placement.id && axis >= 0; axis--) {
		if (shape->dims[axis] > 1 && port->placement.strides[axis] != dense)
			return true;
		dense *= shape->dims[axis];
	}
	return false;
}

static int bind_lent(struct gpu_backend *backend, struct gpu_port *port)
{
	const struct triga_placement *placement = &port->placement;
	uint32_t alignment = backend->device->traits.alignment;

	if (placement->offset % alignment)
		return triga_fail(-EINVAL,
				  "its offset in the buffer is %" PRIu64
				  ", but the device needs a multiple of %u",
				  placement->offset, alignment);
	if (placement->bytes < port->storage->bytes)
		return triga_fail(-ENOSPC,
				  "in whole words it takes %" PRIu64
				  " bytes, but the buffer's range has %" PRIu64,
				  port->storage->bytes, placement->bytes);
	return gpu_loan_find(backend, placement, &port->loan);
}

/* Kernels read and write whole words, and bytes past an output are not ours to write. */
static const char *obstacle(const struct gpu_traits *traits, const struct gpu_port *port)
{
	if (!(traits->features & (GPU_DMABUF_IMPORT | GPU_HOST_IMPORT)))
		return "copied, since the device imports no memory";
	if (has_gaps(port))
		return "copied, since it has gaps";
	if (port->placement.offset % traits->alignment)
		return "copied, since its offset is not aligned for the device";
	if (port->storage->bytes >
	    (is_output(port) ? triga_value_bytes(port->value) : port->placement.bytes))
		return "copied, since it does not end on a whole word";
	return NULL;
}

static void log_way(struct gpu_port *port, const char *way)
{
	const char *name = triga_tensor_name(port->tensor);

	if (*name)
		triga_log(TRIGA_LOG_INFO, "device %s: tensor \"%.600s\" in a dma-buf is %s",
			  gpu_api.name, name, way);
	else
		triga_log(TRIGA_LOG_INFO, "device %s: an inner tensor in a dma-buf is %s",
			  gpu_api.name, way);
	port->logged = way;
}

static int bind_dmabuf(struct gpu_backend *backend, struct gpu_port *port, bool copied)
{
	const char *way = copied ? "copied, since callbacks watch the steps" :
				   obstacle(&backend->device->traits, port);
	int err = way ? 0 : gpu_loan_find(backend, &port->placement, &port->loan);

	if (err)
		return err;
	if (port->loan)
		way = port->loan->source == GPU_FROM_DMABUF ?
			      "used in place, by dma-buf import" :
			      "used in place, by host-pointer import";
	else if (!way)
		way = "copied, since the device refuses to import it";
	if (way != port->logged)
		log_way(port, way);
	if (!port->dense && has_gaps(port)) {
		port->dense = malloc(port->storage->bytes);
		if (!port->dense)
			return gpu_out_of_memory();
	}
	return 0;
}

int gpu_ports_bind(struct gpu_execution *execution, const struct triga_job *job, bool copied)
{
	for (size_t i = 0; i < execution->port_count; i++) {
		struct gpu_port *port = &execution->ports[i];
		int err;

		if (!port->value)
			continue;
		port->tensor = (is_output(port) ? job->outputs : job->inputs)[port->storage->index];
		port->placement = (struct triga_placement){ sizeof(port->placement) };
		port->loan = NULL;
		if (!triga_tensor_placement(port->tensor, &port->placement))
			continue;
		err = port->placement.fd < 0 ? bind_lent(execution->backend, port) :
					       bind_dmabuf(execution->backend, port, copied);
		if (err)
			return port_fail(port, err);
	}
	return 0;
}

/* Between a tensor with gaps and the port's dense copy: from it for an input, to it otherwise. */
static void copy_rows(const struct gpu_port *port)
{
	int64_t element_bytes = triga_type_bits(triga_value_type(port->value)) / 8;
	const struct triga_shape *shape = triga_value_shape(port->value);
	const int64_t *strides = port->placement.strides;
	int64_t elements = triga_shape_elements(shape), run = 1;
	int outer = shape->rank;

	while (outer && (shape->dims[outer - 1] == 1 || strides[outer - 1] == run))
		run *= shape->dims[--outer];
	for (int64_t row = 0; row * run < elements; row++) {
		char *packed = (char *)port->dense + row * run * element_bytes;
		char *spread = triga_tensor_data(port->tensor);
		int64_t rest = row;

		for (int axis = outer - 1; axis >= 0; rest /= shape->dims[axis--])
			spread += rest % shape->dims[axis] * strides[axis] * element_bytes;
		memcpy(is_output(port) ? spread : packed, is_output(port) ? packed : spread,
		       run * element_bytes);
	}
}

static int maintain_caches(const struct gpu_port *port, uint64_t phase)
{
	/* Reading too, so that the bytes which share an output's cache lines are not stale. */
	struct dma_buf_sync sync = { phase |
				     (is_output(port) ? DMA_BUF_SYNC_RW : DMA_BUF_SYNC_READ) };

	while (port->placement.id && ioctl(port->placement.fd, DMA_BUF_IOCTL_SYNC, &sync)) {
		/* Plain shared memory, such as a memfd, has no caches to maintain. */
		if (errno == ENOTTY)
			break;
		if (errno != EINTR && errno != EAGAIN)
			return triga_fail(-EIO, "cannot synchronise its dma-buf: %s",
					  strerror(errno));
	}
	return 0;
}

static int copy_port(struct gpu_device *device, const struct gpu_port *port)
{
	void *dense = has_gaps(port) ? port->dense : triga_tensor_data(port->tensor);
	size_t bytes = triga_value_bytes(port->value);
	int err = maintain_caches(port, DMA_BUF_SYNC_START), ended;

	if (err)
		return port_fail(port, err);
	if (is_output(port))
		err = gpu_api.read(device, port->own, 0, dense, bytes);
	if (!err && has_gaps(port))
		copy_rows(port);
	if (!is_output(port))
		err = gpu_api.write(device, port->own, 0, dense, bytes);
	ended = maintain_caches(port, DMA_BUF_SYNC_END);
	return err || ended ? port_fail(port, ended ? ended : err) : 0;
}

static int copy_ports(const struct gpu_execution *execution, enum gpu_home home)
{
	int err = 0;

	for (size_t i = 0; i < execution->port_count && !err; i++) {
		if (execution->ports[i].storage->home == home && !execution->ports[i].loan)
			err = copy_port(execution->backend->device, &execution->ports[i]);
	}
	return err;
}

/* To a dma-buf's exporter, a software GPU and a GPU behind our mapping are the CPU. */
static bool goes_through_caches(const struct gpu_execution *execution, const struct gpu_port *port)
{
	return port->loan && port->loan->source != GPU_FROM_APP &&
	       (port->loan->source == GPU_FROM_HOST ||
		(execution->backend->device->traits.features & GPU_SOFTWARE));
}

/* Ports may share a dma-buf, so no copy falls within the access for the GPU. */
int gpu_ports_send(struct gpu_execution *execution)
{
	int err = copy_ports(execution, GPU_HOME_INPUT);

	for (size_t i = 0; i < execution->port_count && !err; i++) {
		struct gpu_port *port = &execution->ports[i];

		if (!goes_through_caches(execution, port))
			continue;
		err = maintain_caches(port, DMA_BUF_SYNC_START);
		if (err)
			return port_fail(port, err);
		port->accessed = true;
	}
	return err;
}

int gpu_ports_receive(struct gpu_execution *execution, int err)
{
	for (size_t i = 0; i < execution->port_count; i++) {
		struct gpu_port *port = &execution->ports[i];

		if (port->accessed && maintain_caches(port, DMA_BUF_SYNC_END))
			err = port_fail(port, -EIO);
		port->accessed = false;
	}
	if (!err)
		err = gpu_ports_check(execution, NULL);
	return err ? err : copy_ports(execution, GPU_HOME_OUTPUT);
}

bool gpu_ports_start_alone(const struct gpu_execution *execution)
{
	for (size_t i = 0; i < execution->port_count; i++) {
		const struct gpu_port *port = &execution->ports[i];

		if (goes_through_caches(execution, port) ||
		    (port->storage->home == GPU_HOME_INPUT && !port->loan))
			return false;
	}
	return true;
}

bool gpu_ports_finish_alone(const struct gpu_execution *execution)
{
	for (size_t i = 0; i < execution->port_count; i++) {
		const struct gpu_port *port = &execution->ports[i];

		if (is_output(port) && (!port->loan || port->loan->source != GPU_FROM_DMABUF ||
					goes_through_caches(execution, port)))
			return false;
	}
	return true;
}

int gpu_ports_check(const struct gpu_execution *execution, const struct triga_node *node)
{
	for (size_t i = 0; i < execution->port_count; i++) {
		const struct gpu_port *port = &execution->ports[i];
		struct gpu_check check;
		int err;

		if (port->value || (node && port->storage->index != triga_node_index(node)))
			continue;
		err = gpu_api.read(execution->backend->device, port->own, 0, &check, sizeof(check));
		if (err)
			return err;
		if (!check.failed)
			continue;
		triga_fail(-EINVAL, "index %" PRId64 " is out of range: the axis has length %d",
			   (int64_t)((uint64_t)check.high << 32 | check.low), check.length);
		return triga_node_fail(
			triga_graph_node(execution->plan->graph, port->storage->index), -EINVAL);
	}
	return 0;
}
