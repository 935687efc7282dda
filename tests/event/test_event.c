#include "tests/event/harness.h"

static int run_groups(void)
{
    return run_task_tests() + run_trap_tests() + run_timer_tests() + run_handle_tests() +
           run_helper_tests() + run_show_tests() + run_thread_name_tests();
}

int main(void)
{
    return on_every_backend(run_groups) != 0;
}
