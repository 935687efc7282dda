/*
 * Fuzz targets. fuzzer.c runs one under libFuzzer; test_fuzz.c runs them all briefly, with seeded
 * mutations, in the ordinary build. No input can reach a file or the network: see confine.c.
 */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include <rondo/base/random.h>

#include "bgpd-sim/wire/protocol.h"

struct fuzz_target {
    const char *name;
    void (*run)(struct bgp_bytes input);
    /* Both end with NULL. Inputs that once failed are seeds too. The dictionary is optional. */
    const char *const *seeds, *const *dictionary;
    bool binary;   /* the seeds and the dictionary are hexadecimal */
    bool commands; /* the input is lines of the command grammar */
    unsigned brief_runs;
};

extern const struct fuzz_target fuzz_message, fuzz_session, fuzz_mrt, fuzz_agentx, fuzz_cli,
    fuzz_vty, fuzz_config, fuzz_roa, fuzz_packed;
/* Ends with NULL. */
extern const struct fuzz_target *const fuzz_targets[];

void fuzz_init(void);
/*
 * Runs the target on a copy of exactly that size, so that ASan sees any read past its end, and
 * requires that it leaves no counted allocation.
 */
void fuzz_run(const struct fuzz_target *target, struct bgp_bytes input);
/* Has log lines of every level formatted, and thrown away, until the end of this input. */
void fuzz_log_everything(bool on);
void fuzz_put_hex(struct rd_buf *out, const char *hex);
/* Appends a seed, or a word of the dictionary. */
void fuzz_put(const struct fuzz_target *target, const char *text, struct rd_buf *out);
/* Appends the body of an UPDATE for 20.0.N.0/24: these attributes, then the mandatory ones. */
void fuzz_put_update(struct rd_buf *out, struct bgp_bytes attributes, uint8_t n);

/* These abort, so that libFuzzer keeps the input. */
void fuzz_require(bool holds, const char *property);
void fuzz_require_same(struct rd_buf *a, struct rd_buf *b, const char *property);
void fuzz_require_json(struct rd_buf *text);

/* mutate.c. Makes one change that knows the target's language; false if it has none. */
bool fuzz_mutate(const struct fuzz_target *target, struct rd_buf *input, struct rd_random *random);

/* confine.c */
void fuzz_confine(void);
/* The path of a file that can be opened, and holds `content` until the call after the next. */
const char *fuzz_file(struct bgp_bytes content);
/* A path for a UNIX socket, in a folder of this process's own. */
const char *fuzz_socket_path(void);
/* These sockets do not block. */
int fuzz_listen(void);
int fuzz_connect(void);

/* The attributes of a route, but for its next hop; and one of each family. */
#define FUZZ_PATH "40010100 40020a 0202 0000fdf2 00010000 400504 00000064 "
#define FUZZ_EXTRAS                                                                      \
    "800404 00000005 400600 c00708 00010000 0a000001 c00808 00010001 ffff0002 "          \
    "800904 0a000009 800a04 0a000008 c01008 0002fdf200000007 c02304 0000fdf2 c0fa01 aa " \
    "c0200c 000000010000000200000003 "
#define FUZZ_UPDATE4 "0002 080a 0072 " FUZZ_PATH "400304 0a000009 " FUZZ_EXTRAS "18140001 18140002 "
#define FUZZ_UPDATE6                                               \
    "0000 0050 800e2a 000201 20 20010db8000000000000000000000009 " \
    "fe800000000000000000000000000009 00 2020010db8 800f08 000201 2020010db9 " FUZZ_PATH
#define FUZZ_OPEN                                                                          \
    "04 fdf2 00b4 0a000009 30 022e 010400010001 010400020001 0200 4600 0600 41040000fdf2 " \
    "4006007800010180 450400020101 0506000100010002 "
/* Whole attributes. */
#define FUZZ_ATTRIBUTES                                                                           \
    "40010102", "400200", "400206 0101 0000fdf3", "400206 0301 0000fdf3", "400206 0401 0000fdf3", \
        "400206 0201 0000fde9", "50020006 0201 00005ba0", "400304 7f000001", "800404 ffffffff",   \
        "c00706 5ba00a000001", "c00804 ffffff01", "c00804 ffff029a", "c00804 ffffff02",           \
        "c00804 ffff0000", "e00804 00010002", "c01008 4004fdf24b3ebc20",                          \
        "c01008 01030a0000010007", "c01106 0201 00010000", "c01208 000100000a000001",             \
        "c02304 0000fde9", "800f03 000201", "800e0d 000101 04 0a000009 00 18140003", "c0ff00",    \
        "800e19 000101 10 20010db8000000000000000000000009 00 18140003"

#endif
