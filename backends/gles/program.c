// SPDX-License-Identifier: MIT
/* A saved program is its format, as a GLenum, and then the driver's binary. */
#include <stdio.h>

#include "compiler_log.h"
#include "gles.h"

#define PREAMBLE "#version 310 es\nprecision highp float;\nprecision highp int;\n"
#define LOG_BYTES 512

static bool is_linked(GLuint program)
{
	GLint linked = GL_FALSE;

	gl.GetProgramiv(program, GL_LINK_STATUS, &linked);
	return linked;
}

static bool load_binary(struct gles_device *device, GLuint program, const struct gpu_code *binary)
{
	GLenum format;

	if (!binary || binary->bytes <= sizeof(format) || binary->bytes > INT32_MAX)
		return false;
	memcpy(&format, binary->data, sizeof(format));
	gl.ProgramBinary(program, format, (const char *)binary->data + sizeof(format),
			 binary->bytes - sizeof(format));
	return !gles_check(device, "load it") && is_linked(program);
}

static int compile(struct gles_device *device, GLuint shader, const struct gpu_recipe *recipe)
{
	char constants[GPU_CONSTANTS * sizeof("#define CONSTANT_15 -2147483648\n")];
	const char *parts[3] = { PREAMBLE, constants };
	GLint compiled = GL_FALSE;
	char log[LOG_BYTES] = "";
	struct gpu_code code;
	size_t length = 0;
	int err = gpu_unpack(recipe, &code);

	if (err)
		return err;
	parts[2] = code.data;
	for (int i = 0; i < GPU_CONSTANTS; i++)
		length += snprintf(constants + length, sizeof(constants) - length,
				   "#define CONSTANT_%d %d\n", i, recipe->constants[i]);
	gl.ShaderSource(shader, ARRAY_SIZE(parts), parts, NULL);
	free((void *)code.data);
	gl.CompileShader(shader);
	gl.GetShaderiv(shader, GL_COMPILE_STATUS, &compiled);
	err = gles_check(device, "compile it");
	if (err || compiled)
		return err;
	gl.GetShaderInfoLog(shader, sizeof(log), NULL, log);
	return gpu_fail_with_log("compile", log);
}

static int link_shader(struct gles_device *device, GLuint program, GLuint shader)
{
	char log[LOG_BYTES] = "";
	bool linked;
	int err;

	gl.AttachShader(program, shader);
	gl.LinkProgram(program);
	gl.DetachShader(program, shader);
	linked = is_linked(program);
	err = gles_check(device, "link it");
	if (err || linked)
		return err;
	gl.GetProgramInfoLog(program, sizeof(log), NULL, log);
	return gpu_fail_with_log("link", log);
}

static int check_blocks(struct gles_device *device, GLuint program)
{
	GLint blocks = 0;

	gl.GetProgramInterfaceiv(program, GL_SHADER_STORAGE_BLOCK, GL_ACTIVE_RESOURCES, &blocks);
	if (blocks > device->storage_blocks)
		return triga_fail(-EOPNOTSUPP, "it has %d storage blocks, but the limit is %d",
				  blocks, device->storage_blocks);
	return gles_check(device, "ask for its blocks");
}

static int build(struct gles_device *device, const struct gpu_recipe *recipe,
		 const struct gpu_code *binary, GLuint program)
{
	GLuint shader;
	int err;

	if ((uint32_t)recipe->constants[0] > device->base.traits.group_threads)
		return triga_fail(-EOPNOTSUPP, "it has groups of %d threads, but the limit is %u",
				  recipe->constants[0], device->base.traits.group_threads);
	if (device->storage_bindings < GPU_SLOTS)
		return triga_fail(-EOPNOTSUPP, "it has %d storage bindings, but the limit is %d",
				  GPU_SLOTS, device->storage_bindings);
	gl.ProgramParameteri(program, GL_PROGRAM_BINARY_RETRIEVABLE_HINT, GL_TRUE);
	if (load_binary(device, program, binary))
		return check_blocks(device, program);
	shader = gl.CreateShader(GL_COMPUTE_SHADER);
	err = compile(device, shader, recipe);
	if (!err)
		err = link_shader(device, program, shader);
	gl.DeleteShader(shader);
	return err ? err : check_blocks(device, program);
}

int gles_build(struct gpu_device *base, const struct gpu_recipe *recipe,
	       const struct gpu_code *binary, struct gpu_program **result)
{
	struct gles_device *device = to_gles_device(base);
	struct gpu_program *program = malloc(sizeof(*program));
	int err;

	if (!program)
		return gpu_out_of_memory();
	err = gles_enter(device);
	if (!err) {
		program->name = gl.CreateProgram();
		err = build(device, recipe, binary, program->name);
		if (err)
			gl.DeleteProgram(program->name);
		gles_leave(device);
	}
	if (err) {
		free(program);
		return triga_fail_in(err, "kernel \"%s\"", recipe->kernel->name);
	}
	*result = program;
	return 0;
}

static int get_binary(struct gles_device *device, GLuint program, void **data, size_t *bytes)
{
	GLint formats = 0;
	GLint length = 0;
	GLenum format = 0;
	char *saved;
	int err;

	gl.GetIntegerv(GL_NUM_PROGRAM_BINARY_FORMATS, &formats);
	if (formats)
		gl.GetProgramiv(program, GL_PROGRAM_BINARY_LENGTH, &length);
	if (length <= 0)
		return gles_check(device, "save a program");
	saved = calloc(1, sizeof(format) + length);
	if (!saved)
		return gpu_out_of_memory();
	gl.GetProgramBinary(program, length, &length, &format, saved + sizeof(format));
	err = gles_check(device, "save a program");
	if (err) {
		free(saved);
		return err;
	}
	memcpy(saved, &format, sizeof(format));
	*data = saved;
	*bytes = sizeof(format) + length;
	return 0;
}

int gles_save_program(struct gpu_device *base, struct gpu_program *program, void **data,
		      size_t *bytes)
{
	struct gles_device *device = to_gles_device(base);
	int err = gles_enter(device);

	*data = NULL;
	*bytes = 0;
	if (err)
		return err;
	err = get_binary(device, program->name, data, bytes);
	gles_leave(device);
	return err;
}

void gles_destroy_program(struct gpu_device *base, struct gpu_program *program)
{
	struct gles_device *device = to_gles_device(base);

	if (program && gles_enter_to_free(device)) {
		gl.UseProgram(0);
		gl.DeleteProgram(program->name);
		gles_leave(device);
	}
	free(program);
}
