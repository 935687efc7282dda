/* Logging, from any pthread. Until a target is chosen, warnings and worse go to stderr. */
#ifndef RONDO_BASE_LOG_H
#define RONDO_BASE_LOG_H

#include <syslog.h>

#include <rondo/base/clock.h>

RD_BEGIN_DECLS

/* Logs one line at a syslog level. Control characters are escaped, so users' text stays one line.
 */
void rd_log(int level, const char *format, ...) RD_PRINTF(2, 3);
/* Whether any target takes this level. */
bool rd_log_enabled(int level);

#define rd_log_error(...) rd_log(LOG_ERR, __VA_ARGS__)
#define rd_log_warn(...) rd_log(LOG_WARNING, __VA_ARGS__)
#define rd_log_notice(...) rd_log(LOG_NOTICE, __VA_ARGS__)
#define rd_log_info(...) rd_log(LOG_INFO, __VA_ARGS__)
#define rd_log_debug(...) (rd_log_enabled(LOG_DEBUG) ? rd_log(LOG_DEBUG, __VA_ARGS__) : (void)0)

/* The state of one rate limit; all zeroes to begin with. */
struct rd_log_limit {
    uint32_t window;
    uint32_t count;
};

/* As rd_log(), for at most 10 lines in 10 s of `now`. The next line says how many were left out. */
void rd_log_limited(struct rd_log_limit *limit, rd_time now, int level, const char *format, ...)
    RD_PRINTF(4, 5);

/* Logs the failure and aborts. For our own invariants, never for input. */
#define rd_assert(condition) \
    (rd_likely(condition) ? (void)0 : rd_assert_failed(#condition, __FILE__, __LINE__))
void rd_assert_failed(const char *condition, const char *file, int line) __attribute__((noreturn));

RD_END_DECLS

#endif
