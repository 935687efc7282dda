/* A command's syntax, compiled to a small automaton. */
#ifndef RONDO_CLI_SYNTAX_H
#define RONDO_CLI_SYNTAX_H

#include "lib/cli/token.h"

#define SYNTAX_MAX_NODES 1024

enum node_kind {
    NODE_TOKEN, /* takes a word */
    NODE_PASS,  /* takes none; its name, if it has one, goes to the next word */
    NODE_FORK,  /* goes on to `next`, or else to `other` */
    NODE_ONCE,  /* as NODE_PASS, but only once in a line */
    NODE_END,
};

struct syntax_node {
    uint8_t kind;
    uint8_t token_kind : 7;
    bool shadowed : 1; /* its text is also a $name, which then means only the named word */
    uint16_t next, other;
    uint16_t text, name; /* offsets into the strings; 0 is none */
};

/* Starts at node 0. One block of memory. */
struct syntax {
    const struct rd_command *command;
    uint32_t serial; /* the order of declaration */
    uint16_t count;
    struct syntax_node nodes[];
};

/* A syntax with `![...]` is compiled twice: without its `no`, and with it. */
enum syntax_form {
    FORM_BOTH,
    FORM_POSITIVE,
    FORM_NEGATIVE
};

static inline const char *syntax_string(const struct syntax *syntax, uint16_t offset)
{
    return (const char *)&syntax->nodes[syntax->count] + offset;
}

/* NULL, and the reason in `error`, if the syntax is malformed. */
struct syntax *cli_syntax_compile(const struct rd_command *command, enum syntax_form form,
                                  const char **error);
void cli_syntax_free(struct syntax *syntax);

#endif
