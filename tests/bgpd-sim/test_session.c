#include "tests/bgpd-sim/session_tests.h"

int main(void)
{
    int failed = run_session_codec_tests() + run_session_tests() + run_handshake_tests() +
                 run_neighbor_tests() + run_tick_tests();

    return failed != 0;
}
