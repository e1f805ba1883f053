// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A driver to copy, for an NPU on a platform bus: it has no MMU and no firmware, and only its own
 * compiler understands its programs. Triga's Documentation/driver.md goes with it.
 */
#include <linux/clk.h>
#include <linux/dma-mapping.h>
#include <linux/interrupt.h>
#include <linux/mod_devicetable.h>
#include <linux/module.h>
#include <linux/platform_device.h>
#include <linux/property.h>
#include <linux/regmap.h>
#include <linux/sizes.h>

#include "template_npu.h"
#include "triga_driver.h"

#define STOP_POLL_US 100
#define STOP_TIMEOUT_US 2000000

static const char *const clock_names[] = { "bus", "core" };

struct template_npu {
	struct device *dev;
	struct regmap *registers;
	struct clk_bulk_data clocks[ARRAY_SIZE(clock_names)];
	int irq;
	bool powered; /* the clocks run, and the interrupt is enabled */
};

static u32 read_register(struct template_npu *npu, unsigned int offset)
{
	unsigned int value = 0;

	regmap_read(npu->registers, offset, &value);
	return value;
}

static irqreturn_t template_npu_interrupt(int irq, void *priv)
{
	struct template_npu *npu = priv;
	u32 status = read_register(npu, TEMPLATE_NPU_REG_STATUS) & TEMPLATE_NPU_STATUS_INTERRUPTS;
	struct triga_result result = {};

	if (!status)
		return IRQ_NONE;
	regmap_write(npu->registers, TEMPLATE_NPU_REG_STATUS, status);
	if (status & TEMPLATE_NPU_STATUS_BUS_ERROR)
		result.cause = DRM_TRIGA_CAUSE_MEMORY;
	else if (status & TEMPLATE_NPU_STATUS_BAD_COMMAND)
		result.cause = DRM_TRIGA_CAUSE_COMMAND;
	if (result.cause)
		result.detail = read_register(npu, TEMPLATE_NPU_REG_POSITION);
	triga_job_done(npu->dev, 0, &result);
	return IRQ_HANDLED;
}

/* The core has written the bindings' addresses into the program, and flushed it. */
static int template_npu_run(void *priv, const struct triga_job *job)
{
	u64 address = triga_binding_address(&job->program);
	struct template_npu *npu = priv;

	regmap_write(npu->registers, TEMPLATE_NPU_REG_PROGRAM_LOW, lower_32_bits(address));
	regmap_write(npu->registers, TEMPLATE_NPU_REG_PROGRAM_HIGH, upper_32_bits(address));
	regmap_write(npu->registers, TEMPLATE_NPU_REG_PROGRAM_BYTES, job->program.size);
	return regmap_write(npu->registers, TEMPLATE_NPU_REG_CONTROL, TEMPLATE_NPU_CONTROL_START);
}

/*
 * With the interrupt disabled. The core frees a job's memory afterwards whatever this returns, so
 * if your device can fail to stop, pull its reset line or cut it off the bus here.
 */
static int stop(struct template_npu *npu)
{
	unsigned int status;
	int err;

	regmap_write(npu->registers, TEMPLATE_NPU_REG_CONTROL, TEMPLATE_NPU_CONTROL_STOP);
	err = regmap_read_poll_timeout(npu->registers, TEMPLATE_NPU_REG_STATUS, status,
				       !(status & TEMPLATE_NPU_STATUS_BUSY), STOP_POLL_US,
				       STOP_TIMEOUT_US);
	regmap_write(npu->registers, TEMPLATE_NPU_REG_STATUS, TEMPLATE_NPU_STATUS_INTERRUPTS);
	return err;
}

static int template_npu_power(void *priv, bool on)
{
	struct template_npu *npu = priv;
	int err;

	if (on == npu->powered)
		return 0;
	if (on) {
		err = clk_bulk_prepare_enable(ARRAY_SIZE(npu->clocks), npu->clocks);
		if (err)
			return err;
		err = stop(npu); /* whatever a boot loader left running */
		if (err) {
			clk_bulk_disable_unprepare(ARRAY_SIZE(npu->clocks), npu->clocks);
			return err;
		}
		enable_irq(npu->irq);
	} else {
		disable_irq(npu->irq); /* which waits for the handler */
		stop(npu);
		clk_bulk_disable_unprepare(ARRAY_SIZE(npu->clocks), npu->clocks);
	}
	npu->powered = on;
	return 0;
}

static int template_npu_reset(void *priv, unsigned int engine)
{
	template_npu_power(priv, false);
	return template_npu_power(priv, true);
}

