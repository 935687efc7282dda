/*
 * Judging a transaction that has all its lines: each changed entry, and then the walks that it has
 * asked for. What the judges note in scratch tables is one open line, which is taken back at the
 * end.
 */
#include <stdarg.h>

#include "lib/northbound/private.h"

void nb_judge_begin(struct rd_nb_txn *txn)
{
    txn->judging_table = 0;
    txn->judging = NULL;
    rd_buf_clear(&txn->objections);
    rd_buf_clear(&txn->remarks);
}

static struct nb_record *next_to_judge(struct rd_nb_txn *txn)
{
    for (; txn->judging_table < txn->store->table_count; txn->judging_table++) {
        if (!txn->store->model->tables[txn->judging_table]->judge)
            continue;
        txn->judging = nb_record_of(txn->judging ? rd_tree_next(&txn->judging->node)
                                                 : rd_tree_first(&txn->edits[txn->judging_table]));
        if (txn->judging)
            break;
    }
    return txn->judging;
}

bool nb_judge_step(struct rd_nb_txn *txn)
{
    if (nb_walks_step(txn))
        return true;
    const struct nb_record *record = next_to_judge(txn);
    if (!record) {
        rd_nb_cancel_line(txn);
        txn->judged = true;
        return false;
    }
    size_t lent = txn->borrowed.size;
    record->entry.table->judge(txn, &record->entry);
    nb_txn_take_back(txn, lent);
    return true;
}

static RD_PRINTF(3, 0) void put(struct rd_buf *queue, unsigned line, const char *format,
                                va_list arguments)
{
    rd_buf_put32(queue, line);
    rd_buf_vprintf(queue, format, arguments);
    rd_buf_put8(queue, 0);
}

void rd_nb_object(struct rd_nb_txn *txn, const struct rd_nb_entry *culprit, const char *format, ...)
{
    unsigned line = culprit ? rd_container_of(culprit, struct nb_record, entry)->line : 0;
    va_list arguments;
    va_start(arguments, format);
    put(&txn->objections, line ? line : txn->judging->line, format, arguments);
    va_end(arguments);
}

void rd_nb_remark(struct rd_nb_txn *txn, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (txn->judging->line)
        put(&txn->remarks, txn->judging->line, format, arguments);
    va_end(arguments);
}

static const char *take(struct rd_nb_txn *txn, struct rd_buf *queue, unsigned *line)
{
    if (!queue->size)
        return NULL;
    *line = rd_load32(queue->data);
    const char *text = rd_nb_reason(txn, "%s", (const char *)queue->data + 4);
    rd_buf_consume(queue, 4 + txn->reason.size + 1);
    return text;
}

const char *nb_judge_take_objection(struct rd_nb_txn *txn, unsigned *line)
{
    return take(txn, &txn->objections, line);
}

const char *nb_judge_take_remark(struct rd_nb_txn *txn, unsigned *line)
{
    return take(txn, &txn->remarks, line);
}

const char *nb_judge_verdict(struct rd_nb_txn *txn)
{
    unsigned line;
    return nb_judge_take_objection(txn, &line);
}
