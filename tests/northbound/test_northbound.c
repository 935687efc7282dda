/* Transactions on a small model: a container that the library keeps, and a list that it reads. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include <rondo/base/mem.h>
#include <rondo/base/random.h>

#include "lib/northbound/private.h"

#define SLOTS 4000
#define UNLUCKY 13 /* the daemon refuses this weight */

static const char yang[] =
    "module toy { namespace 'urn:toy'; prefix t;"
    "  container server {"
    "    leaf port { type uint16; default 7; }"
    "    leaf motto { type string; }"
    "    leaf open { type boolean; default true; } leaf quiet { type empty; }"
    "    leaf-list alias { type string; ordered-by user; }"
    "    container range { must 'low <= high' { error-message 'low is above high'; }"
    "      leaf low { type uint8; default 1; } leaf high { type uint8; default 9; } } }"
    "  list slot { key id; leaf id { type uint16 { range '0..3999'; } }"
    "    leaf weight { type uint8 { range '1..100'; } mandatory true; }"
    "    leaf needs { type uint16; }"
    "    leaf doubled { type uint16; config false; } } }";

struct toy {
    struct event_loop *loop;
    struct rd_nb_store *store;
    unsigned port, applied, open_commits;
    uint8_t weights[SLOTS];
    uint16_t needs[SLOTS];
    bool done;
    char error[200];
    struct rd_buf text;
};

static const char *apply_server(void *instance, const struct rd_nb_entry *entry)
{
    ((struct toy *)instance)->port = rd_nb_number(entry, "port");
    return NULL;
}

static void print_server(void *instance, const struct rd_nb_entry *entry, struct rd_buf *out)
{
    rd_buf_puts(out, "server\n");
    for (struct rd_nb_leaf leaf = {0}; rd_nb_next_leaf(entry, &leaf);)
        rd_buf_printf(out, " %s %s\n", leaf.name, leaf.value);
}

static unsigned id_of(const struct rd_nb_entry *entry)
{
    return strtoul(rd_nb_key(entry), NULL, 10) % SLOTS;
}

static bool read_slot(void *instance, struct rd_nb_entry *entry)
{
    struct toy *toy = instance;
    rd_nb_set_number(entry, "weight", toy->weights[id_of(entry)]);
    if (toy->needs[id_of(entry)])
        rd_nb_set_number(entry, "needs", toy->needs[id_of(entry)]);
    return toy->weights[id_of(entry)];
}

static bool next_slot(void *instance, const char *after, struct rd_buf *key)
{
    for (unsigned id = *after ? strtoul(after, NULL, 10) + 1 : 0; id < SLOTS; id++) {
        if (((struct toy *)instance)->weights[id]) {
            rd_buf_decimal(key, id);
            return true;
        }
    }
    return false;
}

static const char *apply_slot(void *instance, const struct rd_nb_entry *entry)
{
    struct toy *toy = instance;
    assert_int_equal(toy->open_commits, 1);
    if (rd_nb_number(entry, "weight") == UNLUCKY)
        return "unlucky";
    toy->weights[id_of(entry)] = rd_nb_number(entry, "weight");
    toy->needs[id_of(entry)] = rd_nb_number(entry, "needs");
    toy->applied++;
    return NULL;
}

static const char *check_slot(struct rd_nb_txn *txn, const struct rd_nb_entry *entry)
{
    const char *needs = rd_nb_get(entry, "needs");
    if (needs && !rd_nb_find(txn, rd_nb_table_of(entry), needs))
        return rd_nb_reason(txn, "no slot %s", needs);
    return NULL;
}

static void print_slot(void *instance, const struct rd_nb_entry *entry, struct rd_buf *out)
{
    rd_buf_printf(out, "slot %s %s\n", rd_nb_key(entry), rd_nb_get(entry, "weight"));
}

static void slot_state(void *instance, struct rd_nb_entry *entry)
{
    rd_nb_set_number(entry, "doubled", 2 * rd_nb_number(entry, "weight"));
}

