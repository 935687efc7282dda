#ifndef TESTS_BGP_SESSION_TESTS_H
#define TESTS_BGP_SESSION_TESTS_H

#include "tests/bgpd-sim/network.h"

/* Each runs one file's tests and returns how many failed. */
int run_handshake_tests(void);
int run_neighbor_tests(void);
int run_session_codec_tests(void);
int run_session_tests(void);
int run_tick_tests(void);

#endif
