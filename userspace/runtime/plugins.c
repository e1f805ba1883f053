// SPDX-License-Identifier: MIT
#include <dirent.h>
#include <dlfcn.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "runtime/plugins.h"

/* Empty if the library cannot find itself. */
static char own_folder[PATH_MAX];

/* At load time, since the library's path may be relative to a folder that the process leaves. */
static __attribute__((constructor)) void find_own_folder(void)
{
	char path[PATH_MAX];
	Dl_info info;

	if (IS_STATIC)
		return;
	if (!dladdr(own_folder, &info) || !info.dli_fname || !realpath(info.dli_fname, path))
		return;
	*strrchr(path, '/') = '\0';
	if (snprintf(own_folder, sizeof(own_folder), "%s/triga", path) >= PATH_MAX)
		own_folder[0] = '\0';
}

const char *plugins_own_folder(void)
{
	return own_folder[0] ? own_folder : "the library's folder";
}

static int load_file(const struct plugin_kind *kind, const char *folder, const char *name)
{
	const void *(*entry)(void);
	char path[PATH_MAX];
	void *library;
	int err;

	if (snprintf(path, sizeof(path), "%s/%s", folder, name) >= PATH_MAX)
		return triga_fail(-ENAMETOOLONG, "its path is too long");
	library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	if (!library)
		return triga_fail(-ELIBBAD, "%s", dlerror());
	entry = (const void *(*)(void))dlsym(library, kind->entry);
	err = entry ? kind->add(entry()) : triga_fail(-ELIBBAD, "it lacks %s()", kind->entry);
	if (err)
		dlclose(library);
	return err < 0 ? err : 0;
}

/* Unlike alphasort(), the same in every locale. */
static int by_name(const struct dirent **a, const struct dirent **b)
{
	return strcmp((*a)->d_name, (*b)->d_name);
}

static int load_folder(const struct plugin_kind *kind, const char *folder, struct text *faults)
{
	struct dirent **entries;
	int count = scandir(folder, &entries, NULL, by_name);

	if (count < 0)
		return errno == ENOMEM ? out_of_memory() : 0;
	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;
		bool fits = !fnmatch(kind->pattern, name, 0) && !(kind->skips && kind->skips(name));

		if (fits && !kind->entry)
			text_add(faults, "", "%s/", name);
		else if (fits && load_file(kind, folder, name))
			text_add(faults, "; ", "%s cannot be loaded: %s", name, triga_error());
		free(entries[i]);
	}
	free(entries);
	return 0;
}

int plugins_load(const struct plugin_kind *kind, struct text *faults)
{
	const char *list = IS_STATIC ? NULL : secure_getenv("TRIGA_PLUGIN_PATH");
	char folder[PATH_MAX];
	int err = 0;

	while (list && *list && !err) {
		size_t length = strcspn(list, ":");

		if (length && length < sizeof(folder)) {
			snprintf(folder, sizeof(folder), "%.*s", (int)length, list);
			err = load_folder(kind, folder, faults);
		}
		list += length + (list[length] == ':');
	}
	return err || IS_STATIC ? err : load_folder(kind, own_folder, faults);
}
