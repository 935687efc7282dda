/* UPDATEs and ROUTE-REFRESHes, on their way from a session to its consumer. */
#ifndef BGP_SESSION_INPUT_H
#define BGP_SESSION_INPUT_H

#include "bgpd-sim/session/consumer.h"

/*
 * Messages that arrived together. In a big table an UPDATE mostly waits for memory, so they are
 * decoded a few at a time, and the consumer can fetch what they will need.
 */
struct bgp_input {
    struct bgp_bytes rest; /* from the current message on; the caller moves it */
    struct bgp_scratch *scratch;
    size_t mark;
    unsigned decoded, taken;
    struct bgp_update updates[BGP_READ_AHEAD];
};

static inline void bgp_input_begin(struct bgp_input *input, const struct bgp_peer *peer,
                                   struct bgp_bytes bytes)
{
    input->rest = bytes;
    input->scratch = &peer->router->shared->scratch;
    input->mark = input->scratch->used;
    input->decoded = input->taken = 0;
}

static inline void bgp_input_end(struct bgp_input *input)
{
    if (input->decoded)
        bgp_scratch_rewind(input->scratch, input->mark);
}

/*
 * Has the current message acted on; or, if the callback's time is up, keeps a copy and pauses the
 * link. It may end the session.
 */
void bgp_input_pass(struct bgp_peer *peer, struct bgp_bytes message, struct bgp_input *input);
/* The peer, which has a backlog, has hung up: the session is lost once that is worked off. */
void bgp_backlog_then_close(struct bgp_peer *peer);
/* Forgets the messages that wait, when the session has ended. */
void bgp_backlog_drop(struct bgp_peer *peer);

#endif
