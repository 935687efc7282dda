/*
 * Recursive descent from a syntax string to a Thompson automaton. Each rule is given the node to
 * hang its part on, and returns the node that the next part hangs on.
 */
#include "lib/cli/syntax.h"

#include <string.h>

#include <rondo/base/mem.h>

RD_MTYPE(syntax_memory, "cli", "Command syntax");

struct compiler {
    const char *at;
    const char *error;
    enum syntax_form form;
    struct rd_buf strings;
    uint16_t count;
    struct syntax_node nodes[SYNTAX_MAX_NODES];
};

static uint16_t sequence(struct compiler *c, uint16_t tail);

static void fail(struct compiler *c, const char *error)
{
    if (!c->error)
        c->error = error;
    c->at = "";
}

static bool take(struct compiler *c, const char *text)
{
    size_t size = strlen(text);

    if (strncmp(c->at, text, size) != 0)
        return false;
    c->at += size;
    return true;
}

static uint16_t new_node(struct compiler *c, enum node_kind kind)
{
    if (c->count == SYNTAX_MAX_NODES) {
        fail(c, "too long");
        return 0;
    }
    c->nodes[c->count] = (struct syntax_node){.kind = kind};
    return c->count++;
}

static uint16_t append(struct compiler *c, uint16_t tail, enum node_kind kind)
{
    uint16_t node = new_node(c, kind);

    c->nodes[tail].next = node;
    return node;
}

/* Copies a token or a name to the strings, and returns its offset. */
static uint16_t word(struct compiler *c)
{
    size_t size = strcspn(c->at, " \n<>[]{}|$");
    size_t offset = c->strings.size;

    if (size > 3 && !strncmp(c->at + size - 3, "...", 3))
        size -= 3;
    if (!size || offset + size >= UINT16_MAX) {
        fail(c, "a token or a name is missing");
        return 0;
    }
    rd_buf_append(&c->strings, c->at, size);
    rd_buf_put8(&c->strings, 0);
    c->at += size;
    return offset;
}

static uint16_t token(struct compiler *c, uint16_t tail)
{
    uint16_t node = append(c, tail, NODE_TOKEN), text = word(c);
    struct token parsed;

    if (!cli_token_parse((const char *)c->strings.data + text, &parsed))
        fail(c, "a range is malformed");
    c->nodes[node].text = text;
    c->nodes[node].token_kind = parsed.kind;
    return node;
}

/* Each alternative's `head` becomes a fork when another follows it. */
static uint16_t alternatives(struct compiler *c, uint16_t tail, const char *closer, bool once)
{
    uint16_t head = append(c, tail, NODE_PASS), join = new_node(c, NODE_PASS);

    for (;;) {
        tail = sequence(c, once ? append(c, head, NODE_ONCE) : head);
        c->nodes[tail].next = join;
        if (!take(c, "|"))
            break;
        c->nodes[head].kind = NODE_FORK;
        c->nodes[head].other = new_node(c, NODE_PASS);
        head = c->nodes[head].other;
    }
    if (!take(c, closer))
        fail(c, "a group is not closed");
    return join;
}

static uint16_t repeat(struct compiler *c, uint16_t first, uint16_t tail)
{
    uint16_t fork = append(c, tail, NODE_FORK);

    c->nodes[fork].next = first;
    c->nodes[fork].other = new_node(c, NODE_PASS);
    return c->nodes[fork].other;
}

static uint16_t element(struct compiler *c, uint16_t tail)
{
    if (c->form == FORM_POSITIVE && take(c, "[no]"))
        return tail;

    bool required = c->form == FORM_NEGATIVE && !strncmp(c->at, "[no]", 4);

    if (take(c, "!"))
        required = c->form == FORM_POSITIVE;

    bool optional = *c->at == '[' && !required, repeats = false;
    uint16_t bypass = optional ? append(c, tail, NODE_FORK) : tail, first = bypass;

    if (*c->at && strchr("<[{", *c->at)) {
        char opener = *c->at++;

        first = append(c, first, NODE_PASS);
        repeats = opener == '{';
        tail = alternatives(c, first, repeats ? "}" : opener == '<' ? ">" : "]", repeats);
    } else {
        first = tail = token(c, first);
    }
    repeats |= take(c, "...");
    if (take(c, "$"))
        c->nodes[first].name = word(c);
    if (take(c, "...") || repeats)
        tail = repeat(c, first, tail);
    if (optional) {
        tail = append(c, tail, NODE_PASS);
        c->nodes[bypass].other = tail;
    }
    return tail;
}

static uint16_t sequence(struct compiler *c, uint16_t tail)
{
    bool empty = true;

    for (c->at += strspn(c->at, " \n"); *c->at && !strchr("|>]}", *c->at); empty = false) {
        tail = element(c, tail);
        c->at += strspn(c->at, " \n");
    }
    if (empty)
        fail(c, "an alternative is empty");
    return tail;
}

static void mark_shadowed(struct compiler *c)
{
    const char *strings = (const char *)c->strings.data;

    for (const struct syntax_node *named = c->nodes; named < c->nodes + c->count; named++)
        for (struct syntax_node *node = c->nodes; named->name && node < c->nodes + c->count; node++)
            if (node->text && !strcmp(strings + node->text, strings + named->name))
                node->shadowed = true;
}

struct syntax *cli_syntax_compile(const struct rd_command *command, enum syntax_form form,
                                  const char **error)
{
    struct syntax *syntax = NULL;
    struct compiler c;

    c.at = command->syntax;
    c.error = NULL;
    c.form = form;
    c.strings = (struct rd_buf){0};
    c.count = 0;
    rd_buf_put8(&c.strings, 0);
    append(&c, sequence(&c, new_node(&c, NODE_PASS)), NODE_END);
    if (*c.at)
        fail(&c, "a group is closed but was not opened");
    if (!c.error) {
        size_t size = c.count * sizeof(c.nodes[0]);

        mark_shadowed(&c);
        syntax = rd_alloc(&syntax_memory, sizeof(*syntax) + size + c.strings.size);
        syntax->command = command;
        syntax->count = c.count;
        memcpy(syntax->nodes, c.nodes, size);
        memcpy(&syntax->nodes[c.count], c.strings.data, c.strings.size);
    }
    rd_buf_free(&c.strings);
    *error = c.error;
    return syntax;
}

void cli_syntax_free(struct syntax *syntax)
{
    rd_free(&syntax_memory, syntax);
}
