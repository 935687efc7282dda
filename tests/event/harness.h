/* What the event tests share. Every group runs once on each backend, with a fresh loop a test. */
#ifndef RONDO_TESTS_EVENT_HARNESS_H
#define RONDO_TESTS_EVENT_HARNESS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <rondo/compat/frrevent.h>

#include "lib/event/loop_private.h"

extern struct event_loop *loop;

/* The teardown fails a test that leaks memory or a descriptor. */
int setup_real(void **state);
int setup_virtual(void **state);
int teardown(void **state);
#define REAL_TEST(test) cmocka_unit_test_setup_teardown(test, setup_real, teardown)
#define VIRTUAL_TEST(test) cmocka_unit_test_setup_teardown(test, setup_virtual, teardown)
#define RUN_GROUP(tests) cmocka_run_group_tests_name(event_default_backend(), tests, NULL, NULL)
/* Returns the number of failures. */
int on_every_backend(int (*run_groups)(void));

/* The letters noted, and the lines logged, since the test began. */
void note(char letter);
const char *trace(void);
const char *logged(void);
/* A callback that notes the first letter of its argument. */
void note_arg(struct event *task);

void open_pair(int pair[2]);
void close_pair(const int pair[2]);
void send_byte(int fd);
void fill_socket(int fd);
/* Uses this much wall time, and CPU. */
void spin_msec(int msec);

/* Fetches and calls one task, or all until none is left. */
void run_task(void);
void run_tasks(void);
/* Runs the loop for a while, and checks that it slept rather than span. */
void assert_idles(void);
/* Runs `body` in a child process and returns its wait status. */
int in_child(void (*body)(void));

int run_task_tests(void);
int run_trap_tests(void);
int run_timer_tests(void);
int run_handle_tests(void);
int run_helper_tests(void);
int run_show_tests(void);
int run_thread_name_tests(void);

#endif
