/* This reads the common syntax only. It gives up on the rest, which is always safe. */
#include "bgpd-sim/policy/literals.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

#include "bgpd-sim/policy/pattern.h"

/* A run of literals ends rather than grow past these. */
#define MOST_COMBINATIONS 64
#define MOST_BYTES 65536
#define LONG_ENOUGH 64

#define DIGITS "0123456789"

struct reader {
    const char *at;
    bool failed;
    bgp_literal_cost *cost;
    const void *context;
};

/* Of a part of the pattern: its matches each contain one of the literals, or if `exact` are one. */
struct literals {
    struct rd_buf text;
    size_t count; /* 0: nothing is known */
    bool exact;
};

enum repetition {
    ONCE,
    AT_LEAST_ONCE,
    OPTIONAL
};

#define for_each_literal(literal, set)                                                     \
    for (const char *literal = (const char *)(set)->text.data;                             \
         (set)->count && (const uint8_t *)(literal) < (set)->text.data + (set)->text.size; \
         (literal) += strlen(literal) + 1)

static bool is_separator(char c)
{
    return !isdigit((unsigned char)c) && strchr(BGP_PATTERN_SEPARATORS, c);
}

void bgp_mark_boundaries(struct rd_buf *out, const struct rd_buf *text)
{
    rd_buf_clear(out);

    uint8_t *start = rd_buf_extend(out, text->size + 2), *last = start;

    *last = BGP_BOUNDARY;
    for (size_t i = 0; i <= text->size; i++) {
        if (i < text->size && !is_separator((char)text->data[i]))
            *++last = text->data[i];
        else if (*last != BGP_BOUNDARY)
            *++last = BGP_BOUNDARY;
    }
    out->size = last + 1 - start;
}

/* With '\0', the empty string. */
static struct literals exactly(char c)
{
    struct literals one = {.count = 1, .exact = true};

    rd_buf_append(&one.text, (char[]){c, '\0'}, c ? 2 : 1);
    return one;
}

/* Follows each literal of `run` with each of `next`. False, and no change, if that is too much. */
static bool extend(struct literals *run, const struct literals *next)
{
    struct literals joined = {.count = run->count * next->count, .exact = true};

    if (!next->exact || strlen((char *)run->text.data) >= LONG_ENOUGH ||
        (run->count > 1 && next->count > 1 && joined.count > MOST_COMBINATIONS) ||
        run->text.size * next->count + next->text.size * run->count > MOST_BYTES)
        return false;
    for_each_literal (first, run) {
        size_t size = strlen(first);

        for_each_literal (second, next) {
            bool overlap = size && first[size - 1] == BGP_BOUNDARY && *second == BGP_BOUNDARY;

            rd_buf_append(&joined.text, first, size - overlap);
            rd_buf_append(&joined.text, second, strlen(second) + 1);
        }
    }
    rd_buf_free(&run->text);
    *run = joined;
    return true;
}

/* UINT_MAX if any text might have one of them. */
static unsigned cost_of(const struct reader *reader, const struct literals *set)
{
    unsigned worst = set->count ? 0 : UINT_MAX;

    for_each_literal (literal, set) {
        bool is_trivial = !literal[*literal == BGP_BOUNDARY];
        unsigned cost = is_trivial ? UINT_MAX : reader->cost(literal, reader->context);

        worst = RD_MAX(worst, cost);
    }
    return worst;
}

struct choice {
    struct literals best;
    unsigned cost;
};

/* Takes over `set`. */
static void offer(const struct reader *reader, struct choice *choice, struct literals set)
{
    unsigned cost = cost_of(reader, &set);

    if (cost >= choice->cost) {
        rd_buf_free(&set.text);
        return;
    }
    rd_buf_free(&choice->best.text);
    *choice = (struct choice){{set.text, set.count, false}, cost};
}

static void skip_brackets(struct reader *reader)
{
    const char *at = reader->at;

    at += *at == '^';
    at += *at == ']';
    while (*at && *at != ']') {
        if (!strncmp(at, "[:", 2)) {
            at += 2 + strspn(at + 2, "abcdefghijklmnopqrstuvwxyz");
            reader->failed |= strncmp(at, ":]", 2) != 0;
            at += reader->failed ? 0 : 2;
        } else {
            reader->failed |= *at == '\\' && isalpha((unsigned char)at[1]) && !strchr("dsw", at[1]);
            at += *at == '\\' && at[1] ? 2 : 1;
        }
    }
    reader->at = at + (*at == ']');
}

