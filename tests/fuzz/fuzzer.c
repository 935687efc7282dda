/* libFuzzer's entry points. RONDO_FUZZ_TARGET names the target; the last argument is its corpus. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

static const struct fuzz_target *chosen;

/* With a file in place of the folder, as when a crash is replayed, this writes nothing. */
static void write_seeds(const char *folder)
{
    struct rd_buf bytes = {0}, path = {0};

    for (size_t i = 0; chosen->seeds[i]; i++) {
        rd_buf_clear(&bytes);
        fuzz_put(chosen, chosen->seeds[i], &bytes);
        rd_buf_clear(&path);
        rd_buf_printf(&path, "%s/seed-%zu", folder, i);

        FILE *file = fopen(rd_buf_text(&path), "we");

        if (file) {
            fwrite(bytes.data, 1, bytes.size, file);
            fclose(file);
        }
    }
    rd_buf_free(&bytes);
    rd_buf_free(&path);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    const char *name = getenv("RONDO_FUZZ_TARGET");

    for (const struct fuzz_target *const *target = fuzz_targets; name && *target; target++)
        if (strcmp((*target)->name, name) == 0)
            chosen = *target;
    if (!chosen) {
        fprintf(stderr, "choose a target:");
        for (const struct fuzz_target *const *target = fuzz_targets; *target; target++)
            fprintf(stderr, " %s", (*target)->name);
        fprintf(stderr, "\n");
        exit(2);
    }
    fuzz_init();
    write_seeds((*argv)[*argc - 1]);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_run(chosen, (struct bgp_bytes){data, size});
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    struct rd_random random = {seed};
    struct rd_buf input = {0};
    /* Most changes to a line's bytes only make it unknown. */
    bool ours = rd_random_below(&random, 8) < (chosen->commands ? 6U : 2U);

    rd_buf_append(&input, data, size);
    if (ours && fuzz_mutate(chosen, &input, &random) && input.size <= room) {
        size = input.size;
        memcpy(data, rd_buf_text(&input), size);
    } else {
        size = LLVMFuzzerMutate(data, size, room);
    }
    rd_buf_free(&input);
    return size;
}
