/*
 * What recent commits replaced. A commit's log holds, for each entry that it changed, a header,
 * the key and the before-image; undoing it costs what the commit did.
 */
#include <string.h>

#include <rondo/base/log.h>
#include <rondo/base/mem.h>

#include "lib/northbound/private.h"

/* The latest commit stays whatever its size, and so do those that await confirmation. */
#define MAX_COMMITS 50
#define MAX_BYTES (32u << 20)

RD_MTYPE(history_memory, "libfrr", "Northbound history");

struct header {
    uint32_t size;
    uint16_t table;
    uint16_t exists;
};

struct nb_history *nb_history_new(void)
{
    struct nb_history *history = rd_zalloc(&history_memory, sizeof(*history));
    rd_list_init(&history->link);
    return history;
}

void nb_history_free(struct nb_history *history)
{
    if (!history)
        return;
    rd_list_remove(&history->link);
    rd_buf_free(&history->log);
    rd_free(&history_memory, history);
}

void nb_history_log(struct nb_history *history, unsigned table, const struct nb_record *record)
{
    struct header header = {record->before.size, table, record->before.exists};
    rd_buf_append(&history->log, &header, sizeof(header));
    rd_buf_append(&history->log, record->key, strlen(record->key) + 1);
    rd_buf_append(&history->log, record->before.leaves, record->before.size);
    history->entries++;
}

bool nb_history_restore(const struct nb_history *history, size_t *offset, struct rd_nb_txn *txn)
{
    if (*offset == history->log.size)
        return false;
    struct header header;
    memcpy(&header, history->log.data + *offset, sizeof(header));
    char *key = (char *)history->log.data + *offset + sizeof(header);
    size_t key_size = strlen(key) + 1;
    struct nb_image before = {key + key_size, header.size, header.exists};
    struct nb_record *record = nb_txn_record(txn, txn->store->model->tables[header.table], key);
    nb_image_copy(&record->entry.image, &before);
    *offset += sizeof(header) + key_size + header.size;
    return true;
}

static struct nb_history *oldest(const struct rd_nb_store *store)
{
    return rd_container_of(store->history.next, struct nb_history, link);
}

bool nb_history_reaches(const struct rd_nb_store *store, uint64_t id)
{
    return !rd_list_empty(&store->history) && oldest(store)->id <= id && id <= store->last_id;
}

static void trim(struct rd_nb_store *store)
{
    if (store->unconfirmed)
        return;
    size_t bytes = 0;
    rd_list_for_each (link, &store->history)
        bytes += rd_container_of(link, struct nb_history, link)->log.size;
    while (oldest(store)->id < store->last_id &&
           (store->last_id - oldest(store)->id >= MAX_COMMITS || bytes > MAX_BYTES)) {
        bytes -= oldest(store)->log.size;
        nb_history_free(oldest(store));
    }
}

void nb_history_keep(struct rd_nb_txn *txn)
{
    struct rd_nb_store *store = txn->store;
    struct nb_history *history = txn->source ? txn->applied : NULL;
    if (history) {
        txn->applied = NULL;
        history->id = ++store->last_id;
        history->source = txn->source;
        history->when = store->loop ? event_loop_wall_time(store->loop) : rd_nsec(0);
        rd_list_append(&store->history, &history->link);
        if (txn->confirm_for.ns && !store->unconfirmed)
            store->unconfirmed = history->id;
        trim(store);
    }
    if (txn->confirm_for.ns && store->unconfirmed)
        event_timer_start(store->loop, &store->confirm_timer, txn->confirm_for);
}

bool nb_history_confirm(struct rd_nb_store *store)
{
    if (!store->unconfirmed)
        return false;
    store->unconfirmed = 0;
    event_timer_stop(store->loop, &store->confirm_timer);
    return true;
}

static void rolled_back(void *arg, const char *error)
{
    nb_history_confirm(arg);
    if (error)
        rd_log_error("the unconfirmed commit could not be rolled back: %s", error);
    else
        rd_log_warn("the commit was not confirmed in time, and has been rolled back");
}

void nb_confirmation_expired(struct event_timer *timer)
{
    struct rd_nb_store *store = rd_container_of(timer, struct rd_nb_store, confirm_timer);
    struct rd_nb_txn *txn = rd_nb_begin(store, RD_NB_MERGE);
    txn->source = "rollback";
    txn->undo_from = store->unconfirmed;
    rd_nb_commit(txn, rolled_back, store);
}
