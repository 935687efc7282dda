/*
 * Mutations that know a language: a word from a dictionary, or a command made by a random walk
 * through its syntax. Its arguments come from small pools, so that lines refer to each other.
 */
#include <inttypes.h>
#include <string.h>

#include "lib/cli/grammar.h"
#include "tests/fuzz/fuzz.h"

#define MOST_WORDS 24
#define MOST_IN_A_RUN 12
#define ALIKE 8 /* bytes of a syntax, as in "[no] nei" */
#define PICK(random, pool) (pool)[rd_random_below(random, RD_COUNT(pool))]

static const char *const names[] = {"A", "A", "A", "B", "G", "G", "eth0", "1", "100", "default"};
static const char *const texts[] = {
    "1:1",    "no-export", "additive",    "none",  "1:2:3",       "rt 1:2", "soo 10.0.0.1:7",
    "_1_",    "^(1|2)+$",  "[0-9",        "+5",    "-4294967295", "local",  "connected",
    "\"<&\\", "\xc3\xa9",  "internet",    "1h30m", "7.0",         "10.5",   "10.0.0.9",
    "no",     "!",         "| include 1", "exit",  "65001",       "A"};
static const char *const numbers[] = {"65001", "65001", "65002", "65010", "1", "1.1", "4294967295"};
static const char *const addresses[] = {"10.0.0.2", "10.0.0.3",      "10.0.0.9", "10.0.0.9",
                                        "20.0.1.0", "255.255.255.0", "0.0.0.0",  "0.0.0.255"};
static const char *const addresses6[] = {"2001:db8::9", "2001:DB8:0::9", "fe80::9",
                                         "::", "::ffff:10.0.0.9"};
static const char *const prefixes[] = {"20.0.0.0/8", "20.0.1.0/24", "20.0.1.1/32", "10.0.0.9/24",
                                       "0.0.0.0/0"};
static const char *const prefixes6[] = {"2001:db8::/32", "2001::/16", "2001:db8::1/128", "::/0"};

static void put_number(const struct token *range, struct rd_buf *out, struct rd_random *random)
{
    const int64_t choices[] = {
        range->low, range->high, 5, 10, 24, range->low + (int64_t)rd_random_below(random, 100)};
    int64_t number = PICK(random, choices);

    rd_buf_printf(out, "%" PRId64, RD_MIN(RD_MAX(number, range->low), range->high));
}

static const char *pick_word(const struct token *token, struct rd_random *random)
{
    switch (token->kind) {
    case TOKEN_KEYWORD:
        return token->text;
    case TOKEN_ASNUM:
        return PICK(random, numbers);
    case TOKEN_IPV4:
        return PICK(random, addresses);
    case TOKEN_IPV6:
        return PICK(random, addresses6);
    case TOKEN_IPV4_PREFIX:
        return PICK(random, prefixes);
    case TOKEN_IPV6_PREFIX:
        return PICK(random, prefixes6);
    default:
        return !strcmp(token->text, "LINE") || !rd_random_below(random, 4) ? PICK(random, texts)
                                                                           : PICK(random, names);
    }
}

static void put_words(const struct syntax *syntax, struct rd_buf *out, struct rd_random *random)
{
    const struct syntax_node *node = syntax->nodes;
    struct token token;

    for (unsigned words = 0; node->kind != NODE_END && words < MOST_WORDS;) {
        if (node->kind == NODE_TOKEN) {
            cli_token_parse(syntax_string(syntax, node->text), &token);
            rd_buf_puts(out, words++ ? " " : "");
            if (token.kind == TOKEN_RANGE)
                put_number(&token, out, random);
            else
                rd_buf_puts(out, pick_word(&token, random));
        }
        bool turns = node->kind == NODE_FORK && rd_random_below(random, 2);

        node = &syntax->nodes[turns ? node->other : node->next];
    }
    rd_buf_put8(out, '\n');
}

/* One whose modes and leading words are those of `like`, unless that is NULL. */
static const struct rd_command *pick_command(const struct rd_command *like,
                                             struct rd_random *random)
{
    const struct rd_command *chosen = NULL;
    unsigned seen = 0;

