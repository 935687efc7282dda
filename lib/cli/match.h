/* Matching the words of a line against a mode's commands. */
#ifndef RONDO_CLI_MATCH_H
#define RONDO_CLI_MATCH_H

#include "lib/cli/grammar.h"

/* A word goes by its token, its token's name and the names of the groups that it starts. */
#define CLI_MAX_BINDINGS (3 * CLI_MAX_WORDS)

struct binding {
    const char *name;
    unsigned word;
};

/* Large, but only as much of it is touched as the line is long. */
struct rd_args {
    const struct rd_command *command;
    const char *const *word;
    unsigned count, binding_count;
    struct joined **joined; /* strings made for the handler */
    const struct token *token[CLI_MAX_WORDS];
    struct binding bindings[CLI_MAX_BINDINGS];
};

/* Why a line did not match. */
struct mismatch {
    enum rd_cli_status status; /* RD_CLI_OK if it did */
    unsigned word;             /* the first that does not fit; their count if one is missing */
    const struct state *state; /* what could have stood there */
};

/* Fills `args` if the words are a command of this mode. They must outlive it. */
struct mismatch cli_match(const struct rd_cli_mode *mode, const char *const *word, unsigned count,
                          struct rd_args *args);

/* Told of a place that may come next, or with a NODE_END that the command may end. */
typedef void cli_successor(const struct place *place, void *context);
/* Visits what may follow the words. */
void cli_match_successors(const struct rd_cli_mode *mode, const char *const *word, unsigned count,
                          cli_successor *visit, void *context);

/* Frees the strings that rd_arg_rest() and rd_args_line() made. */
void cli_args_free_joined(struct joined *joined);

#endif
