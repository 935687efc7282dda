/*
 * Ties transactions to CLI sessions. A line is a transaction of its own, unless the session is in
 * a batch (a file, `vtysh -f`) or in candidate mode.
 */
#include "lib/northbound/session.h"

#include <limits.h>
#include <stdarg.h>

#include <rondo/base/log.h>
#include <rondo/base/mem.h>
#include <rondo/cli/config.h>

RD_MTYPE(session_memory, "libfrr", "Northbound session");

static const struct rd_nb_model *served;

void rd_nb_serve(const struct rd_nb_model *model)
{
    rd_assert(!served && model->store);
    served = model;
}

struct nb_session *nb_session(struct rd_cli *cli)
{
    struct nb_session *session = rd_cli_data(cli, &served);
    if (!session) {
        session = rd_zalloc(&session_memory, sizeof(*session));
        session->cli = cli;
        rd_cli_set_data(cli, &served, session);
    }
    return session;
}

struct rd_nb_store *nb_session_store(struct rd_cli *cli)
{
    void *instance = rd_cli_instance(cli);
    struct rd_nb_store *declared = rd_settings_store(rd_cli_settings(cli));
    if (declared || !served || !instance)
        return declared;
    struct rd_nb_store **store = served->store(instance);
    if (!*store)
        *store = rd_nb_store_new(served, instance, rd_cli_loop(cli));
    return *store;
}

static void begin_transaction(struct rd_cli *cli)
{
    struct nb_session *session = nb_session(cli);
    struct rd_nb_store *store = nb_session_store(cli);
    rd_assert(store);
    enum rd_batch batch = rd_cli_batch(cli);
    session->txn = rd_nb_begin(store, batch == RD_BATCH_REPLACE ? RD_NB_REPLACE : RD_NB_MERGE);
    if (batch == RD_BATCH_REPLACE)
        session->txn->source = "reload";
    else if (rd_cli_file(cli) && !store->generation)
        session->txn->source = NULL; /* nobody wants to go back to before the start-up file */
    else
        session->txn->source = session->is_candidate ? "commit" : batch ? "file" : "line";
}

struct rd_nb_txn *rd_nb_txn(struct rd_cli *cli)
{
    struct nb_session *session = nb_session(cli);
    if (!session->txn)
        begin_transaction(cli);
    session->txn->line_number = rd_cli_line(cli);
    return session->txn;
}

bool nb_session_discard(struct nb_session *session)
{
    bool had_edits = session->txn && nb_txn_has_edits(session->txn);
    rd_nb_discard(session->txn);
    session->txn = NULL;
    return had_edits;
}

static void committed(void *arg, const char *error)
{
    struct nb_session *session = arg;
    session->status = error ? rd_cli_fail(session->cli, "%s", error) : RD_CLI_OK;
    if (!error && session->success)
        rd_cli_printf(session->cli, "%s\n", session->success);
    if (session->deferred) {
        session->deferred = false;
        rd_cli_finish(session->cli, session->status);
    }
}

static void stop_waiting(struct rd_cli *cli, void *state)
{
    struct nb_session *session = state;
    rd_nb_forget(session->store, session);
    session->deferred = false;
}

enum rd_cli_status nb_session_commit(struct rd_cli *cli, const char *success)
{
    struct nb_session *session = nb_session(cli);
    struct rd_nb_txn *txn = rd_nb_txn(cli);
    session->txn = NULL;
    session->store = txn->store;
    session->success = success;
    session->status = RD_CLI_LATER;
    rd_nb_commit(txn, committed, session);
    if (session->status == RD_CLI_LATER) {
        session->deferred = true;
        rd_cli_defer(cli, stop_waiting, session);
    }
    return session->status;
}

static bool line_stands_alone(struct rd_cli *cli)
{
    return !nb_session(cli)->is_candidate && rd_cli_batch(cli) == RD_BATCH_NONE;
}

/* Returns what rd_nb_txn() does, and keeps the schema for the session's later lines. */
static struct rd_nb_txn *ending_line(struct rd_cli *cli)
{
    struct nb_session *session = nb_session(cli);
    struct rd_nb_txn *txn = rd_nb_txn(cli);
    if (!session->schema)
        session->schema = nb_schema_hold(txn->store->model);
    return txn;
}

static enum rd_cli_status line_ended(struct rd_cli *cli, const char *reason)
{
    if (reason)
        return rd_nb_refuse(cli, "%s", reason);
    return line_stands_alone(cli) ? nb_session_commit(cli, NULL) : RD_CLI_OK;
}

static bool end_line_step(struct rd_cli *cli, void *state)
{
    const char *reason;
    if (nb_txn_end_line_step(rd_nb_txn(cli), &reason))
        return true;
    line_ended(cli, reason);
    return false;
}

