/*
 * A pattern runs as machine code, made when it is first used. If that backtracks too much on some
 * text, PCRE2's other matcher, which takes polynomial time, gives the answer. That one cannot
 * follow a back-reference, so such a pattern gets a last, much longer try, and beyond that there is
 * no answer. `_` is a group, as it is in FRR, so back-references have the same numbers.
 */
#include "bgpd-sim/policy/pattern.h"

#include <string.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <rondo/base/mem.h>

#define MAX_BACKTRACKS 20000
#define MAX_BACKTRACKS_AT_LAST 1000000
#define WORKSPACE_INTS 4096

struct bgp_pattern {
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *limits;
};

RD_MTYPE(pattern_memory, "bgpd", "Regular expression");

static void *allocate(size_t size, void *context)
{
    return rd_alloc(&pattern_memory, size);
}

static void release(void *memory, void *context)
{
    rd_free(&pattern_memory, memory);
}

/* Copies the bracket expression at `at`, and returns its end. */
static const char *expand_brackets(struct rd_buf *out, const char *at)
{
    const char *start = at++;

    at += *at == '^';
    at += *at == ']';
    rd_buf_append(out, start, at - start);
    while (*at && *at != ']') {
        const char *class_end = !strncmp(at, "[:", 2) ? strstr(at + 2, ":]") : NULL;
        size_t size = class_end ? class_end + 2 - at : *at == '\\' && at[1] ? 2 : 1;

        if (*at == '_')
            rd_buf_puts(out, BGP_PATTERN_SEPARATORS);
        else
            rd_buf_append(out, at, size);
        at += size;
    }
    return at;
}

static void expand(struct rd_buf *out, const char *at)
{
    while (*at) {
        if (*at == '[') {
            at = expand_brackets(out, at);
        } else if (*at == '_') {
            rd_buf_puts(out, "(^|[" BGP_PATTERN_SEPARATORS "]|$)");
            at++;
        } else if (!strncmp(at, "\\<", 2) || !strncmp(at, "\\>", 2)) {
            /* These two, and {,N}, mean something else to PCRE2 than to FRR's POSIX matcher. */
            rd_buf_puts(out, at[1] == '<' ? "[[:<:]]" : "[[:>:]]");
            at += 2;
        } else if (!strncmp(at, "{,", 2)) {
            rd_buf_puts(out, "{0");
            at++;
        } else {
            size_t size = *at == '\\' && at[1] ? 2 : 1;

            rd_buf_append(out, at, size);
            at += size;
        }
    }
}

struct bgp_pattern *bgp_pattern_new(const char *source, struct rd_buf *error)
{
    pcre2_general_context *memory = pcre2_general_context_create(allocate, release, NULL);
    pcre2_compile_context *context = pcre2_compile_context_create(memory);
    struct bgp_pattern *pattern = rd_zalloc(&pattern_memory, sizeof(*pattern));
    struct rd_buf expanded = {0};
    PCRE2_SIZE offset;
    int code;

    expand(&expanded, source);
    pattern->code = pcre2_compile((PCRE2_SPTR)rd_buf_text(&expanded), expanded.size,
                                  PCRE2_NEVER_UTF, &code, &offset, context);
    pattern->limits = pcre2_match_context_create(memory);
    rd_buf_free(&expanded);
    pcre2_compile_context_free(context);
    pcre2_general_context_free(memory);
    if (!pattern->code) {
        PCRE2_UCHAR reason[128];

        pcre2_get_error_message(code, reason, sizeof(reason));
        rd_buf_printf(error, "Bad regular expression '%s': %s", source, reason);
        bgp_pattern_free(pattern);
        return NULL;
    }
    pcre2_set_match_limit(pattern->limits, MAX_BACKTRACKS);
    return pattern;
}

void bgp_pattern_free(struct bgp_pattern *pattern)
{
    if (!pattern)
        return;
    pcre2_match_data_free(pattern->match);
    pcre2_match_context_free(pattern->limits);
    pcre2_code_free(pattern->code);
    rd_free(&pattern_memory, pattern);
}

static int match_without_backtracking(struct bgp_pattern *pattern, PCRE2_SPTR text, size_t size)
{
    int workspace[WORKSPACE_INTS];

    return pcre2_dfa_match(pattern->code, text, size, 0, PCRE2_DFA_SHORTEST, pattern->match, NULL,
                           workspace, RD_COUNT(workspace));
}

void bgp_pattern_prepare(struct bgp_pattern *pattern)
{
    if (pattern->match)
        return;
    pattern->match = pcre2_match_data_create_from_pattern(pattern->code, NULL);
    /* Where this fails, pcre2_match() interprets the pattern. */
    pcre2_jit_compile(pattern->code, PCRE2_JIT_COMPLETE);
}

/* The interpreter has no stack to run out of. It keeps its memory in the match data. */
static int match_patiently(struct bgp_pattern *pattern, PCRE2_SPTR text, size_t size)
{
    pcre2_match_data *match = pcre2_match_data_create_from_pattern(pattern->code, NULL);

    pcre2_set_match_limit(pattern->limits, MAX_BACKTRACKS_AT_LAST);

    int result = pcre2_match(pattern->code, text, size, 0, PCRE2_NO_JIT, match, pattern->limits);

    pcre2_set_match_limit(pattern->limits, MAX_BACKTRACKS);
    pcre2_match_data_free(match);
    return result;
}

enum bgp_pattern_result bgp_pattern_run(struct bgp_pattern *pattern, struct rd_buf *text)
{
    PCRE2_SPTR subject = (PCRE2_SPTR)rd_buf_text(text);

    bgp_pattern_prepare(pattern);

    int result =
        pcre2_match(pattern->code, subject, text->size, 0, 0, pattern->match, pattern->limits);

    if (result < 0 && result != PCRE2_ERROR_NOMATCH)
        result = match_without_backtracking(pattern, subject, text->size);
    if (result < 0 && result != PCRE2_ERROR_NOMATCH)
        result = match_patiently(pattern, subject, text->size);
    if (result == PCRE2_ERROR_NOMATCH)
        return BGP_PATTERN_MISSES;
    return result >= 0 ? BGP_PATTERN_MATCHES : BGP_PATTERN_GAVE_UP;
}
