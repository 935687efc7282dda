#include "tests/policy/suites.h"

#include <rondo/base/mem.h>

struct bgp_policy *policy;

int new_policy(void **state)
{
    policy = bgp_policy_new();
    return 0;
}

int free_policy(void **state)
{
    bgp_policy_release(policy);
    return 0;
}

struct rd_prefix prefix_of(const char *text)
{
    struct rd_prefix prefix;

    assert_true(rd_prefix_parse(text, &prefix));
    return prefix;
}

int main(void)
{
    return run_list_tests() + run_index_tests() + run_route_map_tests() || rd_mem_outstanding();
}
