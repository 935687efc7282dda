/*
 * ROAs as CSV. The table begins at a header, which names the columns, or at the first ROA. What
 * stands above it is a title, and the separator is the one under which there is a table at all.
 */
#include "bgpd-sim/rpki/file.h"

#include <csv.h>
#include <string.h>

#define SEPARATORS ",;\t|"
#define MAX_TITLE_ROWS 20
#define MAX_COLUMNS 32
#define FIELD_SIZE 64 /* longer ones are cut: no value that we read is that long */
#define ABSENT MAX_COLUMNS
#define NO_BREAK_SPACE "\xc2\xa0"

enum column {
    AS_COLUMN,
    PREFIX_COLUMN,
    MAX_LENGTH_COLUMN,
    EXPIRY_COLUMN,
    COLUMNS
};

struct table {
    struct bgp_rpki_file *file;
    unsigned places[COLUMNS];
    unsigned titles;
    bool begun, failed, in_row;
    unsigned count, filled;                   /* of the row's fields */
    char fields[MAX_COLUMNS + 1][FIELD_SIZE]; /* the last takes any further ones */
};

static void take_field(void *data, size_t size, void *context)
{
    struct table *table = context;
    char *field = table->fields[table->count];
    const char *text = size ? data : "";

    /* The parser trims spaces, but not within quotes, and not those that a web page brings along.
     */
    while (*text == ' ' || !strncmp(text, NO_BREAK_SPACE, 2))
        text += *text == ' ' ? 1 : 2;
    size = strnlen(text, FIELD_SIZE - 1);
    while (size > 1 && (text[size - 1] == ' ' || !strncmp(text + size - 2, NO_BREAK_SPACE, 2)))
        size -= text[size - 1] == ' ' ? 1 : 2;
    *(char *)mempcpy(field, text, size) = '\0';
    table->filled += size > 0;
    table->count = RD_MIN(table->count + 1, MAX_COLUMNS);
}

static enum column column_named(const char *name)
{
    if (strcasestr(name, "max"))
        return MAX_LENGTH_COLUMN;
    if (strcasestr(name, "prefix"))
        return PREFIX_COLUMN;
    if (!strncasecmp(name, "expir", 5) ||
        (!strncasecmp(name, "not", 3) && strcasestr(name, "after")))
        return EXPIRY_COLUMN;
    return !strcasecmp(name, "AS") || !strcasecmp(name, "ASN") || !strcasecmp(name, "AS number") ||
                   !strncasecmp(name, "origin", 6)
               ? AS_COLUMN
               : COLUMNS;
}

/* False, with the places left alone, if the row is no header. */
static bool read_header(struct table *table)
{
    unsigned found[COLUMNS + 1] = {ABSENT, ABSENT, ABSENT, ABSENT};

    for (unsigned i = table->count; i > 0; i--)
        found[column_named(table->fields[i - 1])] = i - 1;
    if (found[AS_COLUMN] == ABSENT || found[PREFIX_COLUMN] == ABSENT)
        return false;
    memcpy(table->places, found, sizeof(table->places));
    return true;
}

static const char *value_of(const struct table *table, enum column column)
{
    return table->places[column] < table->count ? table->fields[table->places[column]] : NULL;
}

static bool add_row(struct table *table)
{
    const char *as = value_of(table, AS_COLUMN), *prefix = value_of(table, PREFIX_COLUMN);
    const char *max_length = value_of(table, MAX_LENGTH_COLUMN);
    uint32_t expires;

    if (!as || !prefix || !max_length)
        return bgp_rpki_file_fail(table->file,
                                  "expected the columns ASN, IP Prefix and Max Length");
    return bgp_rpki_file_expiry(table->file, value_of(table, EXPIRY_COLUMN) ?: "", &expires) &&
           bgp_rpki_file_roa(table->file, as, prefix, max_length, expires);
}

