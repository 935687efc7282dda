/* A socketless session for each test, and the suites of test_cli. */
#ifndef TESTS_CLI_HARNESS_H
#define TESTS_CLI_HARNESS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include <rondo/cli/config.h>

/* The session of the test that is running. */
extern struct rd_cli *session;

int open_session(void **state);
/* Also proves that nothing is left allocated. */
int close_session(void **state);
#define SESSION_TEST(test) cmocka_unit_test_setup_teardown(test, open_session, close_session)

/* Runs a line, checks its status and returns its output. */
const char *run(const char *line, enum rd_cli_status status);
void assert_contains(const char *text, const char *part);

int grammar_tests(void);
int file_tests(void);
int output_tests(void);

#endif
