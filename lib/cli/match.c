/*
 * A word may fit several edges, so all readings of a line advance together, best first; two that
 * reach one state merge, so the work is linear. The winner's tokens are then traced through its
 * own command's automaton, which names the words and enforces "each once".
 */
#include "lib/cli/match.h"

#include <string.h>

#define MAX_READINGS 32 /* alive at one word; the worst are dropped */

/* One reading of the words so far. */
struct reading {
    struct state *state;
    const struct token *token; /* that took the last word */
    unsigned parent;
    int ambiguous; /* the word at which an equally good reading parted, or -1 */
};

struct readings {
    struct reading *all;
    unsigned first, count; /* those from `first` on cover `words` words */
    unsigned words;
    struct rd_buf overflow;
    struct reading few[64];
};

/* The word at which two readings of equal length part, if both take it for a keyword; or -1. */
static int ambiguity(const struct reading *all, const struct reading *a, const struct reading *b,
                     unsigned words)
{
    for (; a->parent != b->parent; words--) {
        a = &all[a->parent];
        b = &all[b->parent];
    }
    return a->token->kind == TOKEN_KEYWORD && b->token->kind == TOKEN_KEYWORD ? (int)words - 1 : -1;
}

static void add_reading(struct readings *r, unsigned generation, unsigned parent, struct edge *edge)
{
    struct reading new = {cli_grammar_follow(edge), &edge->token, parent, r->all[parent].ambiguous};

    for (struct reading *old = &r->all[generation]; old < &r->all[r->count]; old++) {
        if (old->state == new.state) {
            if (old->ambiguous < 0)
                old->ambiguous = ambiguity(r->all, old, &new, r->words + 1);
            return;
        }
    }
    if (r->count - generation == MAX_READINGS)
        return;
    if (r->count >= RD_COUNT(r->few)) {
        if (!r->overflow.size)
            rd_buf_append(&r->overflow, r->few, sizeof(r->few));
        rd_buf_extend(&r->overflow, sizeof(new));
        r->all = (struct reading *)r->overflow.data;
    }
    r->all[r->count++] = new;
}

