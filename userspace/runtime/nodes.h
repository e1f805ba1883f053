/* SPDX-License-Identifier: MIT */
#ifndef TRIGA_RUNTIME_NODES_H
#define TRIGA_RUNTIME_NODES_H

enum node_owner {
	NODE_UNKNOWN, /* it is no render node, or there is no sysfs to ask */
	NODE_OF_TRIGA,
	NODE_OF_OTHER,
};

/* Whose render node this is, by the sysfs under @root. */
enum node_owner node_owner(const char *root, const char *path);

#endif
