/* Reads ROA and ASPA files. One bad record refuses the file: half a set would misjudge routes. */
#include "bgpd-sim/rpki/file.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include <rondo/base/decimal.h>

#include "bgpd-sim/core/file_input.h"
#include "bgpd-sim/rpki/rpki.h"

#define MAX_FILE_SIZE (512 << 20)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

bool bgp_rpki_file_fail(struct bgp_rpki_file *file, const char *format, ...)
{
    va_list arguments;
    size_t line = 1;

    for (const char *at = file->text; at < file->at; at++)
        line += *at == '\n' || (*at == '\r' && at[1] != '\n');
    rd_buf_printf(file->error, "%s:%zu: ", file->reading->path, line);
    va_start(arguments, format);
    rd_buf_vprintf(file->error, format, arguments);
    va_end(arguments);
    return false;
}

/* "2.4E+01" has all its digits. "6.45E+04" may have been rounded. */
static bool is_exact_scientific(const char *text)
{
    const char *mark = text + strspn(text, "0123456789.");
    size_t decimals = text[1] == '.' ? mark - text - 2 : 0;

    return !strncasecmp(mark, "E+0", 3) && mark[3] == (char)('0' + decimals) && !mark[4] &&
           decimals < 10 && strspn(text + 1 + !!decimals, "0123456789") == decimals;
}

/* As a spreadsheet may write a whole number: 24, 24.0 or 4.2E+09. */
static bool parse_cell(const char *text, uint32_t *number)
{
    const char *rest = rd_decimal_read(text, UINT32_MAX, number);

    if (!rest)
        return false;
    if (!*rest ||
        ((*rest == '.' || *rest == ',') && (!strcmp(rest + 1, "0") || !strcmp(rest + 1, "00"))))
        return true;
    if (rest != text + 1 || !is_exact_scientific(text) || strtod(text, NULL) > UINT32_MAX)
        return false;
    *number = (uint32_t)strtod(text, NULL);
    return true;
}

bool bgp_rpki_parse_as(const char *text, uint32_t *as)
{
    /* "AS1.0" is from no spreadsheet: it is asdot. */
    if (!strncasecmp(text, "AS", 2))
        return !strchr(text, '.') && parse_cell(text + 2, as);
    return parse_cell(text, as);
}

bool bgp_rpki_file_as(struct bgp_rpki_file *file, const char *text, uint32_t *as)
{
    return bgp_rpki_parse_as(text, as) ||
           bgp_rpki_file_fail(file, "'%.60s' is not an AS number, such as AS64500", text);
}

/* Not 1/2/2030, which has two meanings. */
static bool parse_date(const char *text, time_t *time)
{
    static const char *const days[] = {"%F", "%Y/%m/%d", "%d.%m.%Y", "%d %b %Y"};
    static const char *const hours[] = {"", " %T", " %R", "T%T", "T%T%z", " %T%z"};

    for (size_t i = 0; i < RD_COUNT(days); i++) {
        struct tm day = {0};
        const char *hour = strptime(text, days[i], &day);

        for (size_t j = 0; hour && day.tm_year >= 70 && j < RD_COUNT(hours); j++) {
            struct tm date = day;
            const char *rest = strptime(hour, hours[j], &date);
            long offset = date.tm_gmtoff;

            if (rest && !*rest) {
                *time = timegm(&date) - offset;
                return true;
            }
        }
    }
    return false;
}

/* Five digits would be a spreadsheet's count of days, and twelve or more milliseconds. */
static bool parse_seconds(const char *text, time_t *time)
{
    size_t digits = strspn(text, "0123456789");
    uint32_t number;

    if (!text[digits])
        *time = strtoll(text, NULL, 10);
    else if (parse_cell(text, &number))
        *time = number;
    else
        return false;
    return digits != 5 && digits < 12;
}

bool bgp_rpki_file_expiry(struct bgp_rpki_file *file, const char *text, uint32_t *expires)
{
    time_t time = 0;

    if (*text && file->reading->now && !parse_seconds(text, &time) && !parse_date(text, &time))
        return bgp_rpki_file_fail(
            file, "'%.60s' is not a time: write seconds since 1970, or 2030-12-31 23:59:59", text);
    *expires = time > 0 && time < BGP_NEVER ? time : BGP_NEVER;
    return true;
}

bool bgp_rpki_file_keeps(struct bgp_rpki_file *file, uint32_t expires)
{
    file->reading->expired += expires <= file->reading->now;
    return expires > file->reading->now;
}

static bool has_host_bits(const char *text, const struct rd_prefix *prefix)
{
    char address[RD_ADDR_TEXT] = {0};
    struct rd_addr addr;

    memcpy(address, text, strcspn(text, "/"));
    return !rd_addr_parse(address, &addr) || !rd_addr_equal(&addr, &prefix->addr);
}