static void begin(void *instance)
{
    ((struct toy *)instance)->open_commits++;
}

static void end(void *instance)
{
    ((struct toy *)instance)->open_commits--;
}

static const struct rd_nb_table server = {
    .name = "server", .apply = apply_server, .print = print_server};
static const struct rd_nb_table slots = {.name = "slot",
                                         .apply = apply_slot,
                                         .print = print_slot,
                                         .check = check_slot,
                                         .state = slot_state,
                                         .read = read_slot,
                                         .next = next_slot};
static const struct rd_nb_table *const tables[] = {&server, &slots, NULL};
static const struct rd_nb_model model = {
    .yang = yang, .tables = tables, .begin = begin, .end = end};

static int set_up(void **state)
{
    struct toy *toy = *state = calloc(1, sizeof(*toy));
    toy->loop = event_loop_new(&(struct event_loop_options){.virtual_clock = true});
    toy->store = rd_nb_store_new(&model, toy, toy->loop);
    return 0;
}

static int tear_down(void **state)
{
    struct toy *toy = *state;
    rd_nb_store_free(toy->store);
    event_loop_free(toy->loop);
    rd_buf_free(&toy->text);
    free(toy);
    return 0;
}

static void committed(void *arg, const char *error)
{
    struct toy *toy = arg;
    toy->done = true;
    snprintf(toy->error, sizeof(toy->error), "%s", error ? error : "");
}

/* Returns the number of rounds of the loop that it took. */
static unsigned commit(struct toy *toy, struct rd_nb_txn *txn, const char *error)
{
    unsigned rounds = 0;
    toy->done = false;
    toy->applied = 0;
    for (rd_nb_commit(txn, committed, toy); !toy->done; rounds++)
        event_loop_run_once(toy->loop, false);
    assert_string_equal(toy->error, error);
    assert_int_equal(toy->open_commits, 0);
    return rounds;
}

/* A weight of 0 deletes the slot. */
static void put(struct rd_nb_txn *txn, unsigned id, unsigned weight)
{
    char key[16];
    snprintf(key, sizeof(key), "%u", id);
    if (weight)
        rd_nb_set_number(rd_nb_edit(txn, &slots, key), "weight", weight);
    else
        rd_nb_delete(txn, &slots, key);
    assert_null(rd_nb_end_line(txn));
}

static void commit_slot(struct toy *toy, unsigned id, unsigned weight)
{
    struct rd_nb_txn *txn = rd_nb_begin(toy->store, RD_NB_MERGE);
    put(txn, id, weight);
    commit(toy, txn, "");
}

static const char *dump(struct toy *toy, enum rd_nb_format format, bool with_state)
{
    struct rd_nb_dump *cursor = rd_nb_dump_new(toy->store, format, with_state);
    rd_buf_clear(&toy->text);
    while (rd_nb_dump_step(cursor, &toy->text))
        continue;
    rd_nb_dump_free(cursor);
    return rd_buf_text(&toy->text);
}

static void a_bad_line_is_taken_back_alone(void **state)
{
    static const struct {
        const struct rd_nb_table *table;
        const char *key, *leaf, *value, *reason;
    } lines[] = {
        {&server, "", "port", "70000", "Invalid port"},
        {&server, "", "range/low", "10", "low is above high"},
        {&server, "", "motto", "caf\xe9", "not UTF-8"},
        {&server, "", "motto", "\x1b[2J", "control character"},
        {&server, "", "range/nothing/here", "1", "not in the YANG module"},
        {&slots, "4001", "weight", "1", "Invalid slot"},
        {&slots, "2", "needs", "1", "Mandatory"},
        {&slots, "1", "needs", "5", "no slot 5"},
    };
    struct toy *toy = *state;
    struct rd_nb_txn *txn = rd_nb_begin(toy->store, RD_NB_MERGE);
    put(txn, 1, 10);
    for (size_t i = 0; i < RD_COUNT(lines); i++) {
        rd_nb_set(rd_nb_edit(txn, &slots, "7"), "weight", "7");
        rd_nb_set(rd_nb_edit(txn, lines[i].table, lines[i].key), lines[i].leaf, lines[i].value);
        const char *reason = rd_nb_end_line(txn);
        if (!reason || !strstr(reason, lines[i].reason))
            fail_msg("%s: %s", lines[i].reason, reason ? reason : "accepted");
    }
    assert_int_equal(toy->weights[1], 0);
    assert_int_equal(commit(toy, txn, ""), 0);
    assert_string_equal(dump(toy, RD_NB_LINES, false), "server\nslot 1 10\n");
    assert_int_equal(toy->port, 7);
}

