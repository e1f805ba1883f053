// SPDX-License-Identifier: MIT
/* The order of the passes that hold for every device. */
#include "passes/rewrite.h"

int passes_optimise(struct triga_graph **graph)
{
	static const struct pass *const passes[] = {
		&simplify_pass, /* so that patterns have one spelling */
		&activations_pass, &composites_pass,
		&layout_pass, /* takes away the transposes between a conv and its batch norm */
		&simplify_pass,	   &fold_pass,
	};
	int err = rewrite_prune(graph);

	for (size_t i = 0; i < ARRAY_SIZE(passes) && !err; i++)
		err = rewrite_run(graph, passes[i], NULL);
	return err ?: passes_find_integers(graph);
}
