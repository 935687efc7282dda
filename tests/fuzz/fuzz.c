#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rondo/base/log.h>

const struct fuzz_target *const fuzz_targets[] = {&fuzz_message, &fuzz_session, &fuzz_mrt,
                                                  &fuzz_agentx,  &fuzz_cli,     NULL};

void fuzz_init(void)
{
    rd_log_set_level(RD_LOG_STDERR, RD_LOG_OFF);
}

void fuzz_seed(const struct fuzz_target *target, const char *seed, struct rd_buf *out)
{
    rd_buf_clear(out);
    if (!target->binary) {
        rd_buf_puts(out, seed);
        return;
    }
    for (; *(seed += strspn(seed, " ")); seed += 2)
        rd_buf_put8(out, strtoul((char[]){seed[0], seed[1], 0}, NULL, 16));
}

void fuzz_run(const struct fuzz_target *target, struct bgp_bytes input)
{
    if (!input.size)
        return;
    uint8_t *copy = memcpy(malloc(input.size), input.data, input.size);

    target->run((struct bgp_bytes){copy, input.size});
    free(copy);
}

void fuzz_require(bool holds, const char *property)
{
    if (holds)
        return;
    fprintf(stderr, "this does not hold: %s\n", property);
    abort();
}
