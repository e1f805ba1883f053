// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The PCI driver, and its table for the core. */
#include <linux/debugfs.h>
#include <linux/interrupt.h>
#include <linux/module.h>

#include "refnpu.h"
#include "validate.h"

static struct dentry *debugfs_root;
/* Of the last NPU that was probed. A user may not read the log, and a failed device has no node. */
static int probe_error;

static int refnpu_init(void *priv, struct triga_features *features)
{
	struct refnpu *npu = priv;
	int err;

	*features = (struct triga_features){
		.name = REFNPU_NAME,
		.command_version = REFNPU_COMMAND_VERSION,
		.flags = DRM_TRIGA_DEVICE_ISOLATED,
		.engines = { "npu" },
		.program_bytes = REFNPU_MAX_COMMANDS * sizeof(struct refnpu_command),
		.bindings = REFNPU_MAX_BINDINGS,
		.clock_khz = npu->chip.clock_khz,
	};
	err = refnpu_load_firmware(npu, features->firmware, sizeof(features->firmware));
	if (err)
		return err;
	err = refnpu_boot(npu);
	if (err)
		release_firmware(npu->firmware);
	return err;
}

static void refnpu_fini(void *priv)
{
	struct refnpu *npu = priv;

	refnpu_halt(npu);
	release_firmware(npu->firmware);
}

static int refnpu_query(void *priv, u32 type, u32 index, void *answer)
{
	struct refnpu *npu = priv;

	if (type != REFNPU_QUERY_CHIP || index)
		return -EINVAL;
	memcpy(answer, &npu->chip, sizeof(npu->chip));
	return sizeof(npu->chip);
}

static int refnpu_check(void *priv, const void *commands, size_t size, struct triga_need *needs,
			u32 *fault_offset)
{
	struct refnpu_needs found;
	int err = refnpu_validate(commands, size, &found);

	for (int i = 0; i < REFNPU_MAX_BINDINGS; i++)
		needs[i] = (struct triga_need){ found.bytes[i], found.access[i] };
	*fault_offset = found.fault_offset;
	return err;
}

static int refnpu_reset(void *priv, unsigned int engine)
{
	return refnpu_boot(priv);
}

static int refnpu_power(void *priv, bool on)
{
	return on ? refnpu_boot(priv) : refnpu_halt(priv);
}

static void refnpu_dump(void *priv, unsigned int engine, char *text, size_t size)
{
	struct refnpu *npu = priv;
	struct refnpu_window_map __iomem *window = npu->window;
	int used;

	used = scnprintf(text, size, "state: %u\ncrash pc: 0x%x\nring: %u of %u finished\nlog:\n",
			 readl(&window->control.state), readl(&window->control.crash_pc),
			 readl(&window->mailbox.finished), readl(&window->mailbox.submitted));
	refnpu_read_log(npu, text + used, size - used);
}

static const struct triga_driver refnpu_table = {
	.init = refnpu_init,
	.fini = refnpu_fini,
	.query = refnpu_query,
	.validate = refnpu_check,
	.run = refnpu_run,
	.reset = refnpu_reset,
	.map = refnpu_map,
	.unmap = refnpu_unmap,
	.power = refnpu_power,
	.dump = refnpu_dump,
};

/* The PCI ID is ivshmem's. Other devices that have it are only read, and then left alone. */
static int find_chip(struct refnpu *npu)
{
	struct pci_dev *pdev = npu->pdev;
	struct refnpu_control control;
	int err;

	if (pci_resource_len(pdev, REFNPU_BAR_WINDOW) != REFNPU_WINDOW_BYTES)
		return -ENODEV;
	err = pcim_enable_device(pdev);
	if (err)
		return err;
	npu->window = pcim_iomap_region(pdev, REFNPU_BAR_WINDOW, KBUILD_MODNAME);
	if (IS_ERR(npu->window))
		return PTR_ERR(npu->window);
	memcpy_fromio(&control, &npu->window->control, sizeof(control));
	if (control.signature != REFNPU_SIGNATURE)
		return -ENODEV;
	npu->chip = control.chip;
	npu->doorbell = control.doorbell;
	npu->doorbells = pcim_iomap_region(pdev, REFNPU_BAR_DOORBELL, KBUILD_MODNAME);
	return PTR_ERR_OR_ZERO(npu->doorbells);
}

