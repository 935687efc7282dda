/*
 * A transaction's edits, in the layout of the running configuration. Only edited entries are
 * printed, once as they were and once as they will be. Of the lines that stay the same, only those
 * are shown that enclose a changed line, which indentation tells.
 */
#include <string.h>

#include "lib/northbound/private.h"

static size_t line_size(const char *line)
{
    size_t length = strcspn(line, "\n");
    return length + (line[length] == '\n');
}

static bool has_line(const char *text, const char *line)
{
    for (; *text; text += line_size(text))
        if (!strncmp(text, line, line_size(line)))
            return true;
    return false;
}

/* Shows or holds back one line, and returns the following one. */
static const char *emit(struct nb_diff *diff, char mark, const char *line, struct rd_buf *out)
{
    size_t indent = strspn(line, " "), depth = RD_MIN(indent, NB_DIFF_DEPTH - 1);
    if (line[indent] == '!')
        return line + line_size(line);
    for (size_t i = 0; i < NB_DIFF_DEPTH; i++) {
        if (i < depth && mark != ' ')
            rd_buf_append(out, diff->context[i].data, diff->context[i].size);
        if (i >= depth || mark != ' ')
            rd_buf_clear(&diff->context[i]);
    }
    struct rd_buf *to = mark == ' ' ? &diff->context[depth] : out;
    rd_buf_put8(to, mark);
    rd_buf_append(to, line, line_size(line));
    return line + line_size(line);
}

static void compare(struct nb_diff *diff, const char *before, const char *after, struct rd_buf *out)
{
    const char *old = before, *new = after;
    while (*old || *new) {
        if (*old && !has_line(after, old)) {
            old = emit(diff, '-', old, out);
        } else if (*new && !has_line(before, new)) {
            new = emit(diff, '+', new, out);
        } else {
            old += line_size(old);
            new = *new ? emit(diff, ' ', new, out) : new;
        }
    }
}

static const char *print(const struct rd_nb_section *section, const struct rd_nb_entry *entry,
                         struct rd_buf *text)
{
    rd_buf_clear(text);
    if (entry->image.exists)
        section->print(entry->store->instance, entry, text);
    return rd_buf_text(text);
}

/* A container that was not edited may still enclose what was. */
static void start_section(struct nb_diff *diff, const struct rd_nb_section *section,
                          const struct rd_tree *edits, struct rd_buf *out)
{
    if (section->open)
        compare(diff, section->open, section->open, out);
    if (edits->count || !section->print ||
        nb_schema_is_list(nb_txn_schema(diff->txn), section->table))
        return;
    struct rd_nb_entry entry = {diff->txn->store, section->table, "", {0}};
    nb_running_read(&entry);
    const char *text = print(section, &entry, &diff->after);
    compare(diff, text, text, out);
    nb_image_free(&entry.image);
}

bool nb_diff_step(struct nb_diff *diff, struct rd_buf *out)
{
    const struct rd_nb_store *store = diff->txn->store;
    struct rd_nb_section section = nb_section(store, diff->section);
    if (!section.table)
        return false;
    const struct rd_tree *edits = &diff->txn->edits[nb_table_index(store, section.table)];
    if (!diff->last)
        start_section(diff, &section, edits, out);
    diff->last = nb_record_of(diff->last ? rd_tree_next(&diff->last->node) : rd_tree_first(edits));
    if (!diff->last || !section.print) {
        diff->last = NULL;
        diff->section++;
        return true;
    }
    struct rd_nb_entry before = diff->last->entry;
    before.image = diff->last->before;
    compare(diff, print(&section, &before, &diff->before),
            print(&section, &diff->last->entry, &diff->after), out);
    return true;
}

void nb_diff_free(struct nb_diff *diff)
{
    rd_buf_free(&diff->before);
    rd_buf_free(&diff->after);
    for (size_t i = 0; i < NB_DIFF_DEPTH; i++)
        rd_buf_free(&diff->context[i]);
}
