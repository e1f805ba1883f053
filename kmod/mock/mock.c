// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A device for the selftests, with what the reference NPU lacks: two engines, an alignment, small
 * buffers, and flaws on request. A job does nothing. With tag 1 it hangs, and with 2 it does
 * not start.
 */
#include <linux/dma-mapping.h>
#include <linux/module.h>
#include <linux/platform_device.h>
#include <linux/sizes.h>

#include "triga_driver.h"

static char *flaw = "";
module_param(flaw, charp, 0444);
MODULE_PARM_DESC(flaw, "What to get wrong: table, name, alignment, isolation, map or suspend");

static unsigned int flags;
module_param(flags, uint, 0444);
MODULE_PARM_DESC(flags, "More DRM_TRIGA_DEVICE_*. An opaque job fails with its first 8 bytes");

static unsigned int address_bits = 64;
module_param(address_bits, uint, 0444);
MODULE_PARM_DESC(address_bits, "The width of its DMA mask");

static u64 address;
module_param(address, ullong, 0644);
MODULE_PARM_DESC(address, "Where its MMU puts the next buffer");

static struct platform_device *mock_device;

static bool has_flaw(const char *name)
{
	return !strcmp(flaw, name);
}

static int mock_init(void *priv, struct triga_features *features)
{
	*features = (struct triga_features){
		.flags = has_flaw("isolation") ? DRM_TRIGA_DEVICE_FORBIDDEN :
						 DRM_TRIGA_DEVICE_ISOLATED,
		.engines = { "first", "second" },
		.buffer_bytes = SZ_1M,
		.program_bytes = SZ_4K,
		.bindings = 2,
		.alignment = has_flaw("alignment") ? 48 : 64,
	};
	features->flags |= flags;
	strscpy(features->name, has_flaw("name") ? "" : "mock");
	return 0;
}

static void mock_fini(void *priv)
{
}

static int mock_validate(void *priv, const void *commands, size_t size, struct triga_need *needs,
			 u32 *fault_offset)
{
	return 0;
}

static int mock_run(void *priv, const struct triga_job *job)
{
	const struct sg_table *program = job->program.buffer->sgt;
	struct triga_result result = {};

	if (flags & DRM_TRIGA_DEVICE_OPAQUE) {
		result.cause = DRM_TRIGA_CAUSE_COMMAND;
		sg_pcopy_to_buffer(program->sgl, program->orig_nents, &result.detail,
				   sizeof(result.detail), job->program.offset);
	}
	if (job->tag == 2)
		return -EIO;
	if (job->tag != 1)
		triga_job_done(priv, job->engine, &result);
	return 0;
}

static int mock_reset(void *priv, unsigned int engine)
{
	return 0;
}

static int mock_map(void *priv, struct triga_buffer *buffer)
{
	buffer->address = address;
	return has_flaw("map") ? -ENXIO : 0;
}

static int mock_power(void *priv, bool on)
{
	return !on && has_flaw("suspend") ? -EBUSY : 0;
}

static int mock_probe(struct platform_device *pdev)
{
	static struct triga_driver table = {
		.init = mock_init,
		.fini = mock_fini,
		.run = mock_run,
		.reset = mock_reset,
		.map = mock_map,
		.power = mock_power,
	};

	/* The flaw is a validator for opaque programs, or none for others. */
	table.validate = has_flaw("table") == !!(flags & DRM_TRIGA_DEVICE_OPAQUE) ? mock_validate :
										    NULL;
	dma_set_max_seg_size(&pdev->dev, UINT_MAX);
	return triga_device_register(&pdev->dev, &table, &pdev->dev);
}

static void mock_remove(struct platform_device *pdev)
{
	triga_device_unregister(&pdev->dev);
}

static struct platform_driver mock_driver = {
	.probe = mock_probe,
	.remove = mock_remove,
	.driver = { .name = KBUILD_MODNAME, .pm = pm_ptr(&triga_pm_ops) },
};

static int __init mock_module_init(void)
{
	const struct platform_device_info info = { .name = KBUILD_MODNAME,
						   .dma_mask = DMA_BIT_MASK(address_bits) };
	int err = platform_driver_register(&mock_driver);

	if (err)
		return err;
	mock_device = platform_device_register_full(&info);
	if (IS_ERR(mock_device))
		platform_driver_unregister(&mock_driver);
	return PTR_ERR_OR_ZERO(mock_device);
}
module_init(mock_module_init);

static void __exit mock_module_exit(void)
{
	platform_device_unregister(mock_device);
	platform_driver_unregister(&mock_driver);
}
module_exit(mock_module_exit);

MODULE_DESCRIPTION("A device for Triga's selftests");
MODULE_LICENSE("Dual MIT/GPL");
