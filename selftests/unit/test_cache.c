// SPDX-License-Identifier: MIT
/* The compile cache. The card itself fails a test if it is given another graph's entry. */
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "card_device.h"
#include "sessions.h"

#define SIDE 64
#define ENTRIES "cache/*.triga-cache"

static char home[32], logged[8192];
static float weights[SIDE * SIDE];

static void keep_log(void *user, enum triga_log_level level, const char *message)
{
	size_t used = strlen(logged);

	snprintf(logged + used, sizeof(logged) - used, "%s\n", message);
}

static int enter_empty_folder(void **state)
{
	snprintf(home, sizeof(home), "/tmp/triga-test-XXXXXX");
	for (size_t i = 0; i < LENGTH(weights); i++)
		weights[i] = (float)(i % 13);
	triga_set_log(keep_log, NULL);
	return !mkdtemp(home) || chdir(home) || setenv("TRIGA_CACHE_DIR", "cache", 1) ||
	       setenv("HOME", home, 1) || unsetenv("XDG_CACHE_HOME");
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	return remove(path);
}

static int leave_folder(void **state)
{
	return chdir("/") || nftw(home, remove_one, 8, FTW_DEPTH | FTW_PHYS) || card_reset(state);
}

/* "y" = "x" [?, SIDE, SIDE] * the transposed weights, which are thus a recipe. */
static struct triga_session *run_product(int batch, const struct triga_session_options *options)
{
	struct triga_graph *graph = new_graph();
	const struct triga_value *x =
		triga_graph_add_input(graph, "x", TRIGA_FLOAT32, TRIGA_SHAPE(-1, SIDE, SIDE));
	const struct triga_value *w =
		triga_graph_add_constant(graph, TRIGA_FLOAT32, TRIGA_SHAPE(SIDE, SIDE), weights, 0);
	size_t count = batch * LENGTH(weights);
	float *data = seeded_floats(count, 1);
	struct triga_session *session;

	w = triga_graph_add_transpose(graph, w, (const int32_t[]){ 1, 0 }, 2);
	add_named_output(graph, triga_graph_add_binary(graph, TRIGA_MUL, x, w), "y");
	session = session_of(model_of(graph), options);
	feed_floats(session, "x", TRIGA_SHAPE(batch, SIDE, SIDE), data, count);
	logged[0] = '\0';
	expect_success(triga_session_run(session));
	for (size_t i = 0; i < count; i++)
		data[i] *= weights[i % SIDE * SIDE + i / SIDE % SIDE];
	expect_output(session, "y", data, count);
	free(data);
	return session;
}

/* Whether a run needs no compile. */
static bool hits(int batch, const struct triga_session_options *options)
{
	int compiles = card.compiles;

	triga_session_destroy(run_product(batch, options));
	return card.compiles == compiles;
}

static void expect_logged(const char *text)
{
	if (!strstr(logged, text))
		fail_msg("\"%s\" is not in the log:\n%s", text, logged);
}

/* @first may be NULL. */
static size_t find_files(const char *pattern, char first[256])
{
	glob_t found = { 0 };
	size_t count = glob(pattern, 0, NULL, &found) ? 0 : found.gl_pathc;

	if (count && first)
		snprintf(first, 256, "%s", found.gl_pathv[0]);
	globfree(&found);
	return count;
}

static void a_second_start_loads(void **state)
{
	assert_false(hits(1, ON("card")));
	expect_logged("net: cache miss for card in cache/card-");
	assert_true(hits(1, ON("card")));
	expect_logged("net: cache hit for card in cache/card-");
	assert_int_equal(card.loads, 1);
	assert_int_equal(find_files("cache/*", NULL), 1);
}

static void shapes_and_options_are_in_the_key(void **state)
{
	for (int again = 0; again < 2; again++) {
		assert_int_equal(hits(1, ON("card")), again);
		assert_int_equal(hits(2, ON("card")), again);
		assert_int_equal(hits(1, ON("card", .job_us = 500)), again);
		assert_int_equal(hits(1, ON("card", .precision = TRIGA_PRECISION_LOW)), again);
		assert_int_equal(hits(1, ON("card", .memory = TRIGA_MEMORY_LOW)), again);
	}
}

static void changed_weights_never_hit(void **state)
{
	static const size_t places[] = { 0, 1, 15, 16, 2047, LENGTH(weights) - 1 };

	assert_false(hits(1, ON("card")));
	for (size_t i = 0; i < LENGTH(places); i++) {
		weights[places[i]] = -weights[places[i]];
		assert_false(hits(1, ON("card")));
	}
	for (size_t i = 0; i < LENGTH(places); i++)
		weights[places[i]] = -weights[places[i]];
	assert_true(hits(1, ON("card")));
}

