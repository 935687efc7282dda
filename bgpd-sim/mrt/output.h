/*
 * Writes a file from a pthread of its own, so that neither compression nor a slow disk holds up the
 * loop. A name that ends in .gz or .bz2 is compressed.
 */
#ifndef BGP_MRT_OUTPUT_H
#define BGP_MRT_OUTPUT_H

#include <rondo/base/buf.h>
#include <rondo/event/loop.h>

struct bgp_mrt_output;

/* Called on the loop after some of the queue was written. It may free the output. */
typedef void bgp_mrt_output_progress(void *context);

struct bgp_mrt_output_state {
    size_t queued;
    int error;   /* the first errno; from then on the queue is thrown away */
    bool closed; /* it has been finished, and has written all that it will */
};

/*
 * A log is appended to, and has the strftime() `pattern` that its name came from. A dump has none,
 * and takes its name only once it is whole. NULL, with the reason in `problem`, on failure.
 */
struct bgp_mrt_output *bgp_mrt_output_open(struct event_loop *loop, const char *path,
                                           const char *pattern, bgp_mrt_output_progress *progress,
                                           void *context, const char **problem);
/* Queues the content of `bytes`, and empties it. */
void bgp_mrt_output_write(struct bgp_mrt_output *output, struct rd_buf *bytes);
/* Nothing more will come: the file is closed when the queue has been written. */
void bgp_mrt_output_finish(struct bgp_mrt_output *output);
struct bgp_mrt_output_state bgp_mrt_output_state(struct bgp_mrt_output *output);
/* Waits for the queue to be written. An unfinished dump leaves no file. */
void bgp_mrt_output_free(struct bgp_mrt_output *output);

#endif
