/* Every target, on its seeds and on the same few mutations of them in every run. */
#include <stdio.h>
#include <string.h>

#include "tests/fuzz/fuzz.h"

static void mutate_bytes(struct rd_buf *input, struct rd_random *random)
{
    static const uint8_t edges[] = {0, 1, ' ', '0', '9', 0x7f, 0x80, 0xff};
    size_t at = rd_random_below(random, input->size);
    size_t span = rd_random_below(random, RD_MIN(input->size - at, 24));

    switch (rd_random_below(random, 5)) {
    case 0:
        input->data[at] = edges[rd_random_below(random, RD_COUNT(edges))];
        break;
    case 1:
        memmove(input->data + at, input->data + at + span, input->size - at - span);
        input->size -= span;
        break;
    case 2:
        rd_buf_extend(input, span);
        memmove(input->data + at + span, input->data + at, input->size - at - span);
        break;
    default:
        input->data[at] ^= 1 << rd_random_below(random, 8);
    }
}

int main(void)
{
    struct rd_buf input = {0};

    fuzz_init();
    for (const struct fuzz_target *const *target = fuzz_targets; *target; target++) {
        struct rd_random random = {1};

        fprintf(stderr, "%s\n", (*target)->name);
        for (const char *const *seed = (*target)->seeds; *seed; seed++) {
            for (unsigned run = 0; run < (*target)->brief_runs; run++) {
                rd_buf_clear(&input);
                fuzz_put(*target, *seed, &input);
                for (unsigned count = run % 4; count--;)
                    if (input.size && (run & 4 || !fuzz_mutate(*target, &input, &random)))
                        mutate_bytes(&input, &random);
                fuzz_run(*target, (struct bgp_bytes){input.data, input.size});
            }
        }
    }
    rd_buf_free(&input);
    return 0;
}