static void a_flag_is_its_leaf_or_its_default(void **state)
{
    struct toy *toy = *state;
    struct rd_nb_txn *txn = rd_nb_begin(toy->store, RD_NB_MERGE);
    struct rd_nb_entry *entry = rd_nb_edit(txn, &server, "");
    assert_true(rd_nb_flag(entry, "open") && !rd_nb_flag(entry, "quiet"));
    rd_nb_set(entry, "open", "false");
    rd_nb_set(entry, "quiet", "");
    assert_true(!rd_nb_flag(entry, "open") && rd_nb_flag(entry, "quiet"));
    rd_nb_discard(txn);
}

static void a_refused_commit_changes_nothing(void **state)
{
    struct toy *toy = *state;
    commit_slot(toy, 1, 10);
    struct rd_nb_txn *txn = rd_nb_begin(toy->store, RD_NB_MERGE);
    rd_nb_set(rd_nb_edit(txn, &server, ""), "port", "80");
    for (unsigned id = 0; id < 1000; id++)
        put(txn, id, id == 900 ? UNLUCKY : 20);
    commit(toy, txn, "unlucky");
    assert_string_equal(dump(toy, RD_NB_LINES, false), "server\nslot 1 10\n");
    assert_int_equal(toy->port, 7);
}

static void concurrent_commits_are_checked_again(void **state)
{
    struct toy *toy = *state;
    commit_slot(toy, 1, 10);
    commit_slot(toy, 2, 20);
    struct rd_nb_txn *same = rd_nb_begin(toy->store, RD_NB_MERGE);
    struct rd_nb_txn *dependent = rd_nb_begin(toy->store, RD_NB_MERGE);
    struct rd_nb_txn *apart = rd_nb_begin(toy->store, RD_NB_MERGE);
    put(same, 1, 11);
    rd_nb_set(rd_nb_edit(dependent, &slots, "2"), "needs", "1");
    assert_null(rd_nb_end_line(dependent));
    put(apart, 3, 30);
    commit_slot(toy, 1, 0);
    commit(toy, same, "Someone else has changed slot 1 meanwhile");
    commit(toy, dependent, "no slot 1");
    commit(toy, apart, "");
    assert_string_equal(dump(toy, RD_NB_LINES, false), "server\nslot 2 20\nslot 3 30\n");
}

static bool set_weight(struct rd_nb_txn *txn, const struct rd_nb_entry *entry, void *weight)
{
    rd_nb_set(rd_nb_edit(txn, &slots, rd_nb_key(entry)), "weight",
              id_of(entry) == 999 ? weight : "30");
    return true;
}

static void a_walk_that_is_put_off_takes_an_entry_a_step_and_stays_one_line(void **state)
{
    struct toy *toy = *state;
    struct rd_nb_txn *txn = rd_nb_begin(toy->store, RD_NB_MERGE);
    const char *reason;
    for (unsigned id = 0; id < 1000; id++)
        put(txn, id, 20);
    commit(toy, txn, "");

    txn = rd_nb_begin(toy->store, RD_NB_MERGE);
    put(txn, 500, 21);
    rd_nb_each_later(txn, &slots, "", set_weight, "101");
    assert_non_null(strstr(rd_nb_end_line(txn), "Invalid weight"));
    assert_int_equal(txn->edits[1].count, 1);
    rd_nb_each_later(txn, &slots, "", set_weight, "31");
    for (size_t edits = 1; nb_txn_end_line_step(txn, &reason); edits = txn->edits[1].count)
        assert_in_range(txn->edits[1].count, edits, edits + 1);
    assert_null(reason);
    commit(toy, txn, "");
    for (unsigned id = 0; id < 1000; id++)
        assert_int_equal(toy->weights[id], id == 999 ? 31 : 30);
}