static struct literals read_escape(struct reader *reader)
{
    char c = *reader->at;

    reader->at += c != '\0';
    if (c && !isalnum((unsigned char)c) && !strchr("<>", c))
        return exactly(is_separator(c) ? BGP_BOUNDARY : c);
    /* A class, a word's edge or a back-reference. */
    reader->failed |= !c || !strchr("<>bBdDsSwW123456789", c) ||
                      (isdigit((unsigned char)c) && isdigit((unsigned char)*reader->at));
    return (struct literals){0};
}

static struct literals read_alternatives(struct reader *reader);

static struct literals read_atom(struct reader *reader)
{
    char c = *reader->at++;

    if (c == '\\')
        return read_escape(reader);
    if (c == '(') {
        reader->at += strncmp(reader->at, "?:", 2) ? 0 : 2;

        struct literals group = read_alternatives(reader);

        reader->failed |= *reader->at != ')';
        reader->at += !reader->failed;
        return group;
    }
    if (c == '[')
        skip_brackets(reader);
    reader->failed |= strchr("?*+{", c) != NULL;
    if (c == '[' || c == '.')
        return (struct literals){0};
    return exactly(c == '^' || c == '$' || is_separator(c) ? BGP_BOUNDARY : c);
}

static enum repetition read_repetition(struct reader *reader)
{
    const char *at = reader->at;
    bool optional = *at != '+';

    if (!*at || !strchr("?*+{", *at))
        return ONCE;
    if (*at == '{') {
        optional = strspn(at + 1, "0") == strspn(at + 1, DIGITS);
        at += 1 + strspn(at + 1, DIGITS);
        if (*at == ',')
            at += 1 + strspn(at + 1, DIGITS);
        reader->failed |= *at != '}' || at == reader->at + 1;
    }
    if (!reader->failed)
        reader->at = at + 1 + (at[1] == '?' || at[1] == '+');
    return optional ? OPTIONAL : AT_LEAST_ONCE;
}

static struct literals read_sequence(struct reader *reader)
{
    struct choice choice = {.cost = UINT_MAX};
    struct literals run = exactly('\0');
    bool unbroken = true;

    while (!reader->failed && *reader->at && !strchr("|)", *reader->at)) {
        struct literals atom = read_atom(reader);
        enum repetition repetition = read_repetition(reader);

        if (repetition != OPTIONAL && extend(&run, &atom) && repetition == ONCE) {
            rd_buf_free(&atom.text);
            continue;
        }
        unbroken = false;
        offer(reader, &choice, run);
        /* What is repeated both ends the last run and starts the next. */
        run = repetition != OPTIONAL && atom.exact ? atom : exactly('\0');
        if (repetition == OPTIONAL)
            rd_buf_free(&atom.text);
        else if (!atom.exact)
            offer(reader, &choice, atom);
    }
    if (unbroken)
        return run;
    offer(reader, &choice, run);
    return choice.best;
}

static struct literals read_alternatives(struct reader *reader)
{
    struct literals all = read_sequence(reader);
    bool known = all.count > 0;

    while (!reader->failed && *reader->at == '|') {
        reader->at++;

        struct literals next = read_sequence(reader);

        rd_buf_append(&all.text, next.text.data, next.text.size);
        all.count += next.count;
        all.exact &= next.exact;
        known &= next.count > 0;
        rd_buf_free(&next.text);
    }
    if (known)
        return all;
    rd_buf_free(&all.text);
    return (struct literals){0};
}

struct rd_buf bgp_required_literals(const char *pattern, bgp_literal_cost *cost,
                                    const void *context)
{
    struct reader reader = {.at = pattern, .cost = cost, .context = context};
    struct literals all = read_alternatives(&reader);

    if (reader.failed || *reader.at || cost_of(&reader, &all) == UINT_MAX)
        rd_buf_free(&all.text);
    return all.text;
}
