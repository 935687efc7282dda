/* Makes a log fit to be appended to, after a kill or a full disk has left it cut off. */
#ifndef BGP_MRT_MEND_H
#define BGP_MRT_MEND_H

#include <rondo/base/api.h>

/* Long work calls this often, so that new records reach the disk meanwhile. */
struct bgp_mrt_pause {
    void (*call)(struct bgp_mrt_pause *pause);
};

/* How many of these bytes are whole records. */
size_t bgp_mrt_whole_records(const uint8_t *bytes, size_t size);
/*
 * Leaves a file that bgpdump reads to its end, with every record that could be saved. If more than
 * a cut end was lost, the original stays as PATH.damaged. It blocks, and returns 0 or an errno.
 */
int bgp_mrt_mend(const char *path, struct bgp_mrt_pause *pause);

#endif