enum rd_cli_status rd_nb_finish(struct rd_cli *cli)
{
    struct rd_nb_txn *txn = ending_line(cli);
    const char *reason;
    for (unsigned steps = 0; steps < NB_STEPS_AT_ONCE; steps++)
        if (!nb_txn_end_line_step(txn, &reason))
            return line_ended(cli, reason);
    rd_cli_stream(cli, 0, end_line_step, NULL);
    return RD_CLI_LATER;
}

enum rd_cli_status rd_nb_refuse(struct rd_cli *cli, const char *format, ...)
{
    struct rd_buf text = {0};
    va_list arguments;
    va_start(arguments, format);
    rd_buf_vprintf(&text, format, arguments);
    va_end(arguments);
    rd_cli_fail(cli, "%s", rd_buf_text(&text));
    rd_buf_free(&text);
    rd_nb_cancel_line(ending_line(cli));
    if (line_stands_alone(cli))
        nb_session_discard(nb_session(cli));
    return RD_CLI_FAILED;
}

static void leave_configuration(struct rd_cli *cli)
{
    struct nb_session *session = rd_cli_data(cli, &served);
    if (!session || (!session->is_candidate && rd_cli_batch(cli)))
        return;
    if (nb_session_discard(session))
        rd_cli_warn(cli, "Uncommitted changes were discarded");
    session->is_candidate = false;
}

static bool judge_step(struct rd_cli *cli, void *state)
{
    struct rd_nb_txn *txn = nb_session(cli)->txn;
    bool more = nb_judge_step(txn);
    unsigned line;
    for (const char *reason; (reason = nb_judge_take_objection(txn, &line));)
        rd_cli_reject(cli, line, "%s", reason);
    for (const char *remark; (remark = nb_judge_take_remark(txn, &line));)
        rd_cli_note(cli, line, remark);
    return more;
}

static enum rd_cli_status judge_batch(struct rd_cli *cli)
{
    struct nb_session *session = nb_session(cli);
    if (!session->txn || session->is_candidate)
        return RD_CLI_OK;
    nb_judge_begin(session->txn);
    rd_cli_stream(cli, 0, judge_step, NULL);
    return RD_CLI_LATER;
}

static enum rd_cli_status commit_batch(struct rd_cli *cli)
{
    if (!nb_session_store(cli) || nb_session(cli)->is_candidate)
        return RD_CLI_OK;
    return nb_session_commit(cli, NULL);
}

static void discard_batch(struct rd_cli *cli)
{
    if (!nb_session(cli)->is_candidate)
        nb_session_discard(nb_session(cli));
}

/* All that is left by now is what -C has read. */
static enum rd_cli_status end_batch(struct rd_cli *cli)
{
    discard_batch(cli);
    return RD_CLI_OK;
}

static void close_session(struct rd_cli *cli)
{
    struct nb_session *session = rd_cli_data(cli, &served);
    if (!session)
        return;
    if (session->deferred)
        stop_waiting(cli, session);
    nb_session_discard(session);
    nb_schema_release(session->schema);
    rd_free(&session_memory, session);
    rd_cli_set_data(cli, &served, NULL);
}

bool nb_session_dump_step(struct rd_cli *cli, void *state)
{
    return rd_nb_dump_step(*(struct rd_nb_dump **)state, rd_cli_out(cli));
}

void nb_session_dump_release(struct rd_cli *cli, void *state)
{
    rd_nb_dump_free(*(struct rd_nb_dump **)state);
}

static bool write_config(struct rd_cli *cli, void *state)
{
    struct rd_nb_dump **dump = state;
    struct rd_nb_store *store = nb_session_store(cli);
    if (store && !*dump)
        *dump = rd_nb_dump_new(store, RD_NB_LINES, false);
    return store && nb_session_dump_step(cli, state);
}

static void warn_of_setting(struct rd_cli *cli)
{
    const struct nb_session *session = rd_cli_data(cli, &served);
    if (session && session->is_candidate && !rd_cli_tentative(cli))
        rd_cli_printf(cli, "%% This line is not part of the candidate: it applies at once\n");
}

/* Before any other observer acts on a batch, since the commit may still fail. */
RD_CLI_OBSERVER(batch_observer, .batch_check = judge_batch, .batch_accepted = commit_batch,
                .batch_refused = discard_batch, .batch_end = end_batch, .order = INT_MIN);
RD_CLI_OBSERVER(observer, .settings_changed = warn_of_setting, .configure_end = leave_configuration,
                .close = close_session, .write_config = write_config,
                .write_config_release = nb_session_dump_release,
                .state_size = sizeof(struct rd_nb_dump *));
