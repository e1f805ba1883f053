// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The firmware's log, and the time of a bare doorbell round trip. */
#include <linux/debugfs.h>
#include <linux/pm_runtime.h>
#include <linux/seq_file.h>

#include "refnpu.h"

static int log_show(struct seq_file *file, void *unused)
{
	char *text = kmalloc(REFNPU_LOG_BYTES, GFP_KERNEL);

	if (!text)
		return -ENOMEM;
	refnpu_read_log(file->private, text, REFNPU_LOG_BYTES);
	seq_puts(file, text);
	kfree(text);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(log);

static int echo_ns_show(struct seq_file *file, void *unused)
{
	struct refnpu *npu = file->private;
	s64 took_ns = pm_runtime_resume_and_get(&npu->pdev->dev);

	if (took_ns < 0)
		return took_ns;
	took_ns = refnpu_echo_ns(npu);
	pm_runtime_mark_last_busy(&npu->pdev->dev);
	pm_runtime_put_autosuspend(&npu->pdev->dev);
	if (took_ns < 0)
		return took_ns;
	seq_printf(file, "%lld\n", took_ns);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(echo_ns);

void refnpu_debugfs_add(struct refnpu *npu, struct dentry *parent)
{
	struct dentry *folder = debugfs_create_dir(pci_name(npu->pdev), parent);

	debugfs_create_file("log", 0400, folder, npu, &log_fops);
	debugfs_create_file("echo_ns", 0400, folder, npu, &echo_ns_fops);
}
