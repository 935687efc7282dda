/* What a CLI session holds of the configuration. */
#ifndef RONDO_NORTHBOUND_SESSION_H
#define RONDO_NORTHBOUND_SESSION_H

#include <rondo/northbound/commands.h>

#include "lib/northbound/private.h"

struct nb_session {
    struct rd_cli *cli;
    struct nb_schema *schema; /* kept from line to line, since compiling takes milliseconds */
    struct rd_nb_txn *txn;    /* the candidate, the batch or the current line */
    bool is_candidate;
    /* The commit in progress. */
    struct rd_nb_store *store;
    const char *success;
    bool deferred;
    enum rd_cli_status status;
};

/* The session's state, made on first use. */
struct nb_session *nb_session(struct rd_cli *cli);
/* The store of the session's instance, made on first use; NULL if the program has no model. */
struct rd_nb_store *nb_session_store(struct rd_cli *cli);
/* Commits the session's transaction as a handler would, and prints `success` if it is set. */
enum rd_cli_status nb_session_commit(struct rd_cli *cli, const char *success);
/* Frees the session's transaction, and tells whether that lost any edit. */
bool nb_session_discard(struct nb_session *session);
/* Stream callbacks whose state is a struct rd_nb_dump pointer. */
bool nb_session_dump_step(struct rd_cli *cli, void *state);
void nb_session_dump_release(struct rd_cli *cli, void *state);

#endif