static void template_npu_dump(void *priv, unsigned int engine, char *text, size_t size)
{
	snprintf(text, size, "status: 0x%x\nposition: %u\n",
		 read_register(priv, TEMPLATE_NPU_REG_STATUS),
		 read_register(priv, TEMPLATE_NPU_REG_POSITION));
}

static void template_npu_fini(void *priv)
{
	template_npu_power(priv, false);
}

static int template_npu_init(void *priv, struct triga_features *features)
{
	struct template_npu *npu = priv;
	int err = template_npu_power(npu, true);
	u32 bits;

	if (err)
		return dev_err_probe(npu->dev, err, "cannot start the device\n");
	bits = read_register(npu, TEMPLATE_NPU_REG_ADDRESS_BITS);
	err = bits && bits <= 64 ? dma_set_mask_and_coherent(npu->dev, DMA_BIT_MASK(bits)) : -EIO;
	if (err) {
		template_npu_power(npu, false);
		return dev_err_probe(npu->dev, err, "cannot use addresses of %u bits\n", bits);
	}
	*features = (struct triga_features){
		.name = TEMPLATE_NPU_NAME,
		.command_version = read_register(npu, TEMPLATE_NPU_REG_VERSION),
		/* Not DRM_TRIGA_DEVICE_ISOLATED: a program can name any address. */
		.flags = DRM_TRIGA_DEVICE_CONTIGUOUS | DRM_TRIGA_DEVICE_OPAQUE,
		.engines = { "npu" },
		.program_bytes = SZ_1M,
		.bindings = TRIGA_MAX_BINDINGS,
		.alignment = TEMPLATE_NPU_ALIGNMENT,
	};
	if (device_get_dma_attr(npu->dev) == DEV_DMA_COHERENT)
		features->flags |= DRM_TRIGA_DEVICE_COHERENT;
	return 0;
}

static const struct triga_driver template_npu_table = {
	.init = template_npu_init,
	.fini = template_npu_fini,
	.run = template_npu_run,
	.reset = template_npu_reset,
	.power = template_npu_power,
	.dump = template_npu_dump,
};

/* Without a `reg` the device has its parent's registers, as Triga's software one does. */
static struct regmap *map_registers(struct platform_device *pdev)
{
	static const struct regmap_config config = {
		.reg_bits = 32,
		.val_bits = 32,
		.reg_stride = 4,
	};
	void __iomem *base;

	if (!platform_get_resource(pdev, IORESOURCE_MEM, 0))
		return dev_get_regmap(pdev->dev.parent, NULL) ?: ERR_PTR(-ENODEV);
	base = devm_platform_ioremap_resource(pdev, 0);
	if (IS_ERR(base))
		return ERR_PTR(PTR_ERR(base));
	return devm_regmap_init_mmio(&pdev->dev, base, &config);
}

static int template_npu_probe(struct platform_device *pdev)
{
	struct device *dev = &pdev->dev;
	struct template_npu *npu = devm_kzalloc(dev, sizeof(*npu), GFP_KERNEL);
	int err;

	if (!npu)
		return -ENOMEM;
	npu->dev = dev;
	npu->registers = map_registers(pdev);
	if (IS_ERR(npu->registers))
		return dev_err_probe(dev, PTR_ERR(npu->registers), "cannot map the registers\n");

	for (int i = 0; i < ARRAY_SIZE(clock_names); i++)
		npu->clocks[i].id = clock_names[i];
	err = devm_clk_bulk_get(dev, ARRAY_SIZE(npu->clocks), npu->clocks);
	if (err)
		return dev_err_probe(dev, err, "cannot get the clocks\n");

	npu->irq = platform_get_irq(pdev, 0);
	if (npu->irq < 0)
		return npu->irq;
	err = devm_request_irq(dev, npu->irq, template_npu_interrupt, IRQF_NO_AUTOEN,
			       KBUILD_MODNAME, npu);
	if (err)
		return dev_err_probe(dev, err, "cannot get the interrupt\n");

	dma_set_max_seg_size(dev, UINT_MAX);
	return triga_device_register(dev, &template_npu_table, npu);
}

static void template_npu_remove(struct platform_device *pdev)
{
	triga_device_unregister(&pdev->dev);
}

static const struct of_device_id template_npu_matches[] = {
	{ .compatible = "example,template-npu" },
	{},
};
MODULE_DEVICE_TABLE(of, template_npu_matches);

static struct platform_driver template_npu_driver = {
	.probe = template_npu_probe,
	.remove = template_npu_remove,
	.driver = {
		.name = KBUILD_MODNAME,
		.of_match_table = template_npu_matches,
		.pm = pm_ptr(&triga_pm_ops),
	},
};
module_platform_driver(template_npu_driver);

MODULE_DESCRIPTION("The template NPU");
MODULE_LICENSE("Dual MIT/GPL");
