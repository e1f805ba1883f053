/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The driver of the reference NPU, which Documentation/refnpu.md specifies. */
#ifndef REFNPU_DRIVER_H
#define REFNPU_DRIVER_H

#include <linux/completion.h>
#include <linux/firmware.h>
#include <linux/pci.h>
#include <linux/workqueue.h>

#include "refnpu_mailbox.h"
#include "triga_driver.h"

struct refnpu {
	struct pci_dev *pdev;
	void __iomem *doorbells;
	struct refnpu_window_map __iomem *window;
	u32 doorbell;
	int irq;
	struct refnpu_chip_info chip;
	const struct firmware *firmware; /* kept, since a reset cannot wait for a file system */
	struct mutex control_lock; /* one request at a time */
	struct completion echoed;
	struct delayed_work heartbeat;
	u64 sram_owner; /* the client whose data is in the SRAM, or 0 if unknown */

	spinlock_t lock; /* guards the rest */
	bool busy; /* with a job that the core has yet to hear of */
	u32 submitted;
	u32 ping;
	unsigned int silent_beats;
};

static inline void refnpu_ring(struct refnpu *npu, enum refnpu_doorbell doorbell)
{
	writel(npu->doorbell + doorbell, npu->doorbells + REFNPU_DOORBELL_OFFSET);
}

/* control.c */
int refnpu_load_firmware(struct refnpu *npu, char *version, size_t size);
int refnpu_boot(struct refnpu *npu);
int refnpu_halt(struct refnpu *npu);
s64 refnpu_echo_ns(struct refnpu *npu);
void refnpu_read_log(struct refnpu *npu, char *text, size_t size);

/* jobs.c */
int refnpu_run(void *priv, const struct triga_job *job);
irqreturn_t refnpu_interrupt(int irq, void *priv);
void refnpu_heartbeat(struct work_struct *work);
void refnpu_forget_job(struct refnpu *npu);

/* pages.c */
int refnpu_map(void *priv, struct triga_buffer *buffer);
void refnpu_unmap(void *priv, struct triga_buffer *buffer);
dma_addr_t refnpu_directory(const struct triga_buffer *buffer);

/* debugfs.c */
void refnpu_debugfs_add(struct refnpu *npu, struct dentry *parent);

#endif
