#include <rondo/base/json.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rondo/base/log.h>

#define MAX_DEPTH 64

/* The size of the UTF-8 character of two or more bytes at `text`, or 0 if there is none. */
static size_t utf8_size(const uint8_t *text)
{
    static const uint32_t lowest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};

    if (*text < 0xc0 || *text > 0xf4)
        return 0;

    size_t size = *text < 0xe0 ? 2 : *text < 0xf0 ? 3 : 4;
    uint32_t code = *text & 0x7f >> size;

    for (size_t i = 1; i < size; i++) {
        if (text[i] >> 6 != 2)
            return 0;
        code = code << 6 | (text[i] & 0x3f);
    }
    return code < lowest[size] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff) ? 0 : size;
}

/* Writes a character that is not plain ASCII and returns its size. */
static size_t write_special(struct rd_buf *out, const uint8_t *text)
{
    static const char short_forms[] = "\"\\\b\f\n\r\t";
    const char *short_form = strchr(short_forms, *text);
    size_t size = utf8_size(text);

    if (size)
        rd_buf_append(out, text, size);
    else if (short_form)
        rd_buf_printf(out, "\\%c", "\"\\bfnrt"[short_form - short_forms]);
    else
        rd_buf_printf(out, "\\u%04x", *text < 0x80 ? *text : 0xfffd);
    return size ? size : 1;
}

static void write_string(struct rd_buf *out, const char *string)
{
    const uint8_t *text = (const uint8_t *)string;

    rd_buf_put8(out, '"');
    while (*text) {
        const uint8_t *plain = text;

        while (*text >= ' ' && *text < 0x7f && *text != '"' && *text != '\\')
            text++;
        rd_buf_append(out, plain, text - plain);
        if (*text)
            text += write_special(out, text);
    }
    rd_buf_put8(out, '"');
}

static void start_line(struct rd_buf *out, size_t depth)
{
    uint8_t *line = rd_buf_extend(out, 1 + 2 * depth);

    *line = '\n';
    memset(line + 1, ' ', 2 * depth);
}

static void begin_value(struct rd_json *json, const char *key)
{
    if (!json->depth)
        return;
    if (json->has_member)
        rd_buf_put8(json->out, ',');
    if (json->depth <= json->pretty_depth)
        start_line(json->out, json->depth);
    if (key) {
        write_string(json->out, key);
        rd_buf_put8(json->out, ':');
    }
}

static void end_value(struct rd_json *json)
{
    json->has_member = true;
    if (!json->depth)
        rd_buf_put8(json->out, '\n');
}

static void write_literal(struct rd_json *json, const char *key, const char *literal)
{
    begin_value(json, key);
    rd_buf_puts(json->out, literal);
    end_value(json);
}

static void open_level(struct rd_json *json, const char *key, bool is_array)
{
    rd_assert(json->depth < MAX_DEPTH);
    begin_value(json, key);
    rd_buf_put8(json->out, is_array ? '[' : '{');
    json->arrays = json->arrays << 1 | is_array;
    json->depth++;
    json->has_member = false;
}

void rd_json_init(struct rd_json *json, struct rd_buf *out)
{
    *json = (struct rd_json){.out = out, .pretty_depth = MAX_DEPTH};
}

void rd_json_object(struct rd_json *json, const char *key)
{
    open_level(json, key, false);
}

void rd_json_array(struct rd_json *json, const char *key)
{
    open_level(json, key, true);
}

void rd_json_end(struct rd_json *json)
{
    rd_assert(json->depth);
    if (json->has_member && json->depth <= json->pretty_depth)
        start_line(json->out, json->depth - 1);
    rd_buf_put8(json->out, json->arrays & 1 ? ']' : '}');
    json->arrays >>= 1;
    json->depth--;
    end_value(json);
}

void rd_json_string(struct rd_json *json, const char *key, const char *value)
{
    begin_value(json, key);
    if (value)
        write_string(json->out, value);
    else
        rd_buf_puts(json->out, "null");
    end_value(json);
}

void rd_json_stringf(struct rd_json *json, const char *key, const char *format, ...)
{
    struct rd_buf text = {0};
    va_list arguments;

    va_start(arguments, format);
    rd_buf_vprintf(&text, format, arguments);
    va_end(arguments);
    rd_json_string(json, key, rd_buf_text(&text));
    rd_buf_free(&text);
}

void rd_json_int(struct rd_json *json, const char *key, int64_t value)
{
    begin_value(json, key);
    if (value < 0)
        rd_buf_put8(json->out, '-');
    rd_buf_decimal(json->out, value < 0 ? -(uint64_t)value : (uint64_t)value);
    end_value(json);
}

void rd_json_uint(struct rd_json *json, const char *key, uint64_t value)
{
    begin_value(json, key);
    rd_buf_decimal(json->out, value);
    end_value(json);
}

void rd_json_double(struct rd_json *json, const char *key, double value)
{
    char text[40] = "null";

    /* The shortest of these that reads back as the same number. */
    for (int digits = 15; digits <= 17 && isfinite(value); digits++) {
        snprintf(text, sizeof(text), "%.*g", digits, value);
        if (strtod(text, NULL) == value)
            break;
    }

    char *decimal_comma = strchr(text, ',');

    if (decimal_comma)
        *decimal_comma = '.';
    write_literal(json, key, text);
}

void rd_json_bool(struct rd_json *json, const char *key, bool value)
{
    write_literal(json, key, value ? "true" : "false");
}