static void a_replacement_applies_only_the_difference_in_slices(void **state)
{
    struct toy *toy = *state;
    memset(toy->weights, 5, SLOTS);
    struct rd_nb_txn *txn = rd_nb_begin(toy->store, RD_NB_REPLACE);
    for (unsigned id = 1; id < SLOTS; id++)
        put(txn, id, id == 77 ? 6 : 5);
    assert_true(commit(toy, txn, "") > 0);
    assert_int_equal(toy->applied, 2);
    assert_int_equal(toy->weights[0], 0);
    assert_int_equal(toy->weights[77], 6);
}

static void a_dump_never_shows_half_a_commit(void **state)
{
    struct toy *toy = *state;
    struct rd_nb_txn *txn = rd_nb_begin(toy->store, RD_NB_MERGE);
    for (unsigned id = 0; id < SLOTS; id++)
        put(txn, id, 1);
    rd_nb_commit(txn, committed, toy);
    rd_nb_forget(toy->store, toy);
    assert_int_equal(toy->weights[SLOTS - 1], 0);
    assert_non_null(strstr(dump(toy, RD_NB_LINES, false), "slot 3999 1\n"));
    assert_false(toy->done);
}

static void an_unconfirmed_commit_is_undone_with_all_after_it(void **state)
{
    struct toy *toy = *state;
    commit_slot(toy, 1, 10);
    struct rd_nb_txn *txn = rd_nb_begin(toy->store, RD_NB_MERGE);
    txn->confirm_for = rd_seconds(60);
    put(txn, 1, 11);
    commit(toy, txn, "");
    for (unsigned id = 2; id < 200; id++) /* more than the history would keep */
        commit_slot(toy, id, 1);
    rd_time start = event_loop_now(toy->loop);
    event_loop_run_until(toy->loop, rd_time_add(start, rd_seconds(59)));
    assert_int_equal(toy->weights[1], 11);
    event_loop_run_until(toy->loop, rd_time_add(start, rd_seconds(61)));
    assert_string_equal(dump(toy, RD_NB_LINES, false), "server\nslot 1 10\n");
}

static bool add_weight(struct rd_nb_txn *txn, const struct rd_nb_entry *entry, void *sum)
{
    *(unsigned *)sum += rd_nb_number(entry, "weight");
    return true;
}

/* Plain copies of the whole state stand in for the overlay and the history. */
static void random_commits_and_rollbacks_match_snapshots(void **state)
{
    enum {
        IDS = 40,
        ROUNDS = 400
    };
    struct toy *toy = *state;
    static uint8_t snapshots[ROUNDS + 2][IDS];
    struct rd_random random = {1};
    commit_slot(toy, 0, 0);
    for (unsigned round = 0; round < ROUNDS; round++) {
        uint64_t last = toy->store->last_id, back = rd_random_below(&random, 60);
        bool replaces = !rd_random_below(&random, 8);
        bool rolls_back = !replaces && round % 5 == 4 && back < RD_MIN(last - 1, 50);
        uint8_t expected[IDS] = {0};
        if (!replaces)
            memcpy(expected, snapshots[rolls_back ? last - back - 1 : last], IDS);
        struct rd_nb_txn *txn = rd_nb_begin(toy->store, replaces ? RD_NB_REPLACE : RD_NB_MERGE);
        txn->undo_from = rolls_back ? last - back : 0;
        for (unsigned edits = rolls_back ? 0 : rd_random_below(&random, 20); edits; edits--) {
            unsigned id = rd_random_below(&random, IDS), seen = 0, sum = 0;
            put(txn, id, expected[id] = rd_random_below(&random, 4));
            rd_nb_each(txn, &slots, "", add_weight, &seen);
            for (id = 0; id < IDS; id++)
                sum += expected[id];
            assert_int_equal(seen, sum);
        }
        commit(toy, txn, "");
        assert_memory_equal(toy->weights, expected, IDS);
        memcpy(snapshots[toy->store->last_id], expected, IDS);
    }
}

