#include "tests/fuzz/fuzz.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rondo/base/log.h>
#include <rondo/base/mem.h>

#include "bgpd-sim/config/model.h"
#include "lib/northbound/private.h"

const struct fuzz_target *const fuzz_targets[] = {
    &fuzz_message, &fuzz_session, &fuzz_mrt, &fuzz_agentx, &fuzz_cli,
    &fuzz_vty,     &fuzz_config,  &fuzz_roa, &fuzz_packed, NULL};

static bool discard_line(void *context, int level, const char *line, size_t size)
{
    return true;
}

void fuzz_log_everything(bool on)
{
    rd_log_set_level(RD_LOG_MONITOR, on ? LOG_DEBUG : RD_LOG_OFF);
    rd_log_set_monitor(on ? discard_line : NULL, NULL);
}

void fuzz_init(void)
{
    struct rd_buf faults = {0};

    rd_log_set_level(RD_LOG_STDERR, RD_LOG_OFF);
    fuzz_confine();
    /* The grammar and the YANG module are compiled here, and not for each input. */
    if (rd_cli_check_grammar(&faults))
        fuzz_require(false, rd_buf_text(&faults));
    nb_schema_hold(&bgp_model);
}

void fuzz_put_hex(struct rd_buf *out, const char *hex)
{
    for (; *(hex += strspn(hex, " ")); hex += 2)
        rd_buf_put8(out, strtoul((char[]){hex[0], hex[1], 0}, NULL, 16));
}

void fuzz_put(const struct fuzz_target *target, const char *text, struct rd_buf *out)
{
    if (target->binary)
        fuzz_put_hex(out, text);
    else
        rd_buf_puts(out, text);
}

void fuzz_put_update(struct rd_buf *out, struct bgp_bytes attributes, uint8_t n)
{
    size_t start = out->size;

    rd_buf_put32(out, 0);
    rd_buf_append(out, attributes.data, attributes.size);
    fuzz_put_hex(out, FUZZ_PATH "400304 0a000009");
    rd_store16(out->data + start + 2, out->size - start - 4);
    rd_buf_put32(out, 0x18140000 | n);
}

/* But for the grammar's, which grows as lines reach new states. */
static size_t count_allocations(void)
{
    size_t count = 0;

    for (const struct rd_mtype *type = NULL; (type = rd_mtype_next(type));)
        if (strcmp(type->name, "Command grammar") != 0)
            count += rd_mtype_stats(type).count;
    return count;
}

static void list_allocations(void)
{
    for (const struct rd_mtype *type = NULL; (type = rd_mtype_next(type));)
        if (rd_mtype_stats(type).count)
            fprintf(stderr, "%s: %zu\n", rd_mtype_stats(type).name, rd_mtype_stats(type).count);
}

void fuzz_run(const struct fuzz_target *target, struct bgp_bytes input)
{
    if (!input.size)
        return;
    uint8_t *copy = memcpy(malloc(input.size), input.data, input.size);
    size_t allocations = count_allocations();

    target->run((struct bgp_bytes){copy, input.size});
    fuzz_log_everything(false);
    free(copy);
    if (count_allocations() != allocations)
        list_allocations();
    fuzz_require(count_allocations() == allocations, "no counted allocation is left");
}

void fuzz_require(bool holds, const char *property)
{
    if (holds)
        return;
    fprintf(stderr, "this does not hold: %s\n", property);
    abort();
}

void fuzz_require_same(struct rd_buf *a, struct rd_buf *b, const char *property)
{
    bool same = a->size == b->size && !memcmp(rd_buf_text(a), rd_buf_text(b), a->size);

    if (!same)
        fprintf(stderr, "--- first\n%s--- second\n%s---\n", rd_buf_text(a), rd_buf_text(b));
    fuzz_require(same, property);
}

void fuzz_require_json(struct rd_buf *text)
{
    json_error_t error;
    json_t *json =
        json_loadb(rd_buf_text(text), text->size,
                   JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL | JSON_REJECT_DUPLICATES, &error);

    if (!json)
        fprintf(stderr, "%s\nline %d: %s\n", rd_buf_text(text), error.line, error.text);
    fuzz_require(json, "JSON output is well-formed");
    json_decref(json);
}
