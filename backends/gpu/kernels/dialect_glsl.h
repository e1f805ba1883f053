/* SPDX-License-Identifier: MIT */
/* The dialect as GLSL. The version, the extensions and for GLES CONSTANT_0... come before it. */
#define float2 vec2
#define float4 vec4
#define int2 ivec2
#define int4 ivec4
#define uint2 uvec2
#define uint4 uvec4
#define make_float2 vec2
#define make_float4 vec4
#define make_int2 ivec2
#define make_int4 ivec4
#define make_uint4 uvec4

#define to_int int
#define to_uint uint
#define to_float float
#define to_int4 ivec4
#define to_uint4 uvec4
#define to_float4 vec4
#define as_float uintBitsToFloat
#define as_uint floatBitsToUint
#define as_float4 uintBitsToFloat
#define as_uint4 floatBitsToUint
#define fabs abs
#define rint roundEven
#define rsqrt inversesqrt
#define unpack_halves unpackHalf2x16
#define pack_halves packHalf2x16
#define INFINITY as_float(0x7f800000u)
#define NAN as_float(0x7fc00000u)

#ifdef HALF
#define real float16_t
#define real4 f16vec4
#else
#define real float
#define real4 vec4
#endif

#define load(buffer, index) float(buffer[index])
#define load4(buffer, index) vec4(buffer[index])
#define store(buffer, index, x) buffer[index] = real(storable(x))
#define store4(buffer, index, x) buffer[index] = real4(storable4(x))

/* What products are computed in. */
#ifdef HALF_MATH
#define fast4 f16vec4
#else
#define fast4 vec4
#endif
#define to_fast4 fast4
#define from_fast4 vec4

#define STRUCT(name) struct name
#define FUNCTION(type, name, ...) type name(__VA_ARGS__)
#define CALL(name, ...) name(__VA_ARGS__)

#define THREAD int(gl_LocalInvocationID.x)
#define GROUP min(int(gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x), head.x - 1)

#ifdef VULKAN
#define CONSTANT(number, name) layout(constant_id = number) const int name = 1
#define GROUP_SIZE local_size_x_id = 0
#define UNROLL [[unroll]]
#define group_barrier() barrier()
#define UNIFORM_BINDING 6
#else
#define CONSTANT(number, name) const int name = PASTE(CONSTANT_, number)
#define GROUP_SIZE local_size_x = CONSTANT_0
#define UNROLL
#define group_barrier() (memoryBarrierShared(), barrier())
#define UNIFORM_BINDING 0
#endif

#define ACCESS_READ readonly
#define ACCESS_WRITE writeonly
#define DECLARE_BUFFER(access, slot, type, name)                           \
	layout(std430, binding = slot) ACCESS_##access buffer name##_block \
	{                                                                  \
		type name[];                                               \
	};

#ifdef SHARED_TYPE
#define DECLARE_SHARED shared SHARED_TYPE shared_tile[SHARED_SIZE];
#else
#define DECLARE_SHARED
#endif

#define DECLARE_KERNEL                                             \
	layout(GROUP_SIZE) in;                                     \
	layout(std140, binding = UNIFORM_BINDING) uniform uniforms \
	{                                                          \
		ivec4 head;                                        \
		ARGS args;                                         \
	};                                                         \
	BUFFERS(DECLARE_BUFFER)                                    \
	DECLARE_SHARED                                             \
	precision highp float

#define KERNEL void main()

CONSTANT(0, THREADS);

uint mul_hi(uint a, uint b)
{
	uint high;
	uint low;

	umulExtended(a, b, high, low);
	return high;
}
