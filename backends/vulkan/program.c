// SPDX-License-Identifier: MIT
/* Compute pipelines. Each has a pipeline cache of its own, so a plan saves only what it uses. */
#include "device.h"

static int check_limits(const struct gpu_traits *traits, const struct gpu_recipe *recipe,
			const struct gpu_code *code)
{
	const struct gpu_kernel *kernel = recipe->kernel;
	int32_t threads = recipe->constants[0];
	int64_t shared = 0;
	int err;

	if (threads < 1 || (uint32_t)threads > traits->group_threads)
		return triga_fail(-EOPNOTSUPP,
				  "kernel %s needs groups of %d threads, but the device has %u",
				  kernel->name, threads, traits->group_threads);
	err = vk_shared_bytes(code, recipe->constants, &shared);
	if (!err && shared > traits->shared_bytes)
		return triga_fail(
			-EOPNOTSUPP,
			"kernel %s needs %lld bytes of shared memory, but the device has %u",
			kernel->name, (long long)shared, traits->shared_bytes);
	return err;
}

/* Drivers should ignore another's cache, but some crash on it. */
static bool still_serves(const struct vk_device *device, const struct gpu_code *binary)
{
	const VkPhysicalDeviceProperties *properties = &device->physical.properties;
	VkPipelineCacheHeaderVersionOne header;

	if (!binary || binary->bytes < sizeof(header))
		return false;
	memcpy(&header, binary->data, sizeof(header));
	return header.headerSize >= sizeof(header) && header.headerSize <= binary->bytes &&
	       header.headerVersion == VK_PIPELINE_CACHE_HEADER_VERSION_ONE &&
	       header.vendorID == properties->vendorID && header.deviceID == properties->deviceID &&
	       !memcmp(header.pipelineCacheUUID, properties->pipelineCacheUUID, VK_UUID_SIZE);
}

static int create_cache(struct vk_device *device, const struct gpu_code *binary,
			struct gpu_program *program)
{
	VkPipelineCacheCreateInfo info = { .sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO };
	void *aligned = NULL;
	int err;

	if (binary) {
		aligned = malloc(binary->bytes);
		if (!aligned)
			return gpu_out_of_memory();
		info.pInitialData = memcpy(aligned, binary->data, binary->bytes);
		info.initialDataSize = binary->bytes;
	}
	err = vk_create(device, CreatePipelineCache, &info, &program->cache,
			"make a pipeline cache");
	free(aligned);
	return err;
}

static int create_pipeline(struct vk_device *device, const struct gpu_recipe *recipe,
			   const struct gpu_code *code, struct gpu_program *program)
{
	VkShaderModuleCreateInfo module = {
		.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
		.codeSize = code->bytes,
		.pCode = code->data,
	};
	VkSpecializationMapEntry entries[GPU_CONSTANTS];
	VkSpecializationInfo constants = { GPU_CONSTANTS, entries, sizeof(recipe->constants),
					   recipe->constants };
	VkComputePipelineCreateInfo info = {
		.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
		.stage.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
		.stage.stage = VK_SHADER_STAGE_COMPUTE_BIT,
		.stage.pName = "main",
		.stage.pSpecializationInfo = &constants,
		.layout = device->layout,
	};
	int err;

	for (uint32_t i = 0; i < GPU_CONSTANTS; i++)
		entries[i] = (VkSpecializationMapEntry){ i, i * sizeof(int32_t), sizeof(int32_t) };
	err = vk_create(device, CreateShaderModule, &module, &info.stage.module, "load it");
	if (!err)
		err = vk_check(device,
			       device->calls.CreateComputePipelines(device->handle, program->cache,
								    1, &info, NULL,
								    &program->pipeline),
			       "compile it");
	device->calls.DestroyShaderModule(device->handle, info.stage.module, NULL);
	/* A compiler that runs out of registers has no error of its own to give. */
	return err ? triga_fail_in(err == -EIO ? -EOPNOTSUPP : err, "kernel %s",
				   recipe->kernel->name) :
		     0;
}

static int compile(struct vk_device *device, const struct gpu_recipe *recipe,
		   const struct gpu_code *code, const struct gpu_code *binary,
		   struct gpu_program **made)
{
	struct gpu_program *program = calloc(1, sizeof(*program));
	int err;

	if (!program)
		return gpu_out_of_memory();
	err = create_cache(device, binary, program);
	if (!err)
		err = create_pipeline(device, recipe, code, program);
	if (err)
		vk_destroy_program(&device->base, program);
	else
		*made = program;
	return err;
}

int vk_build(struct gpu_device *base, const struct gpu_recipe *recipe,
	     const struct gpu_code *binary, struct gpu_program **program)
{
	struct vk_device *device = to_device(base);
	const struct gpu_kernel *kernel = recipe->kernel;
	struct gpu_code code = { 0 };
	int err;

	if ((recipe->variant & ~base->traits.variants) || !kernel->code[recipe->variant].data)
		return triga_fail(-EOPNOTSUPP, "the Vulkan device lacks variant %u of kernel %s",
				  recipe->variant, kernel->name);
	err = gpu_unpack(recipe, &code) ?: vk_expand_spirv(&code);
	if (!err)
		err = check_limits(&base->traits, recipe, &code);
	if (!err &&
	    (!still_serves(device, binary) || compile(device, recipe, &code, binary, program)))
		err = compile(device, recipe, &code, NULL, program);
	free((void *)code.data);
	return err;
}

int vk_save_program(struct gpu_device *base, struct gpu_program *program, void **data,
		    size_t *bytes)
{
	struct vk_device *device = to_device(base);
	PFN_vkGetPipelineCacheData get = device->calls.GetPipelineCacheData;
	static const char action[] = "save a pipeline";
	size_t size = 0;
	void *saved;
	int err = vk_check(device, get(device->handle, program->cache, &size, NULL), action);

	*data = NULL;
	*bytes = 0;
	if (err || !size)
		return err;
	saved = malloc(size);
	if (!saved)
		return gpu_out_of_memory();
	err = vk_check(device, get(device->handle, program->cache, &size, saved), action);
	if (err) {
		free(saved);
		return err;
	}
	*data = saved;
	*bytes = size;
	return 0;
}

void vk_destroy_program(struct gpu_device *base, struct gpu_program *program)
{
	struct vk_device *device = to_device(base);

	if (!program)
		return;
	device->calls.DestroyPipeline(device->handle, program->pipeline, NULL);
	device->calls.DestroyPipelineCache(device->handle, program->cache, NULL);
	free(program);
}
