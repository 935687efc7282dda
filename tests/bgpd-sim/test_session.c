#include "tests/bgpd-sim/session_tests.h"

int main(void)
{
    return run_session_tests() != 0;
}
