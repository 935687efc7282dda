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

void rd_nb_object(struct rd_nb_txn *txn, const struct rd_nb_entry *culprit, const char *format, ...)
{
    unsigned line = culprit ? rd_container_of(culprit, struct nb_record, entry)->line : 0;
    va_list arguments;
    rd_buf_put32(&txn->objections, line ? line : txn->judging->line);
    va_start(arguments, format);
    rd_buf_vprintf(&txn->objections, format, arguments);
    va_end(arguments);
    rd_buf_put8(&txn->objections, 0);
}

const char *nb_judge_take_objection(struct rd_nb_txn *txn, unsigned *line)
{
    if (!txn->objections.size)
        return NULL;
    *line = rd_load32(txn->objections.data);
    const char *reason = rd_nb_reason(txn, "%s", (const char *)txn->objections.data + 4);
    rd_buf_consume(&txn->objections, 4 + txn->reason.size + 1);
    return reason;
}

const char *nb_judge_verdict(struct rd_nb_txn *txn)
{
    unsigned line;
    return nb_judge_take_objection(txn, &line);
}
