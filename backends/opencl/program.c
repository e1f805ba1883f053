// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>

#include "compiler_log.h"
#include "opencl.h"

/* Some drivers print the compiler's warnings. */
#define OPTIONS "-cl-std=CL1.2 -w"

static cl_program load_binary(struct opencl_device *device, const struct gpu_code *binary)
{
	const unsigned char *data = binary->data;
	cl_program program;
	cl_int status;

	program = cl.CreateProgramWithBinary(device->context, 1, &device->id, &binary->bytes, &data,
					     NULL, &status);
	if (status)
		return NULL;
	if (!cl.BuildProgram(program, 1, &device->id, OPTIONS, NULL, NULL))
		return program;
	cl.ReleaseProgram(program);
	return NULL;
}

static int fail_with_log(struct opencl_device *device, cl_program program)
{
	size_t bytes = 0;
	char *log;

	cl.GetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes);
	log = calloc(1, bytes + 1);
	if (!log)
		return gpu_out_of_memory();
	cl.GetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, bytes, log, NULL);
	gpu_fail_with_log("compile", log);
	free(log);
	return -EOPNOTSUPP;
}

static int compile(struct opencl_device *device, const struct gpu_recipe *recipe,
		   cl_program *program)
{
	char constants[GPU_CONSTANTS * sizeof("#define CONSTANT_15 (-2147483648)\n")];
	const char *parts[2] = { constants };
	struct gpu_code code;
	size_t length = 0;
	cl_int status;
	int err = gpu_unpack(recipe, &code);

	if (err)
		return err;
	parts[1] = code.data;
	for (int i = 0; i < GPU_CONSTANTS; i++)
		length += snprintf(constants + length, sizeof(constants) - length,
				   "#define CONSTANT_%d (%d)\n", i, recipe->constants[i]);
	*program = cl.CreateProgramWithSource(device->context, ARRAY_SIZE(parts), parts, NULL,
					      &status);
	free((void *)code.data);
	if (!status)
		status = cl.BuildProgram(*program, 1, &device->id, OPTIONS, NULL, NULL);
	if (status == CL_BUILD_PROGRAM_FAILURE)
		return fail_with_log(device, *program);
	return opencl_check(status, "compile it");
}

/* A kernel that needs many registers may run in smaller groups only. */
static int check_limits(struct opencl_device *device, const struct gpu_program *program)
{
	cl_ulong shared_bytes = 0;
	size_t threads = 0;
	cl_int status;
	cl_kernel kernel = cl.CreateKernel(program->program, "run", &status);

	if (status)
		return opencl_check(status, "find its entry");
	status = cl.GetKernelWorkGroupInfo(kernel, device->id, CL_KERNEL_WORK_GROUP_SIZE,
					   sizeof(threads), &threads, NULL);
	if (!status)
		status = cl.GetKernelWorkGroupInfo(kernel, device->id, CL_KERNEL_LOCAL_MEM_SIZE,
						   sizeof(shared_bytes), &shared_bytes, NULL);
	cl.ReleaseKernel(kernel);
	if (status)
		return opencl_check(status, "ask for its limits");
	if (program->threads > threads)
		return triga_fail(-EOPNOTSUPP, "it has groups of %zu threads, but the limit is %zu",
				  program->threads, threads);
	if (shared_bytes > device->base.traits.shared_bytes)
		return triga_fail(-EOPNOTSUPP,
				  "it needs %zu bytes of local memory, but the limit is %u",
				  (size_t)shared_bytes, device->base.traits.shared_bytes);
	return 0;
}

static int build(struct opencl_device *device, const struct gpu_recipe *recipe,
		 const struct gpu_code *binary, struct gpu_program *program)
{
	int err;

	program->threads = recipe->constants[0];
	if (program->threads > device->base.traits.group_threads)
		return triga_fail(-EOPNOTSUPP, "it has groups of %zu threads, but the limit is %u",
				  program->threads, device->base.traits.group_threads);
	if (binary && binary->bytes)
		program->program = load_binary(device, binary);
	if (program->program) {
		if (!check_limits(device, program))
			return 0;
		cl.ReleaseProgram(program->program);
	}
	err = compile(device, recipe, &program->program);
	return err ? err : check_limits(device, program);
}

int opencl_build(struct gpu_device *base, const struct gpu_recipe *recipe,
		 const struct gpu_code *binary, struct gpu_program **result)
{
	struct opencl_device *device = to_opencl_device(base);
	int err = opencl_check_alive(device);
	struct gpu_program *program;

	if (err)
		return err;
	program = calloc(1, sizeof(*program));
	if (!program)
		return gpu_out_of_memory();
	err = build(device, recipe, binary, program);
	if (err) {
		opencl_destroy_program(base, program);
		return triga_fail_in(err, "kernel \"%s\"", recipe->kernel->name);
	}
	*result = program;
	return 0;
}

/* The program of an app's context with several devices has a binary for each, and is not saved. */
int opencl_save_program(struct gpu_device *base, struct gpu_program *program, void **data,
			size_t *bytes)
{
	cl_uint devices;
	size_t size;
	void *binary;

	*data = NULL;
	*bytes = 0;
	if (cl.GetProgramInfo(program->program, CL_PROGRAM_NUM_DEVICES, sizeof(devices), &devices,
			      NULL) ||
	    devices != 1 ||
	    cl.GetProgramInfo(program->program, CL_PROGRAM_BINARY_SIZES, sizeof(size), &size,
			      NULL) ||
	    !size)
		return 0;
	binary = calloc(1, size);
	if (!binary)
		return gpu_out_of_memory();
	if (cl.GetProgramInfo(program->program, CL_PROGRAM_BINARIES, sizeof(binary), &binary,
			      NULL)) {
		free(binary);
		return 0;
	}
	*data = binary;
	*bytes = size;
	return 0;
}

void opencl_destroy_program(struct gpu_device *base, struct gpu_program *program)
{
	if (program && program->program)
		cl.ReleaseProgram(program->program);
	free(program);
}
