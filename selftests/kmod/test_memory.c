// SPDX-License-Identifier: MIT
/* What the reference NPU's programs can and cannot reach. */
#include <fcntl.h>
#include <linux/dma-buf.h>
#include <math.h>
#include <sys/mman.h>

#include "harness.h"

/* A 3x3 convolution with stride 2 and padding 1, on sizes that fit no tile. */
#define SIDE 37
#define OUT_SIDE 19
#define CHANNELS 35
#define FILTERS 21
#define IN_ZERO (-3)
#define OUT_ZERO 5
#define BUFFER_BYTES (16 * PAGE)

struct layer {
	int32_t bias[FILTERS];
	float scales[FILTERS];
	int8_t weights[3][3][CHANNELS][FILTERS];
	int8_t image[SIDE][SIDE][CHANNELS];
};

static void fill_layer(struct layer *layer)
{
	uint64_t seed = 1;

	for (size_t i = 0; i < sizeof(*layer); i++)
		((uint8_t *)layer)[i] = npu_random(&seed, 256);
	for (int i = 0; i < FILTERS; i++) {
		layer->bias[i] = (int)npu_random(&seed, 20000) - 10000;
		layer->scales[i] = (float)(1 + npu_random(&seed, 100)) / 70000;
	}
}

static int8_t convolve(const struct layer *layer, int row, int column, int filter)
{
	int32_t sum = layer->bias[filter];
	long result;

	for (int tap = 0; tap < 9; tap++) {
		int y = 2 * row - 1 + tap / 3, x = 2 * column - 1 + tap % 3;

		for (int c = 0; c < CHANNELS && y >= 0 && y < SIDE && x >= 0 && x < SIDE; c++)
			sum += (layer->image[y][x][c] - IN_ZERO) *
			       layer->weights[tap / 3][tap % 3][c][filter];
	}
	result = lrintf((float)sum * layer->scales[filter]) + OUT_ZERO;
	return result < -128 ? -128 : result > 127 ? 127 : result;
}

static bool is_convolved(const struct layer *layer, const int8_t *out)
{
	for (int i = 0; i < OUT_SIDE * OUT_SIDE * FILTERS; i++)
		if (out[i] !=
		    convolve(layer, i / FILTERS / OUT_SIDE, i / FILTERS % OUT_SIDE, i % FILTERS))
			return false;
	return true;
}

#define IN_LAYER(field, ...) npu_dense(REFNPU_SRAM, offsetof(struct layer, field), __VA_ARGS__)

static uint32_t make_convolution(void)
{
	struct refnpu_tensor out =
		npu_dense(REFNPU_SRAM, BUFFER_BYTES, REFNPU_INT8, 1, OUT_SIDE, OUT_SIDE, FILTERS);
	struct refnpu_tensor layer = npu_words(REFNPU_SRAM, 0, sizeof(struct layer) / 4);
	struct refnpu_command conv = {
		.opcode = REFNPU_OP_CONV,
		.window = { { 3, 3 }, { 2, 2 }, { 1, 1 }, { 1, 1 } },
		.low_bits = bits_of(-INFINITY),
		.high_bits = bits_of(INFINITY),
		.operands = { out, IN_LAYER(image, REFNPU_INT8, 1, SIDE, SIDE, CHANNELS),
			      IN_LAYER(weights, REFNPU_INT8, 3, 3, CHANNELS, FILTERS),
			      IN_LAYER(bias, REFNPU_INT32, 1, 1, 1, FILTERS),
			      IN_LAYER(scales, REFNPU_FP32, 1, 1, 1, FILTERS) },
	};
	struct refnpu_command commands[3];

	conv.operands[REFNPU_IN].zero_point = IN_ZERO;
	conv.operands[REFNPU_OUT].zero_point = OUT_ZERO;
	commands[0] = npu_copy(layer, npu_moved(layer, REFNPU_BINDING(0), 0));
	commands[1] = npu_after(conv, REFNPU_UNIT_DMA, 1);
	commands[2] = npu_after(npu_copy(npu_moved(out, REFNPU_BINDING(1), 0), out),
				REFNPU_UNIT_COMPUTE, 1);
	return make_program(&npu, commands, COUNT(commands));
}

