#include "tests/base/suites.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <rondo/base/buf.h>
#include <rondo/base/log.h>

#define STAMP_SIZE (sizeof("2025/01/31 12:00:00") - 1)
#define FLOOD 5000

static char directory[] = "/tmp/rondo-log-XXXXXX";
static struct sockaddr_un place = {.sun_family = AF_UNIX};
static char text[1 << 17];

static int set_up(void **state)
{
    if (!mkdtemp(directory))
        return -1;
    snprintf(place.sun_path, sizeof(place.sun_path), "%s/log", directory);
    rd_log_set_level(RD_LOG_STDERR, RD_LOG_OFF);
    return 0;
}

static int tear_down(void **state)
{
    return rmdir(directory);
}

static const char *read_some(int fd)
{
    ssize_t size = read(fd, text, sizeof(text) - 1);

    text[RD_MAX(size, 0)] = '\0';
    return text;
}

static const char *take_file(void)
{
    int fd = open(place.sun_path, O_RDONLY);

    read_some(fd);
    close(fd);
    unlink(place.sun_path);
    return text;
}

static void file_takes_its_level_and_is_reopened(void **state)
{
    rd_log_set_format((struct rd_log_format){.tag = "BGP"});
    rd_log_set_level(RD_LOG_FILE, rd_log_level_parse("info"));
    assert_int_equal(rd_log_level_parse("e"), RD_LOG_OFF);
    assert_int_equal(rd_log_set_file(place.sun_path), 0);
    assert_int_equal(rd_log_set_file(directory), -EISDIR);
    rd_log_debug("hidden");
    rd_log_info("two\nlines");
    assert_string_equal(take_file() + STAMP_SIZE, " BGP: two\\x0alines\n");
    assert_int_equal(rd_log_reopen(), 0);
    rd_log_set_format((struct rd_log_format){"BGP", 3, true});
    rd_log_warn("%9000s", "long");
    assert_memory_equal(take_file() + STAMP_SIZE + 4, " warnings: BGP: ", 16);
    assert_string_equal(text + strlen(text) - 4, "...\n");
    rd_log_set_file(NULL);
    assert_false(rd_log_enabled(LOG_ERR));
}

static void full_disk_is_counted_and_reported(void **state)
{
    assert_int_equal(rd_log_set_file("/dev/full"), 0);
    rd_log_warn("lost");
    rd_log_warn("lost");
    assert_int_equal(rd_log_dropped(RD_LOG_FILE), 2);
    assert_int_equal(rd_log_set_file(place.sun_path), 0);
    rd_log_warn("kept");
    assert_non_null(strstr(strstr(take_file(), "2 log lines were lost"), "kept"));
    rd_log_set_file(NULL);
}

static void stalled_or_vanished_pipe_never_blocks(void **state)
{
    int ends[2], saved = dup(STDOUT_FILENO);
    size_t lines = 0;

    assert_int_equal(pipe(ends), 0);
    dup2(ends[1], STDOUT_FILENO);
    rd_log_set_level(RD_LOG_STDOUT, LOG_INFO);
    for (int i = 0; i < FLOOD; i++)
        rd_log_info("line %d", i);
    for (const char *at = read_some(ends[0]); *at; at++)
        lines += *at == '\n';
    rd_log_info("again");
    read_some(ends[0]);
    close(ends[0]);
    rd_log_info("nobody reads this");
    rd_log_set_level(RD_LOG_STDOUT, RD_LOG_OFF);
    dup2(saved, STDOUT_FILENO);
    close(saved);
    close(ends[1]);
    assert_int_equal(lines + rd_log_dropped(RD_LOG_STDOUT), FLOOD + 1);
    assert_non_null(strstr(text, "log lines were lost"));
}

static void stalled_syslog_never_blocks(void **state)
{
    int fd = socket(AF_UNIX, SOCK_DGRAM, 0);

    assert_int_equal(bind(fd, (struct sockaddr *)&place, sizeof(place)), 0);
    rd_log_set_syslog(LOG_LOCAL0, place.sun_path);
    rd_log_set_level(RD_LOG_SYSLOG, LOG_INFO);
    for (int i = 0; i < FLOOD; i++)
        rd_log_error("line %d", i);
    rd_log_set_level(RD_LOG_SYSLOG, RD_LOG_OFF);
    assert_memory_equal(read_some(fd), "<131>", 5);
    assert_non_null(strstr(text, "]: line 0"));
    assert_in_range(rd_log_dropped(RD_LOG_SYSLOG), 1, FLOOD - 1);
    close(fd);
    unlink(place.sun_path);
}

static bool collect(void *lines, int level, const char *line, size_t size)
{
    rd_log_warn("a monitor's own line is left out");
    rd_buf_append(lines, line + STAMP_SIZE, size - STAMP_SIZE);
    return true;
}

static void monitor_sees_a_limited_flood(void **state)
{
    struct rd_log_limit limit = {0};
    struct rd_buf lines = {0};

    rd_log_set_format((struct rd_log_format){.tag = "T"});
    rd_log_set_monitor(collect, &lines);
    rd_log_set_level(RD_LOG_MONITOR, LOG_DEBUG);
    for (int i = 0; i <= 100; i++)
        rd_log_limited(&limit, rd_msec(100 * i), LOG_INFO, "%d", i);
    rd_log_set_monitor(NULL, NULL);
    assert_string_equal(strstr(rd_buf_text(&lines), " T: 9\n"),
                        " T: 9\n T: 90 lines like the next were left out\n T: 100\n");
    rd_buf_free(&lines);
}

int run_log_tests(void)
{
    const struct CMUnitTest logging[] = {
        cmocka_unit_test(file_takes_its_level_and_is_reopened),
        cmocka_unit_test(full_disk_is_counted_and_reported),
        cmocka_unit_test(stalled_or_vanished_pipe_never_blocks),
        cmocka_unit_test(stalled_syslog_never_blocks),
        cmocka_unit_test(monitor_sees_a_limited_flood),
    };

    return cmocka_run_group_tests(logging, set_up, tear_down);
}