static int refnpu_add(struct pci_dev *pdev)
{
	struct refnpu *npu = devm_kzalloc(&pdev->dev, sizeof(*npu), GFP_KERNEL);
	struct device *dev = &pdev->dev;
	int err;

	BUILD_BUG_ON(IS_ENABLED(CONFIG_CPU_BIG_ENDIAN));
	if (!npu)
		return -ENOMEM;
	npu->pdev = pdev;
	spin_lock_init(&npu->lock);
	init_completion(&npu->echoed);
	INIT_DELAYED_WORK(&npu->heartbeat, refnpu_heartbeat);
	err = find_chip(npu) ?: devm_mutex_init(dev, &npu->control_lock);
	err = err ?: dma_set_mask_and_coherent(dev, DMA_BIT_MASK(64));
	if (err)
		return err;
	dma_set_max_seg_size(dev, UINT_MAX);

	err = pci_alloc_irq_vectors(pdev, 1, 1, PCI_IRQ_MSIX);
	if (err < 0)
		return dev_err_probe(dev, err, "cannot get an interrupt\n");
	npu->irq = pci_irq_vector(pdev, 0);
	err = devm_request_irq(dev, npu->irq, refnpu_interrupt, 0, KBUILD_MODNAME, npu);
	err = err ?: triga_device_register(dev, &refnpu_table, npu);
	if (!err)
		refnpu_debugfs_add(npu, debugfs_root);
	return err;
}

static int refnpu_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	int err = refnpu_add(pdev);

	if (err != -ENODEV)
		WRITE_ONCE(probe_error, -err);
	return err;
}

static ssize_t probe_error_show(struct device_driver *driver, char *text)
{
	return sysfs_emit(text, "%d\n", READ_ONCE(probe_error));
}
static DRIVER_ATTR_RO(probe_error);

static struct attribute *refnpu_driver_attrs[] = { &driver_attr_probe_error.attr, NULL };
ATTRIBUTE_GROUPS(refnpu_driver);

static void refnpu_remove(struct pci_dev *pdev)
{
	debugfs_lookup_and_remove(pci_name(pdev), debugfs_root);
	triga_device_unregister(&pdev->dev);
}

static const struct pci_device_id refnpu_ids[] = {
	{ PCI_DEVICE(REFNPU_PCI_VENDOR, REFNPU_PCI_DEVICE) },
	{},
};
MODULE_DEVICE_TABLE(pci, refnpu_ids);

static struct pci_driver refnpu_driver = {
	.name = KBUILD_MODNAME,
	.id_table = refnpu_ids,
	.probe = refnpu_probe,
	.remove = refnpu_remove,
	.groups = refnpu_driver_groups,
	.driver.pm = pm_ptr(&triga_pm_ops),
};

static int __init refnpu_module_init(void)
{
	int err;

	debugfs_root = debugfs_create_dir(KBUILD_MODNAME, NULL);
	err = pci_register_driver(&refnpu_driver);
	if (err)
		debugfs_remove(debugfs_root);
	return err;
}
module_init(refnpu_module_init);

static void __exit refnpu_module_exit(void)
{
	pci_unregister_driver(&refnpu_driver);
	debugfs_remove(debugfs_root);
}
module_exit(refnpu_module_exit);

MODULE_FIRMWARE(REFNPU_FIRMWARE_FILE);
MODULE_DESCRIPTION("The Triga reference NPU");
MODULE_LICENSE("Dual MIT/GPL");