static void a_diff_shows_changed_lines_under_their_heading(void **state)
{
    struct toy *toy = *state;
    struct rd_nb_txn *txn = rd_nb_begin(toy->store, RD_NB_MERGE);
    struct rd_nb_entry *entry = rd_nb_edit(txn, &server, "");
    rd_nb_set(entry, "port", "80");
    rd_nb_add(entry, "alias", "b");
    rd_nb_add(entry, "alias", "a");
    rd_nb_add(entry, "alias", "b");
    put(txn, 9, 1);
    commit(toy, txn, "");

    txn = rd_nb_begin(toy->store, RD_NB_MERGE);
    entry = rd_nb_edit(txn, &server, "");
    rd_nb_set(entry, "port", "81");
    rd_nb_remove(entry, "alias", "b");
    put(txn, 10, 2);
    put(txn, 9, 0);
    struct nb_diff diff = {.txn = txn};
    while (nb_diff_step(&diff, &toy->text))
        continue;
    assert_string_equal(rd_buf_text(&toy->text),
                        " server\n- alias b\n- port 80\n+ port 81\n-slot 9 1\n+slot 10 2\n");
    nb_diff_free(&diff);
    rd_nb_discard(txn);
}

static void squeeze(char *text)
{
    char *to = text;
    for (; *text; text++)
        if (*text != ' ' && *text != '\n')
            *to++ = *text;
    *to = '\0';
}

static void entries_are_joined_into_one_document(void **state)
{
    struct toy *toy = *state;
    assert_string_equal(dump(toy, RD_NB_JSON, false), "{\n}\n");
    struct rd_nb_txn *txn = rd_nb_begin(toy->store, RD_NB_MERGE);
    rd_nb_set(rd_nb_edit(txn, &server, ""), "motto", "<\"[é]\">");
    put(txn, 1, 10);
    put(txn, 2, 20);
    commit(toy, txn, "");
    squeeze((char *)dump(toy, RD_NB_JSON, true));
    assert_string_equal((char *)toy->text.data,
                        "{\"toy:server\":{\"motto\":\"<\\\"[é]\\\">\"},\"toy:slot\":["
                        "{\"id\":1,\"weight\":10,\"doubled\":20},"
                        "{\"id\":2,\"weight\":20,\"doubled\":40}]}");
    assert_non_null(strstr(dump(toy, RD_NB_XML, false), "<motto>&lt;\"[é]\"&gt;</motto>"));
    assert_null(strstr(dump(toy, RD_NB_XML, false), "doubled"));
}

static void an_idle_store_holds_no_schema(void **state)
{
    struct toy *toy = *state;
    commit_slot(toy, 1, 10);
    for (const struct rd_mtype *type = NULL; (type = rd_mtype_next(type));)
        if (!strcmp(rd_mtype_stats(type).name, "YANG module")) {
            assert_int_equal(rd_mtype_stats(type).count, 0);
            return;
        }
    fail_msg("no schema was ever made");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_bad_line_is_taken_back_alone),
        TEST(a_flag_is_its_leaf_or_its_default),
        TEST(a_refused_commit_changes_nothing),
        TEST(concurrent_commits_are_checked_again),
        TEST(a_walk_that_is_put_off_takes_an_entry_a_step_and_stays_one_line),
        TEST(a_replacement_applies_only_the_difference_in_slices),
        TEST(a_dump_never_shows_half_a_commit),
        TEST(an_unconfirmed_commit_is_undone_with_all_after_it),
        TEST(random_commits_and_rollbacks_match_snapshots),
        TEST(a_diff_shows_changed_lines_under_their_heading),
        TEST(entries_are_joined_into_one_document),
        TEST(an_idle_store_holds_no_schema),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