static void ops_are_in_the_key(void **state)
{
	static const enum triga_unary kinds[] = { TRIGA_NEG, TRIGA_ABS, TRIGA_EXP };

	/* As a node, and then in a recipe. */
	for (size_t i = 0; i < 2 * LENGTH(kinds); i++) {
		struct triga_graph *graph = new_graph();
		const struct triga_shape *shape = TRIGA_SHAPE(LENGTH(weights));
		const struct triga_value *x =
			triga_graph_add_input(graph, "x", TRIGA_FLOAT32, shape);
		const struct triga_value *w =
			triga_graph_add_constant(graph, TRIGA_FLOAT32, shape, weights, 0);
		struct triga_session *session;

		w = triga_graph_add_unary(graph, kinds[i % LENGTH(kinds)],
					  i < LENGTH(kinds) ? x : w);
		add_named_output(graph, triga_graph_add_binary(graph, TRIGA_SUB, x, w), "y");
		session = session_of(model_of(graph), ON("card"));
		expect_success(triga_session_prepare(session));
		triga_session_destroy(session);
	}
	assert_int_equal(card.compiles, 2 * LENGTH(kinds));
}

static void a_stale_entry_is_replaced(void **state)
{
	assert_false(hits(1, ON("card")));
	card.version = "2";
	assert_false(hits(1, ON("card")));
	expect_logged("it is stale: it is for Triga ");
	expect_logged("card version \"1\", not ");
	assert_true(hits(1, ON("card")));
	assert_int_equal(find_files("cache/*", NULL), 1);
}

static void a_damaged_entry_is_rebuilt(void **state)
{
	static const off_t places[] = { 0, 8, 9, 15, 16, 32, 47, 256, 300, 332 };
	static const off_t sizes[] = { 0, 100, 256, 300 };
	char path[256];

	assert_false(hits(1, ON("card")));
	assert_int_equal(find_files(ENTRIES, path), 1);
	for (size_t i = 0; i < LENGTH(places) + LENGTH(sizes); i++) {
		int fd = open(path, O_RDWR);
		unsigned char byte;

		if (i < LENGTH(places)) {
			assert_int_equal(pread(fd, &byte, 1, places[i]), 1);
			byte ^= 1;
			assert_int_equal(pwrite(fd, &byte, 1, places[i]), 1);
		} else {
			assert_int_equal(ftruncate(fd, sizes[i - LENGTH(places)]), 0);
		}
		close(fd);
		assert_false(hits(1, ON("card")));
		expect_logged(".triga-cache: it is damaged");
		assert_true(hits(1, ON("card")));
	}
}

static void a_driver_may_fail_to_save_or_load(void **state)
{
	card.fails_save = true;
	assert_false(hits(1, ON("card")));
	expect_logged("nothing is cached in cache: device card: the pen is dry");
	assert_int_equal(find_files("cache/*", NULL), 0);
	card.fails_save = false;
	assert_false(hits(1, ON("card")));
	card.fails_load = true;
	assert_false(hits(1, ON("card")));
	expect_logged("card cannot load it: the ink has faded");
}

static void the_folder_follows_options_and_environment(void **state)
{
	char xdg[64];

	snprintf(xdg, sizeof(xdg), "%s/xdg", home);
	setenv("XDG_CACHE_HOME", xdg, 1);
	assert_false(hits(1, ON("card", .no_cache = 1)));
	assert_int_equal(find_files("*", NULL), 0);
	assert_false(hits(1, ON("card", .cache_dir = "mine/deep")));
	assert_int_equal(find_files("mine/deep/*", NULL), 1);
	assert_false(hits(1, ON("card", .cache_dir = "mine/deep", .no_cache = 1)));
	unsetenv("TRIGA_CACHE_DIR");
	assert_false(hits(1, ON("card")));
	assert_int_equal(find_files("xdg/triga/*", NULL), 1);
	setenv("XDG_CACHE_HOME", "relative", 1);
	assert_false(hits(1, ON("card")));
	assert_int_equal(find_files(".cache/triga/*", NULL), 1);
	unsetenv("HOME");
	assert_false(hits(1, ON("card")));
	assert_string_equal(logged, "");
}

/* Permissions do not stop root, but a file in the folder's place does. */
static void runs_go_on_without_a_writable_folder(void **state)
{
	assert_false(hits(1, ON("card")));
	assert_int_equal(chmod("cache", 0500), 0);
	assert_true(hits(1, ON("card")));
	assert_false(hits(2, ON("card")));
	assert_int_equal(chmod("cache", 0700), 0);
	close(creat("file", 0600));
	assert_false(hits(1, ON("card", .cache_dir = "file/cache")));
	expect_logged("nothing is cached in file/cache: no file can be made");
}

static void make_old_file(const char *path, off_t bytes, time_t seconds)
{
	const struct timespec times[] = { { seconds }, { seconds } };
	int fd = open(path, O_WRONLY | O_CREAT, 0600);

	assert_int_equal(bytes ? ftruncate(fd, bytes) : 0, 0);
	assert_int_equal(futimens(fd, times), 0);
	close(fd);
}

