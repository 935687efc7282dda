/*
 * What a text must contain for a pattern to match it: `_(10|20)$` needs "_10_" or "_20_". In both,
 * the start, the end and each run of separators are written as one boundary.
 */
#ifndef BGP_POLICY_LITERALS_H
#define BGP_POLICY_LITERALS_H

#include <rondo/base/buf.h>

#define BGP_BOUNDARY '_'

/* Lower is better. */
typedef unsigned bgp_literal_cost(const char *literal, const void *context);

/*
 * Literals, each ended by a NUL, of which every text that a valid pattern matches has one; or none,
 * if that cannot be told. Of several such sets, it is the one whose worst literal costs least.
 */
struct rd_buf bgp_required_literals(const char *pattern, bgp_literal_cost *cost,
                                    const void *context);
/* Replaces the content of `out` with the text in that form. */
void bgp_mark_boundaries(struct rd_buf *out, const struct rd_buf *text);

#endif