bool bgp_rpki_file_roa(struct bgp_rpki_file *file, const char *as, const char *prefix,
                       const char *max_length, uint32_t expires)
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
        (!parse_cell(max_length, &longest) || longest < parsed.length || longest > bits))
        return bgp_rpki_file_fail(file, "the maximum length of %s is '%.60s', not from %u to %u",
                                  prefix, max_length, parsed.length, bits);
    if (bgp_rpki_file_keeps(file, expires))
        bgp_rpki_add_roa(file->records, &parsed, longest, origin, expires);
    return true;
}

/* Returns NULL, or what went wrong. */
static const char *read_whole(const char *path, struct rd_buf *text)
{
    const char *problem = NULL;
    struct bgp_file_input *input = bgp_file_input_open(path, &problem);
    enum bgp_file_input_status status = BGP_INPUT_MORE;

    if (!input)
        return problem;
    while (status == BGP_INPUT_MORE && text->size <= MAX_FILE_SIZE)
        status = bgp_file_input_read(input, text, &problem);
    bgp_file_input_close(input);
    if (status == BGP_INPUT_MORE)
        return "it is larger than 512 MiB";
    if (status != BGP_INPUT_END)
        return status == BGP_INPUT_CUT ? "it is cut off" : problem;
    return text->size ? NULL : "it is empty";
}

/* A NUL is well-formed, but in a file it means UTF-16 or no text at all. */
static bool check_encoding(struct bgp_rpki_file *file)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-8");
    char *at = (char *)file->text, sink[16384];
    size_t left = strlen(at), room;

    if ((intptr_t)converter == -1)
        return bgp_rpki_file_fail(file, "%s", strerror(errno));
    do
        room = sizeof(sink);
    while (iconv(converter, &at, &left, &(char *){sink}, &room) == (size_t)-1 && errno == E2BIG);
    iconv_close(converter);
    if (at == file->end)
        return true;
    file->at = at;
    return bgp_rpki_file_fail(file, "this is not UTF-8 text: save the file as UTF-8");
}

static bool parse(struct bgp_rpki_file *file)
{
    bool needs_break = file->reading->ends_in_break;

    if (!check_encoding(file))
        return false;
    if (!strncmp(file->at, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
        file->at += strlen(BYTE_ORDER_MARK);

    char first = file->at[strspn(file->at, " \t\r\n")];
    bool is_json = first == '{' || first == '[' || file->records->kind == BGP_RPKI_ASPAS;

    file->reading->ends_in_break = !is_json && strchr("\r\n", file->end[-1]);
    if (is_json)
        return bgp_rpki_read_json(file);
    if (file->reading->ends_in_break || !needs_break)
        return bgp_rpki_read_csv(file);
    file->at = file->end;
    return bgp_rpki_file_fail(file, "the file seems cut off: end this line with a line break");
}

static bool read_file(struct bgp_rpki_records *records, struct bgp_rpki_reading *reading,
                      struct rd_buf *error)
{
    struct rd_buf text = {0};
    const char *problem = read_whole(reading->path, &text);
    bool good = false;

    if (problem) {
        rd_buf_printf(error, "Cannot read %s: %s", reading->path, problem);
    } else {
        const char *start = rd_buf_text(&text);

        good = parse(
            &(struct bgp_rpki_file){reading, start, start, start + text.size, records, error});
    }
    rd_buf_free(&text);
    return good;
}

static struct bgp_rpki_records *sealed_if(bool good, struct bgp_rpki_records *records)
{
    if (!good) {
        bgp_rpki_release(records);
        return NULL;
    }
    bgp_rpki_seal(records);
    return records;
}

struct bgp_file_stamp bgp_file_stamp(const char *path)
{
    struct stat status;

    if (stat(path, &status))
        return (struct bgp_file_stamp){0};
    /* Unlike the time of modification, that of the last change cannot be set back. */
    return (struct bgp_file_stamp){(int64_t)status.st_dev, (int64_t)status.st_ino, status.st_size,
                                   status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
}

struct bgp_rpki_records *bgp_rpki_read(struct bgp_rpki_reading *reading, struct rd_buf *error)
{
    struct bgp_rpki_records *records = bgp_rpki_records_new(reading->kind);

    reading->stamp = bgp_file_stamp(reading->path);
    reading->expired = 0;
    return sealed_if(read_file(records, reading, error), records);
}

struct bgp_rpki_records *bgp_rpki_load(enum bgp_rpki_kind kind, const char *const *paths,
                                       size_t count, struct rd_buf *error)
{
    struct bgp_rpki_records *records = bgp_rpki_records_new(kind);
    bool good = true;

    for (size_t i = 0; i < count && good; i++)
        good =
            read_file(records, &(struct bgp_rpki_reading){.kind = kind, .path = paths[i]}, error);
    return sealed_if(good, records);
}
