// SPDX-License-Identifier: MIT
/* libtriga on the template plug-in, with dma-bufs that its device reaches and that it does not. */
#include <libgen.h>
#include <triga/builder.h>
#include <triga/triga.h>

#include "board.h"

#define WIDTH 100

static char warning[512];
static int warnings;

static void check(int err)
{
	if (err)
		give_up(__FILE__, __LINE__, triga_error());
}

static void keep_warning(void *user, enum triga_log_level level, const char *message)
{
	if (level == TRIGA_LOG_WARNING) {
		snprintf(warning, sizeof(warning), "%s", message);
		warnings++;
	}
}

static void find_plugin(void)
{
	char program[4096] = "";

	REQUIRE(readlink("/proc/self/exe", program, sizeof(program) - 1) > 0);
	REQUIRE(!setenv("TRIGA_PLUGIN_PATH", dirname(program), 1));
}

/* y = x * x + x */
static struct triga_session *open_session(bool strict)
{
	const struct triga_runtime_options *runtime =
		TRIGA_OPTIONS(triga_runtime_options, .devices = TEMPLATE_NPU_NAME);
	const struct triga_value *x, *y;
	struct triga_session *session;
	struct triga_graph *graph;
	struct triga_model *model;

	find_plugin();
	triga_set_log(keep_warning, NULL);
	check(triga_graph_create(&graph));
	x = triga_graph_add_input(graph, "x", TRIGA_FLOAT32, TRIGA_SHAPE(WIDTH));
	y = triga_graph_add_binary(graph, TRIGA_ADD, triga_graph_add_binary(graph, TRIGA_MUL, x, x),
				   x);
	triga_graph_add_output(graph, triga_graph_name(graph, y, "y"));
	check(triga_model_from_graph(graph, NULL, &model));
	check(triga_session_create(model,
				   TRIGA_OPTIONS(triga_session_options, .runtime_options = runtime,
						 .strict = strict),
				   &session));
	triga_model_destroy(model);
	check(triga_session_prepare(session));
	return session;
}

static void write_x(float *x, int stride, int first)
{
	for (int i = 0; i < WIDTH; i++)
		x[i * stride] = (float)(first + i);
}

static bool is_y(const float *y, int first)
{
	for (int i = 0, x = first; i < WIDTH; i++, x++)
		if (y[i] != (float)(x * x + x))
			return false;
	return true;
}

static bool gives_y(struct triga_session *session, int first)
{
	float y[WIDTH];

	check(triga_tensor_read(triga_session_output(session, "y"), y, sizeof(y),
				TRIGA_LAYOUT_DECLARED));
	return is_y(y, first);
}

static void import(struct triga_tensor *tensor, int dmabuf, uint64_t offset, int64_t stride)
{
	check(triga_tensor_import(tensor, &(struct triga_dmabuf){ sizeof(struct triga_dmabuf),
								  dmabuf,
								  .offset = offset,
								  { stride } }));
}

BOARD_TEST(a_buffer_in_reach_is_used_where_it_lies)
{
	struct foreign_buffer in = make_udmabuf(PAGE), out = make_udmabuf(PAGE);
	struct triga_session *session;

	plug_board("address_bits=64");
	session = open_session(true);
	import(triga_session_input(session, "x"), in.dmabuf, 64, 0);
	import(triga_session_output(session, "y"), out.dmabuf, 128, 0);
	write_x((float *)(in.bytes + 64), 1, -7);
	check(triga_session_run(session));
	EXPECT_TRUE(is_y((float *)(out.bytes + 128), -7));
	EXPECT_EQ(0, warnings);
	triga_session_destroy(session);
}

BOARD_TEST(a_buffer_out_of_reach_is_copied_with_one_warning_or_refused_if_strict)
{
	const struct {
		struct foreign_buffer buffer;
		int offset, stride;
		const char *reason;
	} cases[] = {
		{ make_scattered_buffer(), 0, 1, "it is scattered" },
		{ make_udmabuf(PAGE), 4, 1, "the offset is no multiple of 64" },
		{ make_udmabuf(PAGE), 0, 2, "the tensor has gaps" },
	};

	plug_board("address_bits=64");
	for (size_t i = 0; i < COUNT(cases); i++) {
		struct triga_session *lenient = open_session(false), *strict = open_session(true);
		struct foreign_buffer buffer = cases[i].buffer;
		uint64_t jobs = engine_of(&board).jobs;

		import(triga_session_input(lenient, "x"), buffer.dmabuf, cases[i].offset,
		       4L * cases[i].stride);
		import(triga_session_input(strict, "x"), buffer.dmabuf, cases[i].offset,
		       4L * cases[i].stride);
		warnings = 0;
		for (int first = 0; first < 3; first++) {
			write_x((float *)(buffer.bytes + cases[i].offset), cases[i].stride, first);
			check(triga_session_run(lenient));
			EXPECT_TRUE(gives_y(lenient, first));
		}
		EXPECT_EQ(1, warnings);
		EXPECT_NE(NULL, strstr(warning, "input \"x\": device template_npu cannot reach"));
		EXPECT_NE(NULL, strstr(warning, cases[i].reason));
		EXPECT_EQ(-EADDRNOTAVAIL, triga_session_run(strict));
		EXPECT_NE(NULL, strstr(triga_error(), cases[i].reason));
		EXPECT_NE(NULL, strstr(triga_error(), "strict forbids a copy"));
		EXPECT_EQ(jobs + 3, engine_of(&board).jobs);
		triga_session_destroy(lenient);
		triga_session_destroy(strict);
	}
}

BOARD_TEST(copies_wait_for_the_runs_fence_and_come_before_its_own)
{
	struct foreign_buffer frame = make_scattered_buffer();
	struct triga_session *session;
	struct gate gate;

	plug_board("");
	session = open_session(false);
	import(triga_session_input(session, "x"), frame.dmabuf, 0, 0);
	import(triga_session_output(session, "y"), frame.dmabuf, 1024, 0);
	gate = make_gate();
	check(triga_session_start(session,
				  TRIGA_OPTIONS(triga_run_options, .sync_files = &gate.sync_file,
						.sync_file_count = 1)));
	EXPECT_EQ(-ETIME, triga_session_wait(session, 100 * MS));
	write_x((float *)frame.bytes, 1, 5);
	open_gate(&gate);
	check(triga_session_wait(session, -1));
	EXPECT_TRUE(is_y((float *)(frame.bytes + 1024), 5));
	EXPECT_EQ(2, warnings);
	triga_session_destroy(session);
}

BOARD_TEST(the_plugin_maintains_the_cache)
{
	if (!plug_cached_board())
		SKIP(return, "this kernel cannot imitate a cache");
	for (int allocated = 0; allocated < 2; allocated++) {
		struct triga_session *session = open_session(true);
		struct triga_tensor *input = triga_session_input(session, "x");
		float x[WIDTH];

		if (allocated) {
			check(triga_tensor_allocate(input));
			check(triga_tensor_allocate(triga_session_output(session, "y")));
		}
		for (int first = 0; first < 2; first++) {
			write_x(x, 1, first);
			check(triga_tensor_write(input, x, sizeof(x), TRIGA_LAYOUT_DECLARED));
			check(triga_session_run(session));
			EXPECT_TRUE(gives_y(session, first));
		}
		triga_session_destroy(session);
	}
}

TEST_HARNESS_MAIN
