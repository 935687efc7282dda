/* Reading a file of ROAs or ASPAs, and what the readers of its layouts share. */
#ifndef BGP_RPKI_FILE_H
#define BGP_RPKI_FILE_H

#include "bgpd-sim/defence/records.h"

/* Tells one version of a file from another. All zeroes if there is no file; for memcmp(). */
struct bgp_file_stamp {
    int64_t device, inode, size, changed_s, changed_ns;
};

struct bgp_rpki_reading {
    enum bgp_rpki_kind kind;
    const char *path;
    uint32_t now; /* records that have expired by then are left out; 0 for a snapshot */
    /* Before: whether CSV must end in a line break, to count as whole. After: whether it does. */
    bool ends_in_break;
    struct bgp_file_stamp stamp; /* after: the file as it was when the reading began */
    size_t expired;              /* after: how many records were left out */
};

struct bgp_file_stamp bgp_file_stamp(const char *path);
/* A sealed set; or NULL, with the reason appended to `error`. Any pthread may call it. */
struct bgp_rpki_records *bgp_rpki_read(struct bgp_rpki_reading *reading, struct rd_buf *error);

struct bgp_rpki_file {
    struct bgp_rpki_reading *reading;
    const char *text, *at, *end; /* there is a NUL at `end` */
    struct bgp_rpki_records *records;
    struct rd_buf *error;
};

/* Appends "PATH:LINE: reason" for the line that `at` is in, and returns false. */
bool bgp_rpki_file_fail(struct bgp_rpki_file *file, const char *format, ...) RD_PRINTF(2, 3);
/* Whether `text` is an AS number. */
bool bgp_rpki_parse_as(const char *text, uint32_t *as);
/* These check values as a file spells them, and fail the file if one is bad. */
bool bgp_rpki_file_as(struct bgp_rpki_file *file, const char *text, uint32_t *as);
/* An empty `text`, like any in a snapshot, gives BGP_NEVER. */
bool bgp_rpki_file_expiry(struct bgp_rpki_file *file, const char *text, uint32_t *expires);
/* An empty `max_length` is the prefix's own. */
bool bgp_rpki_file_roa(struct bgp_rpki_file *file, const char *as, const char *prefix,
                       const char *max_length, uint32_t expires);
/* False for a record that has expired, which it counts. */
bool bgp_rpki_file_keeps(struct bgp_rpki_file *file, uint32_t expires);

bool bgp_rpki_read_json(struct bgp_rpki_file *file);
bool bgp_rpki_read_csv(struct bgp_rpki_file *file);

#endif
