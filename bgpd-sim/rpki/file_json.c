/*
 * The JSON of Routinator, rpki-client and StayRTR. As a tree, the world's ROAs would take ten times
 * the size of their file, so each value is taken as the parser meets it, by where it stands.
 */
#include "bgpd-sim/rpki/file.h"

#include <string.h>
#include <yajl/yajl_parse.h>

#define MAX_DEPTH 64
#define VALUE_SIZE 64 /* longer ones are cut: no value that we read is that long */

/* What a value is to us. The first are the fields of a record. */
enum role {
    AS,
    PREFIX,
    MAX_LENGTH,
    EXPIRES,
    PROVIDERS,
    FIELDS,
    IGNORED = FIELDS,
    DOCUMENT,
    FAMILIES,
    RECORDS,
    RECORD,
    PROVIDER,
    SOURCES,
    SOURCE,
    VALIDITY,
    NOT_AFTER
};

enum shape {
    SCALAR,
    ARRAY,
    OBJECT
};

/* The first that fits gives a member its role. A NULL key fits any, and an array's items. */
static const struct member {
    enum role parent;
    const char *key;
    enum role of_roas, of_aspas;
} members[] = {
    {RECORD, "asn", AS, IGNORED},
    {RECORD, "prefix", PREFIX, IGNORED},
    {RECORD, "expires", EXPIRES, EXPIRES},
    {RECORD, "customer_asid", IGNORED, AS},
    {RECORD, "customer", IGNORED, AS},
    {RECORD, "providers", IGNORED, PROVIDERS},
    {RECORDS, NULL, RECORD, RECORD},
    {PROVIDERS, NULL, IGNORED, PROVIDER},
    {PROVIDER, "asid", IGNORED, PROVIDER},
    {DOCUMENT, "roas", RECORDS, IGNORED},
    {DOCUMENT, "aspas", IGNORED, RECORDS},
    /* ASPAs were once published for each family. They are merged. */
    {DOCUMENT, "provider_authorizations", IGNORED, FAMILIES},
    {FAMILIES, NULL, IGNORED, RECORDS},
    /* Routinator's `jsonext` lists the objects that a record comes from. */
    {RECORD, "source", SOURCES, SOURCES},
    {SOURCES, NULL, SOURCE, SOURCE},
    {SOURCE, "chainValidity", VALIDITY, VALIDITY},
    {VALIDITY, "notAfter", NOT_AFTER, NOT_AFTER},
};

struct record {
    unsigned given; /* a bit for each field */
    char values[FIELDS][VALUE_SIZE];
    unsigned sources, dated_sources, listed_providers;
    uint32_t last_source_expiry;
};

struct reader {
    struct bgp_rpki_file *file;
    const char *start;
    yajl_handle parser;
    bool found; /* the member that holds this kind of record */
    unsigned depth;
    enum role parents[MAX_DEPTH], next;
    struct record record;
    struct rd_buf providers;
};

static enum role role_in(const struct reader *reader, enum role parent, const char *key,
                         size_t size)
{
    bool of_roas = reader->file->records->kind == BGP_RPKI_ROAS;

    /* Read as absent, a misspelt "maxLength" would make valid routes invalid. */
    if (parent == RECORD && of_roas && size >= 3 && !strncasecmp(key, "max", 3))
        return MAX_LENGTH;
    for (const struct member *at = members; at < members + RD_COUNT(members); at++)
        if (at->parent == parent &&
            (!at->key || (strlen(at->key) == size && !memcmp(at->key, key, size))))
            return of_roas ? at->of_roas : at->of_aspas;
    return IGNORED;
}

/* Errors in a record are given the line that it starts on. */
static void note_place(struct reader *reader)
{
    reader->file->at = reader->start + yajl_get_bytes_consumed(reader->parser);
}

static bool has(const struct record *record, enum role field)
{
    return record->given >> field & 1;
}

static bool add_aspa(struct reader *reader, uint32_t expires)
{
    struct bgp_rpki_file *file = reader->file;
    const uint32_t *providers = (const uint32_t *)reader->providers.data;
    size_t count = reader->providers.size / sizeof(*providers);
    uint32_t customer;

    if (!has(&reader->record, AS) || !has(&reader->record, PROVIDERS))
        return bgp_rpki_file_fail(file,
                                  "an ASPA needs \"customer_asid\" and an array \"providers\"");
    if (count != reader->record.listed_providers)
        return bgp_rpki_file_fail(file, "a provider is an AS number, or has one \"asid\"");
    if (!bgp_rpki_file_as(file, reader->record.values[AS], &customer))
        return false;
    if (!bgp_rpki_file_keeps(file, expires))
        return true;
    bgp_rpki_add_provider(file->records, customer, 0, expires);
    for (size_t i = 0; i < count; i++)
        bgp_rpki_add_provider(file->records, customer, providers[i], expires);
    return true;
}

static bool add_record(struct reader *reader)
{
    struct bgp_rpki_file *file = reader->file;
    const struct record *record = &reader->record;
    uint32_t expires;

    if (!bgp_rpki_file_expiry(file, record->values[EXPIRES], &expires))
        return false;
    if (record->sources && record->dated_sources == record->sources)
        expires = RD_MIN(expires, record->last_source_expiry);
    if (file->records->kind == BGP_RPKI_ASPAS)
        return add_aspa(reader, expires);
    if (!has(record, AS) || !has(record, PREFIX))
        return bgp_rpki_file_fail(file, "a ROA needs \"asn\" and \"prefix\"");
    return bgp_rpki_file_roa(file, record->values[AS], record->values[PREFIX],
                             record->values[MAX_LENGTH], expires);
}