/* The reader has only the dma-buf and the sync_file, and waits before the job can start. */
static bool convolves_for_another_process(struct foreign_buffer input)
{
	struct buffer output = make_buffer(&npu, BUFFER_BYTES);
	const struct drm_triga_binding bindings[] = {
		{ import_buffer(&npu, input.dmabuf), READ, 0, sizeof(struct layer) },
		{ output.handle, WRITE, 0, BUFFER_BYTES },
	};
	struct drm_triga_submit job = { .program = make_convolution(), ARRAY(bindings, 2) };
	int dmabuf = export_buffer(&npu, output.handle), sync_file;
	static struct layer layer;
	pid_t reader;

	fill_layer(&layer);
	memcpy(input.bytes, &layer, sizeof(layer));
	sync_buffer(&npu, bindings[0].handle, sizeof(layer), DRM_TRIGA_SYNC_TO_DEVICE);
	close(start(&npu, make_delay(&npu, 300000), NULL, 0));
	sync_file = start_job(&npu, job);

	reader = start_child();
	if (!reader) {
		const int8_t *out = map_dmabuf(dmabuf, BUFFER_BYTES);

		close(npu.fd);
		REQUIRE(!finish(sync_file));
		sync_dmabuf(dmabuf, DMA_BUF_SYNC_START | DMA_BUF_SYNC_READ);
		REQUIRE(is_convolved(&layer, out));
		sync_dmabuf(dmabuf, DMA_BUF_SYNC_END | DMA_BUF_SYNC_READ);
		_exit(0);
	}
	return child_succeeds(reader);
}

TRIGA_TEST(a_convolution_goes_from_a_udmabuf_to_another_process)
{
	EXPECT_TRUE(convolves_for_another_process(make_udmabuf(BUFFER_BYTES)));
}

TRIGA_TEST(a_convolution_reads_the_system_heap)
{
	EXPECT_TRUE(convolves_for_another_process(make_heap_buffer(BUFFER_BYTES)));
}

TRIGA_TEST(a_convolution_reads_memory_of_the_gpu_queues)
{
	struct buffer buffer = make_buffer(&gpu, BUFFER_BYTES);
	struct foreign_buffer input = { export_buffer(&gpu, buffer.handle), (void *)buffer.words };

	EXPECT_TRUE(convolves_for_another_process(input));
}

static uint64_t physical_address(uint8_t *memory)
{
	int pagemap = open("/proc/self/pagemap", O_RDONLY);
	uint64_t entry;

	*memory = 0;
	REQUIRE(pread(pagemap, &entry, sizeof(entry), (uintptr_t)memory / PAGE * sizeof(entry)) >
		0);
	close(pagemap);
	return (entry & ((1ULL << 55) - 1)) * PAGE;
}

TRIGA_TEST(a_convolution_reads_memory_above_4_gib)
{
	struct foreign_buffer input = make_udmabuf(BUFFER_BYTES);

	for (int offset = 0; offset < BUFFER_BYTES; offset += PAGE)
		ASSERT_LE(1ULL << 32, physical_address(input.bytes + offset));
	EXPECT_TRUE(convolves_for_another_process(input));
}

/* Random strided fills, with bindings cut to the bytes that they touch, and to one fewer. */
TRIGA_TEST(a_program_gets_no_byte_beyond_its_binding)
{
	struct buffer buffer = make_buffer(&npu, 4 * PAGE);
	uint8_t *memory = (void *)buffer.words, expected[4 * PAGE];
	uint64_t seed = 3;

	for (int trial = 0; trial < 40; trial++) {
		struct refnpu_tensor tensor = npu_dense(REFNPU_BINDING(0), npu_random(&seed, 99),
							REFNPU_UINT8, 3, 3, 3, 3);
		struct drm_triga_binding binding = { buffer.handle, WRITE,
						     npu_random(&seed, PAGE) };
		struct drm_triga_submit job = { .bindings = ARRAY(&binding, 1) };
		struct refnpu_command fill;

		for (int axis = 0; axis < REFNPU_RANK; axis++)
			tensor.strides[axis] = npu_random(&seed, 1000);
		memset(memory, 0, sizeof(expected));
		memset(expected, 0, sizeof(expected));
		for (int i = 0; i < 81; i++) {
			binding.size = tensor.offset + i / 27 * tensor.strides[0] +
				       i / 9 % 3 * tensor.strides[1] +
				       i / 3 % 3 * tensor.strides[2] + i % 3 * tensor.strides[3];
			expected[binding.offset + binding.size] = 0xee;
		}
		fill = npu_fill(tensor, 0xee);
		job.program = make_program(&npu, &fill, 1);
		EXPECT_EQ(-ERANGE, start_job(&npu, job));
		binding.size++;
		EXPECT_EQ(0, finish(start_job(&npu, job)));
		EXPECT_EQ(0, memcmp(expected, memory, sizeof(expected)));
	}
}

