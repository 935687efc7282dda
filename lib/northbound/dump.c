/*
 * The running configuration as lines, JSON or XML. The cursor is a section and a key, so entries
 * may come and go between steps. libyang prints each entry alone, and this file joins the pieces.
 */
#include <string.h>

#include <rondo/base/log.h>
#include <rondo/base/mem.h>

#include "lib/northbound/private.h"

#define ENTRIES_A_STEP 16

RD_MTYPE(dump_memory, "libfrr", "Northbound dump");

struct rd_nb_dump {
    struct rd_nb_store *store;
    struct nb_schema *schema;
    enum rd_nb_format format;
    bool with_state;
    bool begun;
    unsigned section;
    bool started; /* `key` is an entry of this section */
    struct rd_buf key;
    const char *open; /* to go before the next text, if any comes before its `close` */
    bool has_member;  /* JSON: the top object has one */
    bool in_array;    /* JSON: this section's list has been opened */
    struct rd_buf text;
    struct rd_buf block; /* the first line of the block that is open, if one is */
};

static struct rd_nb_section table_section(const struct rd_nb_store *store, unsigned index)
{
    const struct rd_nb_table *table = store->model->tables[index];
    return (struct rd_nb_section){.table = table, .print = table ? table->print : NULL};
}

struct rd_nb_section nb_section(const struct rd_nb_store *store, unsigned index)
{
    return store->model->sections ? store->model->sections[index] : table_section(store, index);
}

struct rd_nb_dump *rd_nb_dump_new(struct rd_nb_store *store, enum rd_nb_format format,
                                  bool with_state)
{
    struct rd_nb_dump *dump = rd_alloc(&dump_memory, sizeof(*dump));
    *dump = (struct rd_nb_dump){.store = store, .format = format, .with_state = with_state};
    return dump;
}

void rd_nb_dump_free(struct rd_nb_dump *dump)
{
    if (!dump)
        return;
    nb_schema_release(dump->schema);
    rd_buf_free(&dump->key);
    rd_buf_free(&dump->text);
    rd_buf_free(&dump->block);
    rd_free(&dump_memory, dump);
}

static void add_lines(struct rd_nb_dump *dump, struct rd_buf *out)
{
    if (dump->text.size && dump->open) {
        rd_buf_puts(out, dump->open);
        dump->open = NULL;
    }
    rd_buf_append(out, dump->text.data, dump->text.size);
}

static void end_block(struct rd_nb_dump *dump, const struct rd_nb_table *table, struct rd_buf *out)
{
    if (dump->block.size)
        rd_buf_puts(out, table->block_end);
    rd_buf_clear(&dump->block);
}

static void join_block(struct rd_nb_dump *dump, const struct rd_nb_table *table, struct rd_buf *out)
{
    const char *text = rd_buf_text(&dump->text);
    size_t size = strcspn(text, "\n") + 1;
    if (size == dump->block.size && !memcmp(text, dump->block.data, size)) {
        rd_buf_consume(&dump->text, size);
    } else {
        end_block(dump, table, out);
        rd_buf_append(&dump->block, text, size);
    }
}

/* The text is {"module:container": {...}} or {"module:list": [{...}]}. */
static void add_json(struct rd_nb_dump *dump, const struct rd_nb_table *table, struct rd_buf *out)
{
    const char *text = rd_buf_text(&dump->text);
    bool is_list = nb_schema_is_list(dump->schema, table);
    const char *start = strchr(text, dump->in_array ? '[' : '{') + 1;
    const char *end = strrchr(text, is_list ? ']' : '}');
    while (end > start && (end[-1] == ' ' || end[-1] == '\n'))
        end--;
    if (end == start)
        return;
    if (dump->has_member)
        rd_buf_put8(out, ',');
    rd_buf_append(out, start, end - start);
    dump->has_member = true;
    dump->in_array = is_list;
}

static void add_data(struct rd_nb_dump *dump, struct rd_nb_entry *entry, struct rd_buf *out)
{
    struct rd_buf error = {0};
    if (dump->with_state && entry->table->state)
        entry->table->state(dump->store->instance, entry);
    if (!nb_schema_print(dump->schema, entry, dump->format, &dump->text, &error))
        rd_log_error("left out %s %s: %s", entry->table->name, entry->key, rd_buf_text(&error));
    else if (dump->format == RD_NB_JSON)
        add_json(dump, entry->table, out);
    else
        add_lines(dump, out);
    rd_buf_free(&error);
}

static void add_entry(struct rd_nb_dump *dump, const struct rd_nb_section *section,
                      struct rd_buf *out)
{
    struct rd_nb_entry entry = {dump->store, section->table, rd_buf_text(&dump->key), {0}};
    nb_running_read(&entry);
    if (!entry.image.exists)
        return;
    if (!dump->schema && (dump->format != RD_NB_LINES || !section->table->read))
        dump->schema = nb_schema_hold(dump->store->model);
    rd_buf_clear(&dump->text);
    if (dump->format == RD_NB_LINES) {
        section->print(dump->store->instance, &entry, &dump->text);
        if (section->table->block_end && dump->text.size)
            join_block(dump, section->table, out);
        add_lines(dump, out);
    } else {
        add_data(dump, &entry, out);
    }
    nb_image_free(&entry.image);
}

static void end_section(struct rd_nb_dump *dump, const struct rd_nb_section *section,
                        struct rd_buf *out)
{
    end_block(dump, section->table, out);
    if (dump->in_array)
        rd_buf_puts(out, "\n  ]");
    if (section->close && !dump->open)
        rd_buf_puts(out, section->close);
    if (section->close)
        dump->open = NULL;
    dump->in_array = dump->started = false;
    dump->section++;
    rd_buf_clear(&dump->key);
}

bool rd_nb_dump_step(struct rd_nb_dump *dump, struct rd_buf *out)
{
    static const char *const starts[] = {
        "", "{", "<data xmlns=\"urn:ietf:params:xml:ns:netconf:base:1.0\">\n"};
    static const char *const ends[] = {"", "\n}\n", "</data>\n"};
    struct rd_nb_store *store = dump->store;
    bool lines = dump->format == RD_NB_LINES;
    /* Half a commit must not be saved. Helping it along works even where no loop is running. */
    if (nb_commit_help(store))
        return true;
    if (!dump->begun)
        rd_buf_puts(out, starts[dump->format]);
    dump->begun = true;

    for (unsigned i = 0; i < ENTRIES_A_STEP; i++) {
        struct rd_nb_section section = (lines ? nb_section : table_section)(store, dump->section);
        if (!section.table) {
            rd_buf_puts(out, ends[dump->format]);
            return false;
        }
        if (!dump->started && section.open)
            dump->open = section.open;
        bool wanted = section.table->name && (section.print || !lines);
        if (wanted && nb_running_next(store, section.table, &dump->key, dump->started)) {
            dump->started = true;
            add_entry(dump, &section, out);
        } else {
            end_section(dump, &section, out);
        }
    }
    return true;
}