static bool resembles_roa(const struct table *table)
{
    struct rd_prefix prefix;
    char copy[FIELD_SIZE];
    uint32_t as;

    for (unsigned i = 0; i < table->count; i++) {
        char *rest = memcpy(copy, table->fields[i], sizeof(copy));

        for (char *word; (word = strsep(&rest, SEPARATORS " \""));)
            if (rd_prefix_parse(word, &prefix))
                return true;
    }
    return table->filled > 1 && bgp_rpki_parse_as(table->fields[0], &as);
}

/* A title that might be a broken ROA has its error kept, unless a header shows it to be a title. */
static void take_row_above_table(struct table *table)
{
    struct rd_buf *error = table->file->error;
    size_t earlier = error->size;

    /* As in rpki-client's file, with the header taken off. */
    table->places[EXPIRY_COLUMN] =
        table->count == 5 && strspn(table->fields[4], "0123456789") >= 9 ? 4 : ABSENT;
    if (read_header(table)) {
        table->begun = true;
        rd_buf_clear(error);
        return;
    }
    table->begun = resembles_roa(table) && add_row(table);
    table->failed = table->begun ? earlier > 0 : ++table->titles > MAX_TITLE_ROWS;
    error->size = earlier ?: error->size;
}

static void take_row(int terminator, void *context)
{
    struct table *table = context;

    /* Files that were joined bring their headers along. */
    if (table->filled && !table->begun)
        take_row_above_table(table);
    else if (table->filled &&
             (strchr(value_of(table, PREFIX_COLUMN) ?: "", '/') || !read_header(table)))
        table->failed = !add_row(table);
    table->count = table->filled = 0;
    table->in_row = false;
}

/* The parser is fed a line at a time, so that an error has its place. */
static void read_rows(struct table *table, struct csv_parser *parser)
{
    struct bgp_rpki_file *file = table->file;

    for (const char *line = file->at, *end; line < file->end && !table->failed; line = end + 1) {
        size_t size = strcspn(line, "\r\n");

        end = line + size;
        if (!table->in_row && (*line == '#' || strspn(line, " \t") == size))
            continue;
        if (!table->in_row)
            file->at = line;
        table->in_row = true;
        if (csv_parse(parser, line, size, take_field, take_row, table) != size ||
            csv_parse(parser, "\n", 1, take_field, take_row, table) != 1) {
            table->failed = true;
            if (!file->error->size)
                bgp_rpki_file_fail(file,
                                   "this is not JSON, and as CSV it has a quote out of place");
        }
    }
    if (table->in_row && !table->failed && !file->error->size)
        bgp_rpki_file_fail(file, "a quote is never closed");
}

/* False if there is no table under this separator. Either way, `file.error` may have been set. */
static bool read_table(struct bgp_rpki_file file, char separator)
{
    struct table table = {.file = &file, .places = {0, 1, 2, ABSENT}};
    struct csv_parser parser;

    csv_init(&parser, CSV_STRICT | CSV_APPEND_NULL);
    csv_set_delim(&parser, separator);
    csv_set_blk_size(&parser, 1 << 20);
    read_rows(&table, &parser);
    csv_free(&parser);
    return table.begun;
}

bool bgp_rpki_read_csv(struct bgp_rpki_file *file)
{
    struct rd_buf error = {0};
    bool found = false;

    for (const char *separator = SEPARATORS; *separator && !found; separator++) {
        struct rd_buf own = {0};
        struct bgp_rpki_file attempt = *file;

        attempt.error = &own;
        found = read_table(attempt, *separator);
        if (found || !error.size) {
            rd_buf_clear(&error);
            rd_buf_append(&error, own.data, own.size);
        }
        rd_buf_free(&own);
    }

    bool good = !error.size;

    rd_buf_append(file->error, error.data, error.size);
    rd_buf_free(&error);
    return good && (found || bgp_rpki_file_fail(file, "there is neither a header nor a ROA"));
}