/* Copies the SRAM of both cores out, and counts the words that hold a value. */
static size_t count_in_sram(const struct client *client, uint32_t value)
{
	struct refnpu_tensor sram = npu_dense(REFNPU_SRAM, 0, REFNPU_INT32, 1, 1, 256, 1024);
	struct buffer buffer = make_buffer(client, REFNPU_CORES * REFNPU_SRAM_BYTES);
	struct refnpu_command copies[REFNPU_CORES];
	size_t count = 0;

	for (int core = 0; core < REFNPU_CORES; core++) {
		copies[core] = npu_copy(
			npu_moved(sram, REFNPU_BINDING(0), core * REFNPU_SRAM_BYTES), sram);
		copies[core].core = core;
	}
	memset(buffer.words, 0xff, buffer.size);
	REQUIRE(!finish(start(client, make_program(client, copies, REFNPU_CORES), &buffer, 0)));
	for (size_t i = 0; i < buffer.size / 4; i++)
		count += buffer.words[i] == value;
	free_buffer(client, &buffer);
	return count;
}

TRIGA_TEST(no_client_sees_the_sram_of_another)
{
	struct refnpu_command fill =
		npu_fill(npu_dense(REFNPU_SRAM, 0, REFNPU_INT32, 1, 1, 256, 1024), 0x5ec2e7);
	const size_t words = REFNPU_CORES * REFNPU_SRAM_BYTES / 4;
	struct refnpu_command fills[] = { fill, fill };
	struct client spy = open_client("refnpu", 0);
	uint32_t secret;

	fills[1].core = 1;
	secret = make_program(&npu, fills, COUNT(fills));
	ASSERT_EQ(0, finish(start(&npu, secret, NULL, 0)));
	EXPECT_EQ(words, count_in_sram(&spy, 0));

	/* Nor when its own job died before the firmware could clear it. */
	ASSERT_EQ(0, finish(start(&npu, secret, NULL, 0)));
	EXPECT_EQ(EIO, finish(start(&spy, make_delay(&spy, 0), NULL,
				    REFNPU_INJECT_TAG(REFNPU_INJECT_FIRMWARE_CRASH))));
	replace_queue(&spy);
	EXPECT_EQ(words, count_in_sram(&spy, 0));

	/* The check would see a leak: the owner, with the power kept on, does see its data. */
	write_text(NPU_FILE("power/control"), "on");
	ASSERT_EQ(0, finish(start(&npu, secret, NULL, 0)));
	EXPECT_EQ(words, count_in_sram(&npu, 0x5ec2e7));
	write_text(NPU_FILE("power/control"), "auto");
}

/* Offsets are handed out in order, so the next object's can be guessed. */
static uint64_t next_mmap_offset(void)
{
	struct drm_triga_bo_create create = { 99 * PAGE };

	REQUIRE(!CALL(&npu, BO_CREATE, &create) && !drmCloseBufferHandle(npu.fd, create.handle));
	return create.mmap_offset;
}

static int mmap_error(const struct client *client, uint64_t offset)
{
	return mmap(NULL, PAGE, PROT_READ, MAP_SHARED, client->fd, offset) == MAP_FAILED ? errno :
											   0;
}

TRIGA_TEST(programs_and_others_buffers_cannot_be_mapped)
{
	static struct refnpu_command delays[99 * PAGE / sizeof(struct refnpu_command)];
	struct client other = open_client("refnpu", 0);
	uint64_t offset = next_mmap_offset();
	uint32_t program;
	int dmabuf;

	for (size_t i = 0; i < COUNT(delays); i++)
		delays[i] = npu_delay(0);
	program = make_program(&npu, delays, COUNT(delays));
	EXPECT_EQ(EPERM, mmap_error(&npu, offset));
	EXPECT_NE(0, drmPrimeHandleToFD(npu.fd, program, 0, &dmabuf));
	EXPECT_EQ(EPERM, errno);

	offset = next_mmap_offset();
	import_buffer(&npu, make_heap_buffer(99 * PAGE).dmabuf);
	EXPECT_EQ(EPERM, mmap_error(&npu, offset));

	offset = next_mmap_offset();
	make_buffer(&npu, 99 * PAGE);
	EXPECT_EQ(0, mmap_error(&npu, offset));
	EXPECT_EQ(EACCES, mmap_error(&other, offset));
}

TRIGA_TEST(imported_memory_counts)
{
	struct buffer buffer = make_buffer(&npu, 3 << 20);
	int foreign = make_udmabuf(2 << 20).dmabuf;
	uint32_t handle;

	write_number(PARAMETER("client_memory_mib"), 4);
	EXPECT_EQ(EDQUOT, try_import(&npu, foreign));
	free_buffer(&npu, &buffer);
	handle = import_buffer(&npu, foreign);
	EXPECT_EQ(EDQUOT, try_buffer(&npu, 3 << 20));
	ASSERT_EQ(0, drmCloseBufferHandle(npu.fd, handle));
	EXPECT_EQ(0, try_buffer(&npu, 4 << 20));
}

TEST_HARNESS_MAIN
