/* libFuzzer's entry points. RONDO_FUZZ_TARGET names the target; the last argument is its corpus. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct fuzz_target *chosen;

/* With a file in place of the folder, as when a crash is replayed, this writes nothing. */
static void write_seeds(const char *folder)
{
    struct rd_buf bytes = {0}, path = {0};

    for (size_t i = 0; chosen->seeds[i]; i++) {
        fuzz_seed(chosen, chosen->seeds[i], &bytes);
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
        fprintf(stderr, "choose a target: message, session, mrt, agentx or cli\n");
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
