// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The control block: firmware, boot and halt. */
#include <linux/iopoll.h>

#include "refnpu.h"

#define ANSWER_TIMEOUT_US (2 * USEC_PER_SEC)
#define POLL_US 200

int refnpu_load_firmware(struct refnpu *npu, char *version, size_t size)
{
	const struct refnpu_firmware_header *header;
	struct device *dev = &npu->pdev->dev;
	const struct firmware *file;
	int err = request_firmware(&file, REFNPU_FIRMWARE_FILE, dev);

	if (err)
		return dev_err_probe(dev, err, "cannot load %s\n", REFNPU_FIRMWARE_FILE);
	header = (const void *)file->data;
	if (file->size < sizeof(*header) || file->size > REFNPU_FIRMWARE_BYTES ||
	    header->magic != REFNPU_FIRMWARE_MAGIC || header->bytes != file->size)
		err = dev_err_probe(dev, -ENOEXEC, "%s is not a whole firmware image\n",
				    REFNPU_FIRMWARE_FILE);
	else if (header->interface != REFNPU_INTERFACE)
		err = dev_err_probe(dev, -EPROTO, "%s has interface %u, but this driver has %u\n",
				    REFNPU_FIRMWARE_FILE, header->interface, REFNPU_INTERFACE);
	if (err) {
		release_firmware(file);
		return err;
	}
	snprintf(version, size, "%u.%u", header->interface, header->release);
	npu->firmware = file;
	return 0;
}

static u32 ask(struct refnpu *npu, enum refnpu_request request)
{
	struct refnpu_control __iomem *control = &npu->window->control;
	u32 number = readl(&control->asked) + 1;

	lockdep_assert_held(&npu->control_lock);
	writel(request, &control->request);
	writel(number, &control->asked);
	refnpu_ring(npu, REFNPU_DOORBELL_CONTROL);
	return number;
}

/* Both of these requests end the job in progress. */
static int stop_and(struct refnpu *npu, enum refnpu_request request)
{
	u32 number, answered;
	int err;

	refnpu_forget_job(npu);
	mutex_lock(&npu->control_lock);
	number = ask(npu, request);
	err = readl_poll_timeout(&npu->window->control.answered, answered, answered == number,
				 POLL_US, ANSWER_TIMEOUT_US);
	mutex_unlock(&npu->control_lock);
	if (err) {
		dev_err(&npu->pdev->dev, "the device does not answer, so it loses the bus\n");
		pci_clear_master(npu->pdev);
	}
	return err;
}

int refnpu_halt(struct refnpu *npu)
{
	return stop_and(npu, REFNPU_REQUEST_OFF);
}

int refnpu_boot(struct refnpu *npu)
{
	struct refnpu_window_map __iomem *window = npu->window;
	u32 ready;
	int err;

	memcpy_toio(window->image, npu->firmware->data, npu->firmware->size);
	err = stop_and(npu, REFNPU_REQUEST_BOOT);
	if (err)
		return err;
	pci_set_master(npu->pdev);
	readl_poll_timeout(&window->mailbox.ready, ready,
			   ready || readl(&window->control.state) == REFNPU_STATE_CRASHED, POLL_US,
			   ANSWER_TIMEOUT_US);
	if (ready == REFNPU_INTERFACE)
		return 0;
	dev_err(&npu->pdev->dev, "the firmware did not start\n");
	refnpu_halt(npu);
	return -EIO;
}

/* Doorbell, interrupt and wake-up, with no firmware between: the least that a job can cost. */
s64 refnpu_echo_ns(struct refnpu *npu)
{
	s64 took_ns = -ETIMEDOUT;
	u64 start_ns;

	mutex_lock(&npu->control_lock);
	reinit_completion(&npu->echoed);
	start_ns = ktime_get_ns();
	ask(npu, REFNPU_REQUEST_ECHO);
	if (wait_for_completion_timeout(&npu->echoed, usecs_to_jiffies(ANSWER_TIMEOUT_US)))
		took_ns = ktime_get_ns() - start_ns;
	mutex_unlock(&npu->control_lock);
	return took_ns;
}

/* As much of the log's end as fits. */
void refnpu_read_log(struct refnpu *npu, char *text, size_t size)
{
	struct refnpu_mailbox __iomem *mailbox = &npu->window->mailbox;
	u32 end = readl(&mailbox->logged);
	u32 length = min_t(size_t, min_t(u32, end, REFNPU_LOG_BYTES), size - 1);

	for (u32 i = 0; i < length; i++)
		text[i] = readb(&mailbox->log[(end - length + i) % REFNPU_LOG_BYTES]);
	text[length] = '\0';
}
