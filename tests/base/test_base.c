#include "tests/base/suites.h"

#include <stdio.h>

#include <rondo/base/mem.h>

int main(void)
{
    int failed = run_tree_tests() + run_hash_tests() + run_text_tests() + run_log_tests() +
                 run_memory_tests();

    if (rd_mem_outstanding())
        fprintf(stderr, "%zu allocations were not freed\n", rd_mem_outstanding());
    return failed || rd_mem_outstanding();
}
