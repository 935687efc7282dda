/* Reads ROA and ASPA files. One bad record refuses the file: half a set would misjudge routes. */
#include "bgpd-sim/rpki/file.h"

#include <stdlib.h>
#include <string.h>

#include "bgpd-sim/mrt/input.h"

#define MAX_FILE_SIZE (512 << 20)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

bool bgp_rpki_file_fail(struct bgp_rpki_file *file, const char *format, ...)
{
    va_list arguments;
    size_t line = 1;

    for (const char *at = file->text; at < file->at; at++)
        line += *at == '\n' || (*at == '\r' && at[1] != '\n');
    rd_buf_printf(file->error, "%s:%zu: ", file->path, line);
    va_start(arguments, format);
    rd_buf_vprintf(file->error, format, arguments);
    va_end(arguments);
    return false;
}

static bool parse_number(const char *text, uint32_t *number)
{
    size_t digits = strspn(text, "0123456789");
    unsigned long long value = strtoull(text, NULL, 10);

    *number = (uint32_t)value;
    return digits && !text[digits] && value <= UINT32_MAX;
}

bool bgp_rpki_file_as(struct bgp_rpki_file *file, const char *text, uint32_t *as)
{
    return parse_number(strncasecmp(text, "AS", 2) != 0 ? text : text + 2, as) ||
           bgp_rpki_file_fail(file, "'%.60s' is not an AS number, such as AS64500", text);
}

static bool has_host_bits(const char *text, const struct rd_prefix *prefix)
{
    char address[RD_ADDR_TEXT] = {0};
    struct rd_addr addr;

    memcpy(address, text, strcspn(text, "/"));
    return !rd_addr_parse(address, &addr) || !rd_addr_equal(&addr, &prefix->addr);
}

bool bgp_rpki_file_roa(struct bgp_rpki_file *file, const char *as, const char *prefix,
                       const char *max_length)
{
    struct rd_prefix parsed;
    uint32_t origin;

    if (!bgp_rpki_file_as(file, as, &origin))
        return false;
    if (!rd_prefix_parse(prefix, &parsed))
        return bgp_rpki_file_fail(file, "'%.60s' is not a prefix, such as 192.0.2.0/24", prefix);
    if (has_host_bits(prefix, &parsed))
        return bgp_rpki_file_fail(file, "%s has host bits set: is it %s?", prefix,
                                  rd_prefix_text(&parsed));

    uint32_t longest = parsed.length, bits = 8 * rd_family_bytes(parsed.addr.family);

    if (*max_length &&
        (!parse_number(max_length, &longest) || longest < parsed.length || longest > bits))
        return bgp_rpki_file_fail(file, "the maximum length of %s is '%.60s', not from %u to %u",
                                  prefix, max_length, parsed.length, bits);
    bgp_rpki_add_roa(file->records, &parsed, longest, origin);
    return true;
}

/* Returns NULL, or what went wrong. */
static const char *read_whole(const char *path, struct rd_buf *text)
{
    const char *problem = NULL;
    struct bgp_mrt_input *input = bgp_mrt_input_open(path, &problem);
    enum bgp_mrt_input_status status = MRT_INPUT_MORE;

    if (!input)
        return problem;
    while (status == MRT_INPUT_MORE && text->size <= MAX_FILE_SIZE)
        status = bgp_mrt_input_read(input, text, &problem);
    bgp_mrt_input_close(input);
    if (status == MRT_INPUT_MORE)
        return "it is larger than 512 MiB";
    if (status != MRT_INPUT_END)
        return status == MRT_INPUT_CUT ? "it is cut off" : problem;
    if (!text->size)
        return "it is empty";
    return memchr(text->data, '\0', text->size) ? "it is not UTF-8 text" : NULL;
}

static bool parse(struct bgp_rpki_file *file)
{
    if (!strncmp(file->at, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
        file->at += strlen(BYTE_ORDER_MARK);
    file->at += strspn(file->at, " \t\r\n");
    if (*file->at == '{' || *file->at == '[' || file->records->kind == BGP_RPKI_ASPAS)
        return bgp_rpki_read_json(file);
    return bgp_rpki_read_csv(file);
}

static bool read_file(struct bgp_rpki_records *records, const char *path, struct rd_buf *error)
{
    struct rd_buf text = {0};
    const char *problem = read_whole(path, &text);
    bool good = false;

    if (problem) {
        rd_buf_printf(error, "Cannot read %s: %s", path, problem);
    } else {
        char *start = (char *)rd_buf_text(&text);

        good =
            parse(&(struct bgp_rpki_file){path, start, start, start + text.size, records, error});
    }
    rd_buf_free(&text);
    return good;
}

struct bgp_rpki_records *bgp_rpki_load(enum bgp_rpki_kind kind, const char *const *paths,
                                       size_t count, struct rd_buf *error)
{
    struct bgp_rpki_records *records = bgp_rpki_records_new(kind);

    for (size_t i = 0; i < count; i++) {
        if (!read_file(records, paths[i], error)) {
            bgp_rpki_release(records);
            return NULL;
        }
    }
    bgp_rpki_seal(records);
    return records;
}
