/* Regular expressions as FRR has them: `_` is the start, the end, or one of ",{}() ". */
#ifndef BGP_POLICY_PATTERN_H
#define BGP_POLICY_PATTERN_H

#include <rondo/base/buf.h>

#define BGP_PATTERN_SEPARATORS ",{}() "

struct bgp_pattern;

/* NULL if it does not compile; the reason is then appended to `error`. */
struct bgp_pattern *bgp_pattern_new(const char *source, struct rd_buf *error);
/* `pattern` may be NULL. */
void bgp_pattern_free(struct bgp_pattern *pattern);
/* Makes its machine code now, which the first match would otherwise do. */
void bgp_pattern_prepare(struct bgp_pattern *pattern);

enum bgp_pattern_result {
    BGP_PATTERN_MISSES,
    BGP_PATTERN_MATCHES,
    BGP_PATTERN_GAVE_UP
};

/* Looks for it anywhere in `text`. It gives up rather than take exponential time. */
enum bgp_pattern_result bgp_pattern_run(struct bgp_pattern *pattern, struct rd_buf *text);

#endif