static unsigned first_keyword_from(const struct state *state, const char *word)
{
    unsigned low = 0, high = state->keyword_count;

    while (low < high) {
        unsigned middle = (low + high) / 2;

        if (strcmp(state->edges[middle].token.text, word) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void extend(struct readings *r, unsigned generation, unsigned parent, const char *word)
{
    struct state *state = r->all[parent].state;
    size_t size = strlen(word);

    for (unsigned i = first_keyword_from(state, word); i < state->keyword_count; i++) {
        const char *keyword = state->edges[i].token.text;

        if (strncmp(keyword, word, size) != 0)
            break;
        add_reading(r, generation, parent, &state->edges[i]);
        if (!keyword[size]) /* `ip` is never short for `ipv6` */
            break;
    }
    for (unsigned i = state->keyword_count; i < state->edge_count; i++)
        if (cli_token_accepts(&state->edges[i].token, word))
            add_reading(r, generation, parent, &state->edges[i]);
}

/* Reads as many of the words as fit. */
static void read_words(struct readings *r, const struct rd_cli_mode *mode, const char *const *word,
                       unsigned count)
{
    r->all = r->few;
    r->all[0] = (struct reading){.state = cli_grammar_start(mode), .ambiguous = -1};
    r->overflow = (struct rd_buf){0};
    r->first = r->words = 0;
    for (r->count = 1; r->words < count; r->words++) {
        unsigned generation = r->count;

        for (unsigned parent = r->first; parent < generation; parent++)
            extend(r, generation, parent, word[r->words]);
        if (r->count == generation)
            return;
        r->first = generation;
    }
}

struct trace {
    const struct syntax *syntax;
    struct rd_args *args;
    uint16_t goal;
    unsigned budget; /* against a syntax that can read the same words in very many ways */
    bool used[SYNTAX_MAX_NODES];
};

static bool trace_from(struct trace *t, uint16_t index, unsigned word, unsigned idle);

static bool add_binding(struct trace *t, uint16_t name, unsigned word)
{
    if (!name)
        return true;
    if (t->args->binding_count == CLI_MAX_BINDINGS)
        return false;
    t->args->bindings[t->args->binding_count++] =
        (struct binding){syntax_string(t->syntax, name), word};
    return true;
}

static bool trace_token(struct trace *t, const struct syntax_node *node, unsigned word)
{
    struct token token = {syntax_string(t->syntax, node->text), 0, 0, node->token_kind};

    return word < t->args->count && !cli_token_compare(&token, t->args->token[word]) &&
           (node->shadowed || add_binding(t, node->text, word)) &&
           add_binding(t, node->name, word) && trace_from(t, node->next, word + 1, 0);
}

/* `idle` counts the nodes since the last word, to leave a loop that takes none. */
static bool trace_from(struct trace *t, uint16_t index, unsigned word, unsigned idle)
{
    const struct syntax_node *node = &t->syntax->nodes[index];
    unsigned binding_count = t->args->binding_count;
    bool found = false;

    if (index == t->goal && word == t->args->count)
        return true;
    if (!t->budget || idle++ > t->syntax->count)
        return false;
    t->budget--;
    if (node->kind == NODE_TOKEN) {
        found = trace_token(t, node, word);
    } else if (node->kind == NODE_FORK) {
        found = trace_from(t, node->next, word, idle) || trace_from(t, node->other, word, idle);
    } else if (node->kind == NODE_PASS) {
        found = add_binding(t, node->name, word) && trace_from(t, node->next, word, idle);
    } else if (node->kind == NODE_ONCE && !t->used[index]) {
        t->used[index] = true;
        found = trace_from(t, node->next, word, idle);
        t->used[index] = false;
    }
    if (!found)
        t->args->binding_count = binding_count;
    return found;
}

/* Whether the tokens in `args` lead to `place`, naming the words if so. */
static bool trace(const struct place *place, struct rd_args *args)
{
    struct trace t;

    t.syntax = place->syntax;
    t.args = args;
    t.goal = place->node;
    t.budget = 1 << 18;
    memset(t.used, 0, t.syntax->count);
    args->binding_count = 0;
    args->command = t.syntax->command;
    return trace_from(&t, 0, 0, 0);
}

static void copy_tokens(const struct readings *r, unsigned index, struct rd_args *args)
{
    args->count = r->words;
    for (unsigned word = r->words; word--; index = r->all[index].parent)
        args->token[word] = r->all[index].token;
}

/* The word that repeats a keyword: the only way in which a complete reading can fail its trace. */
static unsigned repeated_word(const struct rd_args *args)
{
    for (unsigned word = 1; word < args->count; word++)
        for (unsigned earlier = 0; earlier < word; earlier++)
            if (args->token[word]->kind == TOKEN_KEYWORD &&
                !cli_token_compare(args->token[word], args->token[earlier]))
                return word;
    return args->count - 1;
}

static struct mismatch choose(const struct readings *r, struct rd_args *args)
{
    struct mismatch result = {RD_CLI_INCOMPLETE, r->words, r->all[r->first].state};

    for (unsigned i = r->first; i < r->count; i++) {
        const struct reading *best = &r->all[i];
        int ambiguous = best->ambiguous;

        if (!best->state->end_count)
            continue;
        for (unsigned other = i + 1; other < r->count && ambiguous < 0; other++)
            if (r->all[other].state->end_count)
                ambiguous = ambiguity(r->all, best, &r->all[other], r->words);
        if (ambiguous >= 0)
            return (struct mismatch){RD_CLI_AMBIGUOUS, ambiguous, NULL};
        copy_tokens(r, i, args);
        for (unsigned end = 0; end < best->state->end_count; end++)
            if (trace(&best->state->ends[end], args))
                return (struct mismatch){RD_CLI_OK, r->words, NULL};
        result = (struct mismatch){RD_CLI_UNKNOWN, repeated_word(args), NULL};
    }
    return result;
}

struct mismatch cli_match(const struct rd_cli_mode *mode, const char *const *word, unsigned count,
                          struct rd_args *args)
{
    struct mismatch result;
    struct readings r;

    read_words(&r, mode, word, count);
    args->word = word;
    if (r.words < count)
        result = (struct mismatch){RD_CLI_UNKNOWN, r.words, r.all[r.first].state};
    else
        result = choose(&r, args);
    rd_buf_free(&r.overflow);
    return result;
}

void cli_match_successors(const struct rd_cli_mode *mode, const char *const *word, unsigned count,
                          cli_successor *visit, void *context)
{
    struct readings r;
    struct rd_args args;

    read_words(&r, mode, word, count);
    for (unsigned i = r.first; r.words == count && i < r.count; i++) {
        const struct state *state = r.all[i].state;

        copy_tokens(&r, i, &args);
        for (unsigned place = 0; place < state->place_count; place++)
            if (trace(&state->places[place], &args))
                visit(&state->places[place], context);
    }
    rd_buf_free(&r.overflow);
}
