#include <stdlib.h>
#define TUNE(name, usual)                                   \
	({                                                  \
		static long v = -1;                         \
		if (v < 0) {                                \
			const char *e = getenv("T_" #name); \
			v = e ? atol(e) : (usual);          \
		}                                           \
		v;                                          \
	})
