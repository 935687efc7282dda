/* What the readers of ROA and ASPA files share. */
#ifndef BGP_RPKI_FILE_H
#define BGP_RPKI_FILE_H

#include "bgpd-sim/rpki/records.h"

struct bgp_rpki_file {
    const char *path;
    char *text; /* all of it, with a NUL at `end` */
    char *at, *end;
    struct bgp_rpki_records *records;
    struct rd_buf *error;
};

/* Appends "PATH:LINE: reason" for the line that `at` is in, and returns false. */
bool bgp_rpki_file_fail(struct bgp_rpki_file *file, const char *format, ...) RD_PRINTF(2, 3);
/* These check values as a file spells them, and fail the file if one is bad. */
bool bgp_rpki_file_as(struct bgp_rpki_file *file, const char *text, uint32_t *as);
/* An empty `max_length` is the prefix's own. */
bool bgp_rpki_file_roa(struct bgp_rpki_file *file, const char *as, const char *prefix,
                       const char *max_length);

bool bgp_rpki_read_json(struct bgp_rpki_file *file);
bool bgp_rpki_read_csv(struct bgp_rpki_file *file);

#endif
