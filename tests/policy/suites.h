/* The files of test_policy each run one group of tests and return how many failed. */
#ifndef TESTS_POLICY_SUITES_H
#define TESTS_POLICY_SUITES_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "bgpd-sim/policy/edit.h"

/* Every test has a new one. */
extern struct bgp_policy *policy;
int new_policy(void **state);
int free_policy(void **state);
#define policy_test(test) cmocka_unit_test_setup_teardown(test, new_policy, free_policy)

struct rd_prefix prefix_of(const char *text);

int run_index_tests(void);
int run_list_tests(void);
int run_route_map_tests(void);

#endif
