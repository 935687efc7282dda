/*
 * The running configuration of one instance of a model, and transactions on it. commands.h does
 * all of this for the CLI; these calls are for programs that configure an instance themselves.
 *
 * A store is a few words. libyang's context exists only while a transaction or a dump needs it.
 */
#ifndef RONDO_NORTHBOUND_STORE_H
#define RONDO_NORTHBOUND_STORE_H

#include <rondo/northbound/model.h>

RD_BEGIN_DECLS

struct event_loop;
struct rd_nb_dump;

/* Large commits run in slices on `loop`. With no loop, they finish before returning. */
struct rd_nb_store *rd_nb_store_new(const struct rd_nb_model *model, void *instance,
                                    struct event_loop *loop);
/* Frees the store, which may be NULL, after its sessions, dumps and open transactions. */
void rd_nb_store_free(struct rd_nb_store *store);

enum rd_nb_base {
    RD_NB_MERGE,   /* edits change the running configuration */
    RD_NB_REPLACE, /* edits start from nothing; the commit applies only what differs */
};

/* Starts a transaction. It ends with rd_nb_commit() or rd_nb_discard(). */
struct rd_nb_txn *rd_nb_begin(struct rd_nb_store *store, enum rd_nb_base base);
/*
 * Ends a line: validates the entries that were edited since the last one. Returns NULL, or the
 * reason (valid until the transaction's next call) after taking those edits back.
 */
const char *rd_nb_end_line(struct rd_nb_txn *txn);
/* Ends a line by taking its edits back. */
void rd_nb_cancel_line(struct rd_nb_txn *txn);
/* Frees a transaction, which may be NULL, without applying it. */
void rd_nb_discard(struct rd_nb_txn *txn);

/* `error` is NULL, or why nothing was changed. */
typedef void rd_nb_done(void *arg, const char *error);
/*
 * Applies the transaction, wholly or not at all, after any earlier commit, and frees it. `done`
 * may be NULL. It is called before this returns if the commit is small.
 */
void rd_nb_commit(struct rd_nb_txn *txn, rd_nb_done *done, void *arg);
/* Lets the commits that were given `arg` go on without calling back. */
void rd_nb_forget(struct rd_nb_store *store, const void *arg);
/* Finishes every commit that is under way, now. */
void rd_nb_flush(struct rd_nb_store *store);

enum rd_nb_format {
    RD_NB_LINES,
    RD_NB_JSON, /* RFC 7951 */
    RD_NB_XML,  /* under NETCONF's <data> */
};

/* Starts writing out the running configuration; in JSON and XML, with its state if asked. */
struct rd_nb_dump *rd_nb_dump_new(struct rd_nb_store *store, enum rd_nb_format format,
                                  bool with_state);
/* Appends the next piece (under a millisecond's work); false once the dump is complete. */
bool rd_nb_dump_step(struct rd_nb_dump *dump, struct rd_buf *out);
/* Frees a dump, finished or not. */
void rd_nb_dump_free(struct rd_nb_dump *dump);

RD_END_DECLS

#endif
