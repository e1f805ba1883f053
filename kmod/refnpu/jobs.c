// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The ring, its interrupt, and the heartbeat that notices dead firmware before the timeout does. */
#include <linux/interrupt.h>

#include "refnpu.h"

#define HEARTBEAT_MS 100
#define MAX_SILENT_BEATS 20

static void write_range(struct refnpu_range __iomem *slot, const struct triga_binding *binding)
{
	struct refnpu_range range = {};

	BUILD_BUG_ON(REFNPU_READ != DRM_TRIGA_ACCESS_READ);
	BUILD_BUG_ON(REFNPU_WRITE != DRM_TRIGA_ACCESS_WRITE);
	if (binding->buffer) {
		range.directory = refnpu_directory(binding->buffer);
		range.offset = binding->offset;
		range.bytes = binding->size;
		range.access = binding->access;
	}
	memcpy_toio(slot, &range, sizeof(range));
}

int refnpu_run(void *priv, const struct triga_job *job)
{
	struct refnpu *npu = priv;
	struct refnpu_mailbox __iomem *mailbox = &npu->window->mailbox;
	struct refnpu_job __iomem *slot;

	/* A crash between jobs is not this one's fault. */
	if (readl(&npu->window->control.state) != REFNPU_STATE_RUNNING && refnpu_boot(npu))
		return -EIO;

	slot = &mailbox->ring[npu->submitted % REFNPU_RING_JOBS];
	memcpy_toio(&slot->tag, &job->tag, sizeof(job->tag));
	writel(job->client == npu->sram_owner ? 0 : REFNPU_JOB_CLEAR_SRAM, &slot->flags);
	writel(job->binding_count, &slot->binding_count);
	write_range(&slot->program, &job->program);
	for (u32 i = 0; i < job->binding_count; i++)
		write_range(&slot->bindings[i], &job->bindings[i]);
	npu->sram_owner = job->client;

	spin_lock_irq(&npu->lock);
	npu->busy = true;
	npu->silent_beats = 0;
	writel(++npu->submitted, &mailbox->submitted);
	spin_unlock_irq(&npu->lock);
	refnpu_ring(npu, REFNPU_DOORBELL_FIRMWARE);
	queue_delayed_work(system_long_wq, &npu->heartbeat, msecs_to_jiffies(HEARTBEAT_MS));
	return 0;
}

static void read_result(struct refnpu_job __iomem *slot, struct triga_result *result)
{
	u32 fault = readl(&slot->fault);

	memcpy_fromio(&result->cycles, &slot->cycles, sizeof(result->cycles));
	if (fault == REFNPU_FAULT_NONE)
		return;
	result->detail = REFNPU_DETAIL(fault, readl(&slot->fault_command));
	if (fault == REFNPU_FAULT_COMMAND)
		result->cause = DRM_TRIGA_CAUSE_COMMAND;
	else if (fault <= REFNPU_FAULT_BUS)
		result->cause = DRM_TRIGA_CAUSE_MEMORY;
	else
		result->cause = DRM_TRIGA_CAUSE_DEVICE;
}

irqreturn_t refnpu_interrupt(int irq, void *priv)
{
	struct refnpu *npu = priv;
	struct refnpu_mailbox __iomem *mailbox = &npu->window->mailbox;
	struct triga_result result = {};
	bool finished;

	spin_lock(&npu->lock);
	finished = npu->busy && readl(&mailbox->finished) == npu->submitted;
	if (finished) {
		npu->busy = false;
		read_result(&mailbox->ring[(npu->submitted - 1) % REFNPU_RING_JOBS], &result);
	}
	spin_unlock(&npu->lock);
	if (finished)
		triga_job_done(&npu->pdev->dev, 0, &result);
	else
		complete(&npu->echoed);
	return IRQ_HANDLED;
}

static bool firmware_is_alive(struct refnpu *npu)
{
	struct refnpu_window_map __iomem *window = npu->window;

	if (readl(&window->mailbox.pong) == npu->ping)
		npu->silent_beats = 0;
	else
		npu->silent_beats++;
	writel(++npu->ping, &window->mailbox.ping);
	refnpu_ring(npu, REFNPU_DOORBELL_FIRMWARE);
	return readl(&window->control.state) == REFNPU_STATE_RUNNING &&
	       npu->silent_beats < MAX_SILENT_BEATS;
}

void refnpu_heartbeat(struct work_struct *work)
{
	static const struct triga_result dead = {
		.cause = DRM_TRIGA_CAUSE_DEVICE,
		.detail = REFNPU_DETAIL(REFNPU_FAULT_FIRMWARE, 0),
	};
	struct refnpu *npu = container_of(work, struct refnpu, heartbeat.work);
	bool busy, died;

	spin_lock_irq(&npu->lock);
	busy = npu->busy;
	died = busy && !firmware_is_alive(npu);
	npu->busy = busy && !died;
	spin_unlock_irq(&npu->lock);
	if (died)
		triga_job_done(&npu->pdev->dev, 0, &dead);
	else if (busy)
		queue_delayed_work(system_long_wq, &npu->heartbeat, msecs_to_jiffies(HEARTBEAT_MS));
}

/* For a halt or boot: the core hears no more of the job, and the ring starts again. */
void refnpu_forget_job(struct refnpu *npu)
{
	spin_lock_irq(&npu->lock);
	npu->busy = false;
	npu->submitted = 0;
	npu->ping = 0;
	spin_unlock_irq(&npu->lock);
	npu->sram_owner = 0;
	synchronize_irq(npu->irq);
	cancel_delayed_work_sync(&npu->heartbeat);
}
