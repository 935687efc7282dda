/* The files of test_base each run one group of tests and return how many failed. */
#ifndef TESTS_BASE_SUITES_H
#define TESTS_BASE_SUITES_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

int run_memory_tests(void);
int run_tree_tests(void);
int run_hash_tests(void);
int run_text_tests(void);
int run_log_tests(void);

#endif