static void the_least_recently_used_entries_go(void **state)
{
	char path[256];

	assert_false(hits(1, ON("card")));
	assert_int_equal(find_files(ENTRIES, path), 1);
	make_old_file(path, 0, 1000);
	make_old_file("cache/older.triga-cache", 600000, 2000);
	make_old_file("cache/newer.triga-cache", 600000, 3000);
	make_old_file("cache/orphan.triga-cache.abcdef", 10, 3000);
	make_old_file("cache/notes.txt", 2000000, 1000);
	assert_true(hits(1, ON("card")));
	assert_false(hits(2, ON("card", .cache_mib = 1)));
	assert_int_equal(find_files("cache/o*", NULL), 0);
	assert_int_equal(find_files("cache/n*", NULL), 2);
	assert_int_equal(find_files("cache/card-*", NULL), 2);
}

/* Only a listing removes the orphan, and so tells when one has happened. */
static void a_large_folder_is_seldom_listed_and_keeps_its_limit(void **state)
{
	const struct triga_session_options *options = ON("card", .cache_mib = 1);
	const int others = 100, room = 4096;
	uint64_t total = 0;
	int writes = 0;
	glob_t found;

	assert_int_equal(mkdir("cache", 0700), 0);
	for (int i = 0; i < others; i++) {
		char path[64];

		snprintf(path, sizeof(path), "cache/other-%d.triga-cache", i);
		make_old_file(path, ((1 << 20) - room) / others, 1000 + i);
	}
	assert_false(hits(1, options));
	make_old_file("cache/orphan.triga-cache.abcdef", 10, 3000);
	while (find_files("cache/orphan*", NULL) && ++writes < 50)
		assert_false(hits(1, ON("card", .cache_mib = 1, .job_us = writes)));
	assert_in_range(writes, 5, room / 256);
	assert_int_equal(glob(ENTRIES, 0, NULL, &found), 0);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		struct stat status;

		assert_int_equal(stat(found.gl_pathv[i], &status), 0);
		total += status.st_size;
	}
	globfree(&found);
	assert_in_range(total, 900 << 10, 960 << 10);
	assert_int_equal(find_files("cache/other-0.*", NULL), 0);
	assert_true(hits(1, options));

	make_old_file("cache/orphan.triga-cache.abcdef", 10, 3000);
	assert_int_equal(truncate("cache/ledger.triga-cache-sizes", 3), 0);
	assert_false(hits(2, options));
	assert_int_equal(find_files("cache/orphan*", NULL), 0);
}

#define FROM(data, bytes) ON("card", .no_cache = 1, .cache_data = (data), .cache_bytes = (bytes))

static void a_buffer_holds_all_plans(void **state)
{
	struct triga_session *session = run_product(1, ON("card", .no_cache = 1));
	size_t bytes, again;
	char *room;

	expect_success(
		triga_tensor_resize(triga_session_input(session, "x"), TRIGA_SHAPE(2, SIDE, SIDE)));
	expect_success(triga_session_prepare(session));
	expect_success(triga_session_save_cache(session, NULL, 0, &bytes));
	room = malloc(bytes + 1);
	expect_failure(triga_session_save_cache(session, room + 2, bytes - 1, &again), -ENOSPC,
		       "the cache takes");
	expect_success(triga_session_save_cache(session, room + 1, bytes, &again));
	assert_int_equal(again, bytes);
	triga_session_destroy(session);

	assert_true(hits(1, FROM(room + 1, bytes)));
	assert_true(hits(2, FROM(room + 1, bytes)));
	assert_false(hits(3, FROM(room + 1, bytes)));
	assert_false(hits(1, FROM(room + 1, bytes - 100)));
	expect_logged("cannot use the cache buffer: it is damaged");
	weights[5]++;
	assert_false(hits(1, FROM(room + 1, bytes)));
	assert_int_equal(find_files("*", NULL), 0);
	free(room);
}

#define cache_test(test) cmocka_unit_test_setup_teardown(test, enter_empty_folder, leave_folder)

int main(void)
{
	const struct CMUnitTest tests[] = {
		cache_test(a_second_start_loads),
		cache_test(shapes_and_options_are_in_the_key),
		cache_test(changed_weights_never_hit),
		cache_test(ops_are_in_the_key),
		cache_test(a_stale_entry_is_replaced),
		cache_test(a_damaged_entry_is_rebuilt),
		cache_test(a_driver_may_fail_to_save_or_load),
		cache_test(the_folder_follows_options_and_environment),
		cache_test(runs_go_on_without_a_writable_folder),
		cache_test(the_least_recently_used_entries_go),
		cache_test(a_large_folder_is_seldom_listed_and_keeps_its_limit),
		cache_test(a_buffer_holds_all_plans),
	};

	return cmocka_run_group_tests(tests, card_register, NULL);
}
