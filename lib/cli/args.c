/* A handler's view of its line: the words, by the names that the matcher gave them. */
#include <limits.h>
#include <string.h>

#include <rondo/base/mem.h>

#include "lib/cli/match.h"

RD_MTYPE(joined_memory, "cli", "Joined arguments");

struct joined {
    struct joined *next;
    char text[];
};

/*
 * The index of the `nth` word of this name; if there are fewer, -1 less their number. A word may
 * have one name twice.
 */
static int find(const struct rd_args *args, const char *name, unsigned nth)
{
    unsigned seen = 0;
    int last = -1;

    for (unsigned i = 0; i < args->binding_count; i++) {
        const struct binding *binding = &args->bindings[i];

        if (*binding->name != *name || (int)binding->word == last || binding->word >= args->count ||
            strcmp(binding->name, name) != 0)
            continue;
        last = binding->word;
        if (seen++ == nth)
            return last;
    }
    return -1 - (int)seen;
}

static const char *in_full(const struct rd_args *args, unsigned word)
{
    return args->token[word]->kind == TOKEN_KEYWORD ? args->token[word]->text : args->word[word];
}

const char *rd_arg_at(const struct rd_args *args, const char *name, unsigned index)
{
    int word = find(args, name, index);

    return word < 0 ? NULL : in_full(args, word);
}

const char *rd_arg(const struct rd_args *args, const char *name)
{
    return rd_arg_at(args, name, 0);
}

bool rd_arg_has(const struct rd_args *args, const char *name)
{
    return find(args, name, 0) >= 0;
}

unsigned rd_arg_count(const struct rd_args *args, const char *name)
{
    return -1 - find(args, name, UINT_MAX);
}

/* The word, if a token of one of two kinds took it. */
static int find_kind(const struct rd_args *args, const char *name, unsigned nth,
                     enum token_kind one, enum token_kind other)
{
    int word = find(args, name, nth);

    return word >= 0 && (args->token[word]->kind == one || args->token[word]->kind == other) ? word
                                                                                             : -1;
}

int64_t rd_arg_number_at(const struct rd_args *args, const char *name, unsigned index,
                         int64_t absent)
{
    int word = find_kind(args, name, index, TOKEN_RANGE, TOKEN_ASNUM);
    int64_t value;

    return word >= 0 && cli_word_number(args->word[word], args->token[word]->kind, &value) ? value
                                                                                           : absent;
}

int64_t rd_arg_number(const struct rd_args *args, const char *name, int64_t absent)
{
    return rd_arg_number_at(args, name, 0, absent);
}

bool rd_arg_addr(const struct rd_args *args, const char *name, struct rd_addr *addr)
{
    int word = find_kind(args, name, 0, TOKEN_IPV4, TOKEN_IPV6);

    return word >= 0 && rd_addr_parse(args->word[word], addr);
}

bool rd_arg_prefix(const struct rd_args *args, const char *name, struct rd_prefix *prefix)
{
    int word = find_kind(args, name, 0, TOKEN_IPV4_PREFIX, TOKEN_IPV6_PREFIX);

    return word >= 0 && rd_prefix_parse(args->word[word], prefix);
}

static const char *join_from(const struct rd_args *args, unsigned first)
{
    size_t size = 0;

    for (unsigned word = first; word < args->count; word++)
        size += strlen(in_full(args, word)) + 1;

    struct joined *joined = rd_alloc(&joined_memory, sizeof(*joined) + size + 1);
    char *at = joined->text;

    *at = '\0';
    for (unsigned word = first; word < args->count; word++)
        at = stpcpy(word > first ? stpcpy(at, " ") : at, in_full(args, word));
    joined->next = *args->joined;
    *args->joined = joined;
    return joined->text;
}

const char *rd_arg_rest(const struct rd_args *args, const char *name)
{
    int word = find(args, name, 0);

    return word < 0 ? NULL : join_from(args, word);
}

const char *rd_args_line(const struct rd_args *args)
{
    return join_from(args, 0);
}

const void *rd_args_data(const struct rd_args *args)
{
    return args->command->data;
}

void cli_args_free_joined(struct joined *joined)
{
    while (joined) {
        struct joined *next = joined->next;

        rd_free(&joined_memory, joined);
        joined = next;
    }
}