    for (const struct rd_command *command = cli_commands(); command; command = command->next) {
        if (like &&
            (*command->modes != *like->modes || strncmp(command->syntax, like->syntax, ALIKE) != 0))
            continue;
        if (!rd_random_below(random, ++seen))
            chosen = command;
    }
    return chosen;
}

/* The lines that lead from anywhere in a configuration to a mode of the command. */
static const char *way_to(const struct rd_command *command, struct rd_random *random)
{
    if (strstr(command->modes, "bgp-ipv6") && rd_random_below(random, 3) == 0)
        return "router bgp 65001\naddress-family ipv6\n";
    if (strstr(command->syntax, "neighbor <") && *command->modes == 'b' &&
        rd_random_below(random, 2))
        return "router bgp 65001\nneighbor A peer-group\nneighbor 10.0.0.9 peer-group A\n";
    if (!strncmp(command->modes, "bgp", 3))
        return "router bgp 65001\n";
    if (!strcmp(command->modes, "route-map"))
        return "route-map A permit 10\n";
    return !strcmp(command->modes, "rpki") ? "rpki\n" : "";
}

static void put_command(const struct rd_command *command, struct rd_buf *out,
                        struct rd_random *random)
{
    const char *error;
    struct syntax *syntax = cli_syntax_compile(
        command, rd_random_below(random, 4) ? FORM_POSITIVE : FORM_NEGATIVE, &error);

    if (cli_command_is_in(command, &cli_enable_mode) && *command->modes != '*')
        rd_buf_puts(out, "do ");
    put_words(syntax, out, random);
    cli_syntax_free(syntax);
}

/* A fault between two settings adds no coverage until it is met, so related lines come in runs. */
static void put_commands(struct rd_buf *out, struct rd_random *random)
{
    const struct rd_command *first = pick_command(NULL, random);
    unsigned more = rd_random_below(random, 2) ? rd_random_below(random, MOST_IN_A_RUN) : 0;

    if (rd_random_below(random, 3))
        rd_buf_puts(out, way_to(first, random));
    put_command(first, out, random);
    while (more--)
        put_command(pick_command(first, random), out, random);
}

static void splice(struct rd_buf *input, size_t at, size_t removed, struct rd_buf *piece)
{
    rd_buf_append(piece, input->data + at + removed, input->size - at - removed);
    input->size = at;
    rd_buf_append(input, piece->data, piece->size);
    rd_buf_free(piece);
}

static size_t pick_line(struct rd_buf *input, struct rd_random *random, size_t *size)
{
    const char *text = rd_buf_text(input);
    const char *before = memrchr(text, '\n', rd_random_below(random, input->size + 1));
    size_t at = before ? before + 1 - text : 0;
    const char *end = memchr(text + at, '\n', input->size - at);

    *size = end ? (size_t)(end + 1 - text) - at : input->size - at;
    return at;
}

static void change_lines(struct rd_buf *input, struct rd_random *random)
{
    struct rd_buf piece = {0};
    size_t size, at = pick_line(input, random, &size);

    switch (rd_random_below(random, 8)) {
    case 0:
        splice(input, at, size, &piece);
        return;
    case 1:
        rd_buf_puts(&piece, "no ");
        __attribute__((fallthrough));
    case 2:
        rd_buf_append(&piece, input->data + at, size);
        at = pick_line(input, random, &size);
        break;
    default:
        put_commands(&piece, random);
    }
    splice(input, at, 0, &piece);
}

bool fuzz_mutate(const struct fuzz_target *target, struct rd_buf *input, struct rd_random *random)
{
    struct rd_buf piece = {0};
    size_t count = 0, size;

    while (target->dictionary && target->dictionary[count])
        count++;
    if (target->commands && (!count || rd_random_below(random, 4))) {
        change_lines(input, random);
        return true;
    }
    if (!count)
        return false;
    fuzz_put(target, target->dictionary[rd_random_below(random, count)], &piece);

    bool is_line = !target->binary && piece.data[piece.size - 1] == '\n';
    size_t at = target->commands || is_line ? pick_line(input, random, &size)
                                            : rd_random_below(random, input->size + 1);
    /* Writing over what is there keeps the lengths around it right. */
    bool overwrites = target->binary && rd_random_below(random, 2);

    rd_buf_reserve(input, 1);
    splice(input, at, overwrites ? RD_MIN(piece.size, input->size - at) : 0, &piece);
    return true;
}
