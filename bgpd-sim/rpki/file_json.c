/*
 * The JSON of Routinator, rpki-client and StayRTR. As a tree, the world's ROAs would take ten times
 * the size of their file, so the outer object and arrays are walked here and jansson is given one
 * value at a time.
 */
#include "bgpd-sim/rpki/file.h"

#include <jansson.h>
#include <stdio.h>
#include <string.h>

#define NUMBER_TEXT 32

struct reader {
    struct bgp_rpki_file *file;
    bool found; /* the member that holds this kind of record */
};

typedef bool item_reader(struct reader *reader);

static bool take(struct bgp_rpki_file *file, char wanted)
{
    file->at += strspn(file->at, " \t\r\n");
    if (*file->at != wanted)
        return false;
    file->at += wanted != '\0';
    file->at += strspn(file->at, " \t\r\n");
    return true;
}

static bool expected(struct bgp_rpki_file *file, const char *what)
{
    return bgp_rpki_file_fail(file, "%sexpected %s",
                              *file->at ? "" : "the file is cut off: ", what);
}

/* NULL if it fails the file. */
static json_t *take_value(struct bgp_rpki_file *file)
{
    json_error_t error;
    json_t *value =
        json_loadb(file->at, file->end - file->at,
                   JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES, &error);

    file->at += error.position;
    if (!value)
        bgp_rpki_file_fail(file, "%s", error.text);
    return value;
}

static bool read_items(struct reader *reader, const char brackets[2], item_reader *read_item)
{
    struct bgp_rpki_file *file = reader->file;
    bool is_array = brackets[0] == '[';

    if (!take(file, brackets[0]))
        return expected(file, is_array ? "an array" : "a JSON object");
    if (take(file, brackets[1]))
        return true;
    do {
        if (!read_item(reader))
            return false;
    } while (take(file, ','));
    return take(file, brackets[1]) || expected(file, is_array ? "',' or ']'" : "',' or '}'");
}

/* Numbers and strings are both in use for the same fields. */
static const char *as_text(const json_t *value, char text[NUMBER_TEXT])
{
    if (json_is_string(value))
        return json_string_value(value);
    memset(text, 0, NUMBER_TEXT);
    if (json_is_integer(value))
        snprintf(text, NUMBER_TEXT, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_real(value))
        snprintf(text, NUMBER_TEXT, "%.15g", json_real_value(value));
    else if (value && !json_is_null(value))
        snprintf(text, NUMBER_TEXT, "(not a number)");
    return text;
}

#define TEXT(value) as_text(value, (char[NUMBER_TEXT]){0})

/* Read as absent, a misspelt "maxLength" would make valid routes invalid. */
static const json_t *max_length_of(json_t *roa)
{
    const char *key;
    json_t *value;

    json_object_foreach(roa, key, value) if (!strncasecmp(key, "max", 3)) return value;
    return NULL;
}

static bool add_roa(struct bgp_rpki_file *file, json_t *roa)
{
    const json_t *as = json_object_get(roa, "asn"), *prefix = json_object_get(roa, "prefix");

    if (!as || !prefix)
        return bgp_rpki_file_fail(file, "a ROA needs \"asn\" and \"prefix\"");
    return bgp_rpki_file_roa(file, TEXT(as), TEXT(prefix), TEXT(max_length_of(roa)));
}

static bool add_aspa(struct bgp_rpki_file *file, const json_t *aspa)
{
    const json_t *name =
        json_object_get(aspa, "customer_asid") ?: json_object_get(aspa, "customer");
    const json_t *providers = json_object_get(aspa, "providers");
    uint32_t customer, provider;

    if (!name || !json_is_array(providers))
        return bgp_rpki_file_fail(file,
                                  "an ASPA needs \"customer_asid\" and an array \"providers\"");
    if (!bgp_rpki_file_as(file, TEXT(name), &customer))
        return false;
    bgp_rpki_add_provider(file->records, customer, 0);
    for (size_t i = 0; i < json_array_size(providers); i++) {
        const json_t *item = json_array_get(providers, i);

        if (!bgp_rpki_file_as(file, TEXT(json_object_get(item, "asid") ?: item), &provider))
            return false;
        bgp_rpki_add_provider(file->records, customer, provider);
    }
    return true;
}

static bool read_record(struct reader *reader)
{
    struct bgp_rpki_file *file = reader->file;
    char *start = file->at;
    json_t *record = take_value(file);
    char *end = file->at;

    if (!record)
        return false;
    file->at = start;

    bool good =
        file->records->kind == BGP_RPKI_ROAS ? add_roa(file, record) : add_aspa(file, record);

    file->at = end;
    json_decref(record);
    return good;
}

static bool skip_flat(struct reader *reader)
{
    json_t *value = take_value(reader->file);

    json_decref(value);
    return value != NULL;
}

static bool skip_value(struct reader *reader)
{
    return *reader->file->at == '[' ? read_items(reader, "[]", skip_flat) : skip_flat(reader);
}

/* Takes a key and its colon. NULL if it fails the file. */
static json_t *take_key(struct bgp_rpki_file *file)
{
    json_t *key = *file->at == '"' || expected(file, "a key in quotes") ? take_value(file) : NULL;

    if (!key || take(file, ':'))
        return key;
    json_decref(key);
    expected(file, "':'");
    return NULL;
}

/* ASPAs were once published for each family. They are merged. */
static bool read_family(struct reader *reader)
{
    json_t *key = take_key(reader->file);

    json_decref(key);
    return key && read_items(reader, "[]", read_record);
}

static bool read_member(struct reader *reader)
{
    json_t *key = take_key(reader->file);

    if (!key)
        return false;

    bool wants_roas = reader->file->records->kind == BGP_RPKI_ROAS;
    bool is_list = !strcmp(json_string_value(key), wants_roas ? "roas" : "aspas");
    bool is_by_family = !wants_roas && !strcmp(json_string_value(key), "provider_authorizations");

    json_decref(key);
    reader->found |= is_list || is_by_family;
    if (is_by_family)
        return read_items(reader, "{}", read_family);
    return is_list ? read_items(reader, "[]", read_record) : skip_value(reader);
}

bool bgp_rpki_read_json(struct bgp_rpki_file *file)
{
    struct reader reader = {file, *file->at == '['};

    if (!(reader.found ? read_items(&reader, "[]", read_record)
                       : read_items(&reader, "{}", read_member)))
        return false;
    if (!take(file, '\0'))
        return expected(file, "the end of the file");
    file->at = file->text;
    return reader.found ||
           bgp_rpki_file_fail(file, "there is no member \"%s\"",
                              file->records->kind == BGP_RPKI_ROAS ? "roas" : "aspas");
}
