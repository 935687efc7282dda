#include "tests/event/harness.h"

#include <fcntl.h>
#include <sys/wait.h>

#include <rondo/base/mem.h>

struct event_loop *loop;

static char letters[256], log_text[4096];
static size_t memory_before;
static int descriptors_before;

void note(char letter)
{
    size_t length = strlen(letters);

    assert_true(length + 1 < sizeof(letters));
    letters[length] = letter;
}

const char *trace(void)
{
    return letters;
}

void note_arg(struct event *task)
{
    note(*(const char *)EVENT_ARG(task));
}

static bool keep_line(void *context, int level, const char *line, size_t size)
{
    size_t length = strlen(log_text);

    snprintf(log_text + length, sizeof(log_text) - length, "%.*s", (int)size, line);
    return true;
}

const char *logged(void)
{
    return log_text;
}

static int count_descriptors(void)
{
    int count = 0;

    for (int fd = 0; fd < 64; fd++)
        count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

static int setup(bool virtual_clock)
{
    alarm(60); /* a hang fails */
    memset(letters, 0, sizeof(letters));
    log_text[0] = '\0';
    memory_before = rd_mem_outstanding();
    descriptors_before = count_descriptors();
    loop = event_loop_new(&(struct event_loop_options){.virtual_clock = virtual_clock});
    return loop ? 0 : -1;
}

int setup_real(void **state)
{
    return setup(false);
}

int setup_virtual(void **state)
{
    return setup(true);
}

int teardown(void **state)
{
    event_loop_free(loop);
    assert_int_equal(rd_mem_outstanding(), memory_before);
    assert_int_equal(count_descriptors(), descriptors_before);
    return 0;
}

int on_every_backend(int (*run_groups)(void))
{
    static const char *const backends[] = {"epoll", "poll", "libev"};
    int failures = 0;

    signal(SIGPIPE, SIG_IGN);
    rd_log_set_monitor(keep_line, NULL);
    rd_log_set_level(RD_LOG_MONITOR, LOG_WARNING);
    rd_log_set_level(RD_LOG_STDERR, RD_LOG_OFF);
    for (size_t i = 0; i < RD_COUNT(backends); i++) {
        printf("Backend: %s\n", backends[i]);
        failures += !event_set_default_backend(backends[i]);
        failures += run_groups();
    }
    return failures;
}

void open_pair(int pair[2])
{
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair), 0);
}

void close_pair(const int pair[2])
{
    close(pair[0]);
    close(pair[1]);
}

void send_byte(int fd)
{
    assert_int_equal(write(fd, "x", 1), 1);
}

void fill_socket(int fd)
{
    static const char block[4096];

    while (write(fd, block, sizeof(block)) > 0)
        ;
    assert_int_equal(errno, EAGAIN);
}

void spin_msec(int msec)
{
    rd_time until = rd_time_add(rd_monotonic(), rd_msec(msec));

    while (rd_time_before(rd_monotonic(), until))
        ;
}

void run_task(void)
{
    struct event task;

    assert_non_null(event_fetch(loop, &task));
    event_call(&task);
}

void run_tasks(void)
{
    for (struct event task; event_fetch(loop, &task);)
        event_call(&task);
}

void assert_idles(void)
{
    uint64_t waits = loop->stats.totals.waits;

    event_loop_run_until(loop, rd_time_add(rd_monotonic(), rd_msec(20)));
    assert_in_range(loop->stats.totals.waits - waits, 1, 5);
}

int in_child(void (*body)(void))
{
    int status;

    fflush(NULL);

    pid_t child = fork();

    assert_true(child >= 0);
    if (child == 0) {
        /* Otherwise a failed assertion would go on to run the other tests in the child. */
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        alarm(30);
        body();
        _exit(0);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    return status;
}
