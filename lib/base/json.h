/*
 * A JSON writer that appends to a buffer and keeps no tree, so a document can be streamed: the
 * buffer may be drained between calls. `key` is NULL at the top and inside an array. Strings are
 * escaped, and bytes that are not UTF-8 become U+FFFD.
 */
#ifndef RONDO_BASE_JSON_H
#define RONDO_BASE_JSON_H

#include <rondo/base/buf.h>

RD_BEGIN_DECLS

struct rd_json {
    struct rd_buf *out;
    uint64_t arrays; /* a bit for each open level; at most 64 levels */
    uint8_t depth;
    uint8_t pretty_depth; /* members down to this depth get a line each, indented as FRR does */
    bool has_member;
};

/* Starts a document, pretty at every depth. A newline follows the end of the top value. */
void rd_json_init(struct rd_json *json, struct rd_buf *out);
/* Open an object or an array, and close the innermost one. */
void rd_json_object(struct rd_json *json, const char *key);
void rd_json_array(struct rd_json *json, const char *key);
void rd_json_end(struct rd_json *json);
/* Write one value. A NULL string, and a double that is not finite, are written as null. */
void rd_json_string(struct rd_json *json, const char *key, const char *value);
void rd_json_stringf(struct rd_json *json, const char *key, const char *format, ...)
    RD_PRINTF(3, 4);
void rd_json_int(struct rd_json *json, const char *key, int64_t value);
void rd_json_uint(struct rd_json *json, const char *key, uint64_t value);
void rd_json_double(struct rd_json *json, const char *key, double value);
void rd_json_bool(struct rd_json *json, const char *key, bool value);

RD_END_DECLS

#endif
