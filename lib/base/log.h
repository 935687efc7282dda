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

/*
 * Targets. Each takes the lines at its level or worse. None ever waits: a line that a slow reader
 * or a full disk cannot take is dropped and counted, and a later line says how many were lost.
 */
#define RD_LOG_OFF (-1)

enum rd_log_target {
    RD_LOG_STDERR, /* on, at LOG_WARNING, while stdout, the file and syslog are all off */
    RD_LOG_STDOUT,
    RD_LOG_FILE,
    RD_LOG_SYSLOG,
    RD_LOG_MONITOR,
    RD_LOG_TARGETS,
};

/* Sets a target's level, or RD_LOG_OFF. The file and the monitor must also be given, below. */
void rd_log_set_level(enum rd_log_target target, int level);
/* The level in force. */
int rd_log_level(enum rd_log_target target);
/* The lines that the target has lost in all. */
uint64_t rd_log_dropped(enum rd_log_target target);
/* Appends to `path`; NULL closes the file. Returns 0, or -errno and leaves the old one in use. */
int rd_log_set_file(const char *path);
/* Opens the file again, after it was rotated. Returns as rd_log_set_file(). */
int rd_log_reopen(void);
/* Sets syslog's facility (LOG_DAEMON at first) and its datagram socket (NULL: /dev/log). */
void rd_log_set_syslog(int facility, const char *socket_path);

/*
 * Receives a whole line, ending in a newline, on the pthread that logged it. Calls never overlap.
 * It must not wait or change the targets; what it logs itself is left out. False drops the line.
 */
typedef bool rd_log_monitor(void *context, int level, const char *line, size_t size);
/* Sets the monitor, which may be NULL. */
void rd_log_set_monitor(rd_log_monitor *monitor, void *context);

/* A line is `2025/01/31 12:00:00[.FRACTION] [LEVEL: ]TAG: message`, cut at 4 KiB. */
struct rd_log_format {
    const char *tag;      /* such as "BGP"; a literal, or NULL for the program's name */
    unsigned precision;   /* digits in the fraction, up to 6 */
    bool record_priority; /* whether to name the level */
};

/* Set and read the format. */
void rd_log_set_format(struct rd_log_format format);
struct rd_log_format rd_log_get_format(void);
/* FRR's name for a level, from "emergencies" to "debugging". */
const char *rd_log_level_name(int level);
/* The level of which `name` is the name or a unique abbreviation, or RD_LOG_OFF. */
int rd_log_level_parse(const char *name);

/* Logs the failure and aborts. For our own invariants, never for input. */
#define rd_assert(condition) \
    (rd_likely(condition) ? (void)0 : rd_assert_failed(#condition, __FILE__, __LINE__))
void rd_assert_failed(const char *condition, const char *file, int line) __attribute__((noreturn));

RD_END_DECLS

#endif
