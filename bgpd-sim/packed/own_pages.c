/*
 * A trial writes to nearly every page that it shares with its parent. Taking copies at once, in
 * huge pages, spares it a fault for each and most of its TLB misses.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "bgpd-sim/packed/network.h"

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25 /* Linux 6.1 */
#endif

#define SMALLEST_KIB (32 * 1024)

void take_own_pages(void)
{
    static const char resident[] = "Anonymous:";
    FILE *maps = fopen("/proc/self/smaps", "re");
    char *line = NULL, *rest;
    size_t room = 0, size = 0;
    void *start = NULL;

    while (maps && getline(&line, &room, maps) > 0) {
        uintptr_t address = strtoull(line, &rest, 16);

        if (*rest == '-') {
            start = (void *)address;
            size = strtoull(rest + 1, NULL, 16) - address;
        } else if (strncmp(line, resident, strlen(resident)) == 0) {
            size_t kib = strtoull(line + strlen(resident), NULL, 10);

            /* A sparse mapping would be filled in. If the kernel refuses, faults do the work. */
            if (kib >= SMALLEST_KIB && kib >= size / 1024 / 4 * 3 &&
                madvise(start, size, MADV_HUGEPAGE) == 0)
                madvise(start, size, MADV_COLLAPSE);
        }
    }
    free(line);
    if (maps)
        fclose(maps);
}
