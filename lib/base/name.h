/*
 * Interned strings: counted, immutable, and equal exactly when their pointers are. A name is an
 * ordinary C string, but only a pointer that came from here may be passed back. Any pthread may
 * call. Every call takes NULL and gives NULL.
 */
#ifndef RONDO_BASE_NAME_H
#define RONDO_BASE_NAME_H

#include <rondo/base/api.h>

RD_BEGIN_DECLS

/* A new reference to the name that equals `text`. */
const char *rd_name_intern(const char *text);
/* Takes another reference, and returns `name`. */
const char *rd_name_ref(const char *name);
/* Gives a reference up. */
void rd_name_unref(const char *name);
/* Replaces the name in `slot` with the one that equals `text`. True if that is a change. */
bool rd_name_set(const char **slot, const char *text);

RD_END_DECLS

#endif
