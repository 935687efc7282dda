/* ROAs as CSV. A header names the columns; without one they are AS, prefix and maximum length. */
#include "bgpd-sim/rpki/file.h"

#include <ctype.h>
#include <string.h>

#define MAX_COLUMNS 32
#define FIELD_SIZE 64 /* longer ones are cut: no value that we read is that long */

enum column {
    AS_COLUMN,
    PREFIX_COLUMN,
    MAX_LENGTH_COLUMN,
    COLUMNS
};

struct row {
    unsigned count;
    bool blank;
    char fields[MAX_COLUMNS + 1][FIELD_SIZE]; /* the last takes any further ones */
};

static const char *read_field(const char *at, char separator, char field[FIELD_SIZE])
{
    bool quoted = false;
    size_t size = 0;

    for (; *at && (quoted || (*at != separator && *at != '\n' && *at != '\r')); at++) {
        if (*at == '"')
            quoted = !quoted;
        else if (size < FIELD_SIZE - 1 && (size || !isspace((uint8_t)*at)))
            field[size++] = *at;
    }
    while (size && isspace((uint8_t)field[size - 1]))
        size--;
    field[size] = '\0';
    return quoted ? NULL : at;
}

/* Returns the start of the next row, or NULL if a quote is never closed. */
static const char *read_row(const char *at, char separator, struct row *row)
{
    row->count = 0;
    row->blank = true;
    if (*at == '#')
        at += strcspn(at, "\r\n");
    do {
        char *field = row->fields[row->count];

        at = read_field(at, separator, field);
        row->blank &= !*field;
        row->count = RD_MIN(row->count + 1, MAX_COLUMNS);
    } while (at && *at == separator && at++);
    return at ? at + strspn(at, "\r\n") : NULL;
}

static enum column column_named(const char *name)
{
    if (strcasestr(name, "max"))
        return MAX_LENGTH_COLUMN;
    if (strcasestr(name, "prefix"))
        return PREFIX_COLUMN;
    return !strcasecmp(name, "AS") || !strcasecmp(name, "ASN") || !strncasecmp(name, "origin", 6)
               ? AS_COLUMN
               : COLUMNS;
}

/* False, with `places` left alone, if the row is no header. */
static bool read_header(const struct row *row, unsigned places[COLUMNS])
{
    unsigned found[COLUMNS + 1] = {MAX_COLUMNS, MAX_COLUMNS, MAX_COLUMNS};

    for (unsigned i = row->count; i > 0; i--)
        found[column_named(row->fields[i - 1])] = i - 1;
    if (found[AS_COLUMN] == MAX_COLUMNS || found[PREFIX_COLUMN] == MAX_COLUMNS)
        return false;
    memcpy(places, found, COLUMNS * sizeof(*places));
    return true;
}

static char find_separator(const char *at)
{
    while (*at == '#') {
        at += strcspn(at, "\r\n");
        at += strspn(at, "\r\n");
    }
    at += strcspn(at, ",;\t|");
    return *at ? *at : ',';
}

static bool add_row(struct bgp_rpki_file *file, const struct row *row,
                    const unsigned places[COLUMNS])
{
    const char *values[COLUMNS];

    for (int column = 0; column < COLUMNS; column++) {
        if (places[column] >= row->count)
            return bgp_rpki_file_fail(file, "expected the columns ASN, IP Prefix and Max Length");
        values[column] = row->fields[places[column]];
    }
    return bgp_rpki_file_roa(file, values[AS_COLUMN], values[PREFIX_COLUMN],
                             values[MAX_LENGTH_COLUMN]);
}

bool bgp_rpki_read_csv(struct bgp_rpki_file *file)
{
    unsigned places[COLUMNS] = {0, 1, 2};
    char separator = find_separator(file->at);
    bool has_rows = false;
    struct row row;

    for (const char *next; *file->at; file->at = (char *)next) {
        next = read_row(file->at, separator, &row);
        if (!next)
            return bgp_rpki_file_fail(file, "a quote is never closed");
        if (!row.blank && !read_header(&row, places) && !add_row(file, &row, places))
            return false;
        has_rows |= !row.blank;
    }
    return has_rows || bgp_rpki_file_fail(file, "there is neither a header nor a ROA");
}
