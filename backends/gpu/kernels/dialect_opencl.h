/* SPDX-License-Identifier: MIT */
/*
 * The dialect as OpenCL C, which is built with CONSTANT_0... defined. The entry is "run". Its
 * parameters are the uniform block, and then for each slot a buffer and an offset in bytes.
 */
#define make_float2 (float2)
#define make_float4 (float4)
#define make_int2 (int2)
#define make_int4 (int4)
#define make_uint4 (uint4)

#define to_int(x) ((int)(x))
#define to_uint(x) ((uint)(x))
#define to_float(x) ((float)(x))
#define to_int4 convert_int4
#define to_uint4 convert_uint4
#define to_float4 convert_float4

#ifdef HALF
#define real half
#define real4 half
#define load(buffer, index) vload_half(index, buffer)
#define load4(buffer, index) vloada_half4(index, buffer)
#define store(buffer, index, x) vstore_half(storable(x), index, buffer)
#define store4(buffer, index, x) vstorea_half4(storable4(x), index, buffer)
#else
#define real float
#define real4 float4
#define load(buffer, index) buffer[index]
#define load4(buffer, index) buffer[index]
#define store(buffer, index, x) buffer[index] = (x)
#define store4(buffer, index, x) buffer[index] = (x)
#endif

#define fast4 float4
#define to_fast4(x) (x)
#define from_fast4(x) (x)

#define STRUCT(name)              \
	typedef struct name name; \
	struct name

#define THREAD ((int)get_local_id(0))
#define GROUP min((int)(get_group_id(1) * get_num_groups(0) + get_group_id(0)), block->head.x - 1)
#define args (block->own)

#define CONSTANT(number, name)                  \
	enum {                                  \
		name = PASTE(CONSTANT_, number) \
	}
#define UNROLL _Pragma("unroll")
#define group_barrier() barrier(CLK_LOCAL_MEM_FENCE)

#define ACCESS_READ const
#define ACCESS_WRITE
#define AS_PARAMETER(access, slot, type, name) , __global ACCESS_##access type *name
#define AS_ARGUMENT(access, slot, type, name) , name
#define FROM_SLOT(access, slot, type, name) , (__global type *)(slot_##slot + offset_##slot)
#define SLOT(number) __global char *slot_##number, ulong offset_##number

#ifndef SHARED_TYPE
#define SHARED_TYPE int
#define SHARED_SIZE 1
#endif

#define CONTEXT \
	__constant struct uniforms *block, __local SHARED_TYPE *shared_tile BUFFERS(AS_PARAMETER)
#define FUNCTION(type, name, ...) \
	static inline __attribute__((always_inline)) type name(CONTEXT, ##__VA_ARGS__)
#define CALL(name, ...) name(block, shared_tile BUFFERS(AS_ARGUMENT) __VA_OPT__(, ) __VA_ARGS__)

#define DECLARE_KERNEL           \
	struct uniforms {        \
		int4 head;       \
		struct ARGS own; \
	}

#define KERNEL                                                                                  \
	FUNCTION(void, body);                                                                   \
	__kernel __attribute__((reqd_work_group_size(CONSTANT_0, 1, 1))) void run(              \
		__constant struct uniforms *block, SLOT(0), SLOT(1), SLOT(2), SLOT(3), SLOT(4), \
		SLOT(5))                                                                        \
	{                                                                                       \
		__local SHARED_TYPE shared_tile[SHARED_SIZE];                                   \
                                                                                                \
		body(block, shared_tile BUFFERS(FROM_SLOT));                                    \
	}                                                                                       \
	FUNCTION(void, body)

CONSTANT(0, THREADS);

float2 unpack_halves(uint word)
{
	return vload_half2(0, (const half *)&word);
}

uint pack_halves(float2 pair)
{
	uint word;

	vstore_half2(pair, 0, (half *)&word);
	return word;
}