static bool take_field(struct reader *reader, enum role field, enum shape shape, const char *text)
{
    struct record *record = &reader->record;

    if (has(record, field))
        return bgp_rpki_file_fail(reader->file, "this record has a key twice");
    if (field != PROVIDERS || shape == ARRAY)
        record->given |= 1U << field;
    memcpy(record->values[field], text, VALUE_SIZE);
    return true;
}

static bool take_provider(struct reader *reader, enum shape shape, const char *text)
{
    uint32_t as;

    reader->record.listed_providers += reader->parents[reader->depth - 1] == PROVIDERS;
    if (shape == OBJECT)
        return true;
    if (!bgp_rpki_file_as(reader->file, text, &as))
        return false;
    rd_buf_append(&reader->providers, &as, sizeof(as));
    return true;
}

static bool take_not_after(struct reader *reader, const char *text)
{
    struct record *record = &reader->record;
    uint32_t expires;

    if (!bgp_rpki_file_expiry(reader->file, text, &expires))
        return false;
    record->dated_sources++;
    record->last_source_expiry = RD_MAX(record->last_source_expiry, expires);
    return true;
}

static bool expect(struct reader *reader, enum shape shape, enum shape wanted)
{
    note_place(reader);
    return shape == wanted || bgp_rpki_file_fail(reader->file, "expected %s",
                                                 wanted == ARRAY ? "an array" : "a JSON object");
}

/* Numbers and strings are both in use for the same fields, so every value is taken as text. */
static int take_value(struct reader *reader, enum shape shape, const char *value, size_t size)
{
    char text[VALUE_SIZE] = {0};

    size = RD_MIN(size, sizeof(text) - 1);
    for (size_t i = 0; i < size; i++)
        text[i] = value[i] ?: '?';
    switch (reader->next) {
    case DOCUMENT:
        return expect(reader, shape, OBJECT);
    case FAMILIES:
    case RECORDS:
        reader->found = true;
        return expect(reader, shape, reader->next == RECORDS ? ARRAY : OBJECT);
    case RECORD:
        reader->record = (struct record){0};
        rd_buf_clear(&reader->providers);
        return expect(reader, shape, OBJECT);
    case PROVIDER:
        return take_provider(reader, shape, text);
    case SOURCE:
        reader->record.sources++;
        return true;
    case NOT_AFTER:
        return take_not_after(reader, text);
    default:
        return reader->next >= FIELDS || take_field(reader, reader->next, shape, text);
    }
}

static int begin(struct reader *reader, enum shape shape)
{
    if (!reader->depth && shape == ARRAY)
        reader->next = RECORDS;
    if (reader->depth == MAX_DEPTH) {
        note_place(reader);
        return bgp_rpki_file_fail(reader->file, "it is nested more than %d deep", MAX_DEPTH);
    }
    if (!take_value(reader, shape, shape == ARRAY ? "[...]" : "{...}", 5))
        return false;
    reader->parents[reader->depth++] = reader->next;
    reader->next = role_in(reader, reader->next, "", 0);
    return true;
}

static int on_end(void *context)
{
    struct reader *reader = context;

    /* If this is an array's item, the next has the same role; in an object a key will say. */
    reader->next = reader->parents[--reader->depth];
    return reader->next != RECORD || add_record(reader);
}

static int on_object(void *reader)
{
    return begin(reader, OBJECT);
}

static int on_array(void *reader)
{
    return begin(reader, ARRAY);
}

static int on_key(void *context, const unsigned char *key, size_t size)
{
    struct reader *reader = context;

    reader->next = role_in(reader, reader->parents[reader->depth - 1], (const char *)key, size);
    return true;
}

static int on_null(void *reader)
{
    return take_value(reader, SCALAR, "", 0);
}

static int on_boolean(void *reader, int value)
{
    return take_value(reader, SCALAR, value ? "true" : "false", value ? 4 : 5);
}

static int on_number(void *reader, const char *text, size_t size)
{
    return take_value(reader, SCALAR, text, size);
}

static int on_string(void *reader, const unsigned char *text, size_t size)
{
    return take_value(reader, SCALAR, (const char *)text, size);
}

static bool parse(struct reader *reader)
{
    struct bgp_rpki_file *file = reader->file;
    yajl_status status =
        yajl_parse(reader->parser, (const uint8_t *)file->at, file->end - file->at);

    if (status == yajl_status_error) {
        char *problem = (char *)yajl_get_error(reader->parser, 0, NULL, 0);

        note_place(reader);
        bgp_rpki_file_fail(file, "%.*s", (int)strcspn(problem, "\n"), problem);
        yajl_free_error(reader->parser, (uint8_t *)problem);
    }
    if (status != yajl_status_ok)
        return false;
    file->at = file->end;
    if (reader->depth)
        return bgp_rpki_file_fail(file, "the file is cut off");
    file->at = file->text;
    return reader->found ||
           bgp_rpki_file_fail(file, "there is no member \"%s\"",
                              file->records->kind == BGP_RPKI_ROAS ? "roas" : "aspas");
}

bool bgp_rpki_read_json(struct bgp_rpki_file *file)
{
    static const yajl_callbacks callbacks = {
        .yajl_null = on_null,
        .yajl_boolean = on_boolean,
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_start_map = on_object,
        .yajl_map_key = on_key,
        .yajl_end_map = on_end,
        .yajl_start_array = on_array,
        .yajl_end_array = on_end,
    };
    struct reader reader = {.file = file, .start = file->at, .next = DOCUMENT};

    reader.parser = yajl_alloc(&callbacks, NULL, &reader);
    yajl_config(reader.parser, yajl_dont_validate_strings, 1);

    bool good = parse(&reader);

    yajl_free(reader.parser);
    rd_buf_free(&reader.providers);
    return good;
}
