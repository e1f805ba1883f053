// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * For tests only: the hardware behind kmod/template, as a platform device with registers, two
 * clocks and an interrupt. It needs no device tree. Its programs can write to any memory.
 */
#include <linux/clk-provider.h>
#include <linux/clkdev.h>
#include <linux/dma-mapping.h>
#include <linux/irq.h>
#include <linux/irqdesc.h>
#include <linux/module.h>
#include <linux/platform_device.h>
#include <linux/regmap.h>

#include "softnpu.h"

static char *driver = TEMPLATE_NPU_NAME;
module_param(driver, charp, 0444);
MODULE_PARM_DESC(driver, "The name of the driver that gets the device");

static unsigned int address_bits = 32;
module_param(address_bits, uint, 0444);
MODULE_PARM_DESC(address_bits, "The width of its bus addresses (24 to 64, default 32)");

static bool cached;
module_param(cached, bool, 0444);
MODULE_PARM_DESC(cached, "Let the device and the CPU see each other's writes only after a sync");

static unsigned int clocks_running;
module_param(clocks_running, uint, 0444);
MODULE_PARM_DESC(clocks_running, "To read: how many of its two clocks are enabled");

static const char *const clock_names[] = { "bus", "core" };
static struct clk_hw clocks[ARRAY_SIZE(clock_names)];
static struct platform_device *npu;
static struct device *board;
static int irq;

static DEFINE_SPINLOCK(lock); /* guards the registers */
static u32 registers[TEMPLATE_NPU_REG_POSITION / 4 + 1];
static struct softnpu_job job;

#define REGISTER(name) registers[TEMPLATE_NPU_REG_##name / 4]

static void engine_work(struct work_struct *work)
{
	u32 status = softnpu_execute(&job);
	unsigned long flags;

	spin_lock_irqsave(&lock, flags);
	REGISTER(STATUS) = status;
	spin_unlock_irqrestore(&lock, flags);
	generic_handle_irq_safe(irq);
}

static DECLARE_WORK(engine, engine_work);

static void control(u32 value)
{
	if (value & TEMPLATE_NPU_CONTROL_STOP) {
		WRITE_ONCE(job.stop, true);
		wake_up(&job.stopped);
	} else if (value & TEMPLATE_NPU_CONTROL_START &&
		   !WARN_ON(REGISTER(STATUS) & TEMPLATE_NPU_STATUS_BUSY)) {
		job.address = (u64)REGISTER(PROGRAM_HIGH) << 32 | REGISTER(PROGRAM_LOW);
		job.bytes = REGISTER(PROGRAM_BYTES);
		job.stop = false;
		REGISTER(STATUS) |= TEMPLATE_NPU_STATUS_BUSY;
		queue_work(system_unbound_wq, &engine);
	}
}

/* A real bus would hang. */
static bool is_unclocked(void)
{
	return WARN(READ_ONCE(clocks_running) != ARRAY_SIZE(clocks),
		    "a register without its clocks\n");
}

static int write_register(void *context, unsigned int offset, unsigned int value)
{
	unsigned long flags;

	if (is_unclocked())
		return -EIO;
	spin_lock_irqsave(&lock, flags);
	if (offset == TEMPLATE_NPU_REG_CONTROL)
		control(value);
	else if (offset == TEMPLATE_NPU_REG_STATUS)
		REGISTER(STATUS) &= ~(value & TEMPLATE_NPU_STATUS_INTERRUPTS);
	else if (offset >= TEMPLATE_NPU_REG_PROGRAM_LOW)
		registers[offset / 4] = value;
	spin_unlock_irqrestore(&lock, flags);
	return 0;
}

static int read_register(void *context, unsigned int offset, unsigned int *value)
{
	unsigned long flags;

	spin_lock_irqsave(&lock, flags);
	REGISTER(POSITION) = READ_ONCE(job.position);
	*value = registers[offset / 4];
	spin_unlock_irqrestore(&lock, flags);
	return is_unclocked() ? -EIO : 0;
}

static const struct regmap_config register_config = {
	.reg_bits = 32,
	.val_bits = 32,
	.reg_stride = 4,
	.max_register = TEMPLATE_NPU_REG_POSITION,
	.reg_read = read_register,
	.reg_write = write_register,
	.disable_locking = true,
};

static int enable_clock(struct clk_hw *clock)
{
	WRITE_ONCE(clocks_running, clocks_running + 1);
	return 0;
}

static void disable_clock(struct clk_hw *clock)
{
	WRITE_ONCE(clocks_running, clocks_running - 1);
}

static int add_clock(int index)
{
	static const struct clk_ops ops = { .enable = enable_clock, .disable = disable_clock };
	struct clk_init_data data = { .ops = &ops };
	char name[32];

	snprintf(name, sizeof(name), "softnpu_%s", clock_names[index]);
	data.name = name;
	clocks[index].init = &data;
	return devm_clk_hw_register(board, &clocks[index]) ?:
		       devm_clk_hw_register_clkdev(board, &clocks[index], clock_names[index],
						   driver);
}

static int add_npu(void)
{
	struct resource interrupt = DEFINE_RES_IRQ(irq);
	int err;

	npu = platform_device_alloc(driver, PLATFORM_DEVID_NONE);
	if (!npu)
		return -ENOMEM;
	npu->dev.parent = board;
	err = cached && !softnpu_add_cache(&npu->dev) ? -EOPNOTSUPP : 0;
	err = err ?: platform_device_add_resources(npu, &interrupt, 1) ?: platform_device_add(npu);
	if (err)
		platform_device_put(npu);
	return err;
}

static int fill_board(void)
{
	int err = PTR_ERR_OR_ZERO(devm_regmap_init(board, NULL, NULL, &register_config));

	for (int i = 0; i < ARRAY_SIZE(clocks) && !err; i++)
		err = add_clock(i);
	if (err)
		return err;
	/* Without an owner, or its user would keep this module, and nothing could unplug it. */
	irq = __devm_irq_alloc_descs(board, -1, 1, 1, NUMA_NO_NODE, NULL, NULL);
	if (irq < 0)
		return irq;
	irq_set_chip_and_handler(irq, &dummy_irq_chip, handle_simple_irq);
	irq_modify_status(irq, IRQ_NOREQUEST, IRQ_NOPROBE);
	return add_npu();
}

static int __init softnpu_init(void)
{
	int err;

	if (address_bits < 24 || address_bits > 64)
		return -EINVAL;
	REGISTER(VERSION) = 1;
	REGISTER(ADDRESS_BITS) = address_bits;
	job.address_mask = DMA_BIT_MASK(address_bits);
	init_waitqueue_head(&job.stopped);
	board = root_device_register(KBUILD_MODNAME);
	if (IS_ERR(board))
		return PTR_ERR(board);
	err = fill_board();
	if (err)
		root_device_unregister(board);
	return err;
}
module_init(softnpu_init);

static void __exit softnpu_exit(void)
{
	platform_device_unregister(npu);
	flush_work(&engine);
	root_device_unregister(board);
}
module_exit(softnpu_exit);

MODULE_DESCRIPTION("The hardware of Triga's template driver, in software");
MODULE_LICENSE("Dual MIT/GPL");
