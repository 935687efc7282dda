/*
 * Fuzz targets. fuzzer.c runs one under libFuzzer; test_fuzz.c runs them all briefly, with a seeded
 * mutator of its own, in the ordinary build. No target opens a socket or a file.
 */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include "bgpd-sim/wire/protocol.h"

struct fuzz_target {
    const char *name;
    void (*run)(struct bgp_bytes input);
    const char *const *seeds; /* ends with NULL */
    bool binary;              /* the seeds are hexadecimal */
    unsigned brief_runs;
};

extern const struct fuzz_target fuzz_message, fuzz_session, fuzz_mrt, fuzz_agentx, fuzz_cli;
/* Ends with NULL. */
extern const struct fuzz_target *const fuzz_targets[];

void fuzz_init(void);
/* Replaces the content of `out`. */
void fuzz_seed(const struct fuzz_target *target, const char *seed, struct rd_buf *out);
/* Runs the target on a copy of exactly that size, so that ASan sees any read past its end. */
void fuzz_run(const struct fuzz_target *target, struct bgp_bytes input);
/* Aborts, so that libFuzzer keeps the input. */
void fuzz_require(bool holds, const char *property);

/* The attributes of a route, but for its next hop; and one of each family. */
#define FUZZ_PATH "40010100 40020a 0202 0000fdf2 00010000 400504 00000064 "
#define FUZZ_EXTRAS                                                                      \
    "800404 00000005 400600 c00708 00010000 0a000001 c00808 00010001 ffff029a "          \
    "800904 0a000009 800a04 0a000008 c01008 0002fdf200000007 c02304 0000fdf2 c0fa01 aa " \
    "c0200c 000000010000000200000003 "
#define FUZZ_UPDATE4 "0002 080a 0072 " FUZZ_PATH "400304 0a000009 " FUZZ_EXTRAS "18140001 18140002 "
#define FUZZ_UPDATE6                                               \
    "0000 0050 800e2a 000201 20 20010db8000000000000000000000009 " \
    "fe800000000000000000000000000009 00 2020010db8 800f08 000201 2020010db9 " FUZZ_PATH
#define FUZZ_OPEN                                                                          \
    "04 fdf2 00b4 0a000009 30 022e 010400010001 010400020001 0200 4600 0600 41040000fdf2 " \
    "4006007800010180 450400020103 0506000100010002 "

#endif
