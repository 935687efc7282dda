/*
 * Declaring commands and modes, and reading a command's arguments.
 *
 *     RD_COMMAND(show_pool, "view", "show pool WORD$name [limit (1-100)$limit] [json]",
 *                "Address pools\n" "name: The pool's name\n")
 *     {
 *         struct server *server = rd_cli_instance(cli);
 *         rd_cli_printf(cli, "%s\n", rd_arg(args, "name"));
 *         return RD_CLI_OK;
 *     }
 *
 * Syntax:
 *     keyword              anything not below; users may shorten it
 *     (1-100)              a number in a range; bounds may be negative
 *     ASNUM                an AS number from 1, plain or dotted
 *     A.B.C.D  X:X::X:X    an address; with /M, a prefix
 *     WORD                 any word: every other token that starts with a capital
 *     <a|b c>  [a|b c]     one alternative; one or none
 *     {a|b c}              one or more alternatives, in any order, each once
 *     ![a]                 required, but optional when the leading `[no]` was typed
 *     X...  <a|b>...       one or more times; `LINE...` is the rest of the line
 *     X$name  <a|b>$name   names a token, or the first word that a group matches
 * Where several commands fit, the first word that differs decides: a whole keyword beats a
 * shortened one, which beats a number or address, which beats a WORD.
 *
 * Help: the first line describes the command. Each further line is "KEY: text", where KEY is a
 * token or its name. A token with no line takes another command's for the same place, then the
 * glossary's, then the first line. A command whose help is NULL is hidden from `?` and Tab.
 *
 * Declarations register themselves when their file is loaded; the grammar is compiled on first
 * use. Link a static archive that holds commands with --whole-archive. The grammar belongs to
 * the process, and is used from one pthread.
 */
#ifndef RONDO_CLI_COMMAND_H
#define RONDO_CLI_COMMAND_H

#include <rondo/base/addr.h>
#include <rondo/base/buf.h>

RD_BEGIN_DECLS

/* The numbers are those of FRR's vty protocol. */
enum rd_cli_status {
    RD_CLI_OK = 0,
    RD_CLI_WARNING = 1, /* such as a failed look-up: `vtysh -c` carries on and exits 0 */
    RD_CLI_UNKNOWN = 2,
    RD_CLI_AMBIGUOUS = 3,
    RD_CLI_INCOMPLETE = 4,
    RD_CLI_FAILED = 13,
    RD_CLI_LATER = 256, /* after rd_cli_stream() or rd_cli_defer() */
};

struct rd_cli;
struct rd_args;

typedef enum rd_cli_status rd_cli_handler(struct rd_cli *cli, const struct rd_args *args);

struct rd_command {
    /*
     * Mode names, separated by spaces. "view" commands also work in "enable" mode, and both
     * kinds after `do`. "config" is the top of the configuration. "*" is every mode.
     */
    const char *modes;
    const char *syntax;
    const char *help;
    rd_cli_handler *handler;
    const void *data; /* for rd_args_data(), so that one handler can serve a table of commands */
    struct rd_command *next;
};

/* Declares a command. The handler's body follows, with parameters `cli` and `args`. */
#define RD_COMMAND(name, modes, syntax, help)                        \
    static rd_cli_handler name;                                      \
    RD_COMMAND_FOR(name##_command, modes, syntax, help, name, NULL); \
    static enum rd_cli_status name(struct rd_cli *cli,               \
                                   const struct rd_args *args __attribute__((unused)))

/* Declares a command for a handler that exists already. */
#define RD_COMMAND_FOR(name, modes, syntax, help, handler, data)                \
    static struct rd_command name = {modes, syntax, help, handler, data, NULL}; \
    RD_CLI_AT_LOAD(name, rd_command_register)

struct rd_cli_mode {
    const char *name;
    const char *parent; /* "config", or a mode below it */
    const char *prompt; /* "config-router" gives HOST(config-router)# */
    struct rd_cli_mode *next;
};

/* Declares a configuration mode. It has `exit`, `end` and `do`. Enter it with rd_cli_enter(). */
#define RD_CLI_MODE(variable, name, parent, prompt)                    \
    static struct rd_cli_mode variable = {name, parent, prompt, NULL}; \
    RD_CLI_AT_LOAD(variable, rd_cli_mode_register)

struct rd_cli_glossary {
    const char *lines;
    struct rd_cli_glossary *next;
};

/* Declares "KEY: text" lines of help for words that many commands share. */
#define RD_CLI_GLOSSARY(variable, lines)                    \
    static struct rd_cli_glossary variable = {lines, NULL}; \
    RD_CLI_AT_LOAD(variable, rd_cli_glossary_register)

/* What the macros use. A registered structure must last as long as the process. */
#define RD_CLI_AT_LOAD(variable, call)                             \
    __attribute__((constructor)) static void variable##_load(void) \
    {                                                              \
        call(&(variable));                                         \
    }                                                              \
    struct rd_cli
void rd_command_register(struct rd_command *command);
void rd_cli_mode_register(struct rd_cli_mode *mode);
void rd_cli_glossary_register(struct rd_cli_glossary *glossary);

/* For a daemon's tests: describes each bad syntax, unknown mode and duplicate, and counts them. */
unsigned rd_cli_check_grammar(struct rd_buf *report);
/* Frees the compiled grammar. It is compiled again when next needed. */
void rd_cli_free_grammar(void);

/*
 * Arguments go by their $name, and also by their token as the syntax spells it: "json", "no",
 * "A.B.C.D". In `port (1-9)$port` the name wins. They last until the handler returns.
 */

/* The word typed, or a keyword in full; NULL if absent. */
const char *rd_arg(const struct rd_args *args, const char *name);
/* Whether it was typed. */
bool rd_arg_has(const struct rd_args *args, const char *name);
/* The value of a range or ASNUM; `absent` if there is none, or if a keyword was typed instead. */
int64_t rd_arg_number(const struct rd_args *args, const char *name, int64_t absent);
/* False if absent or of another kind, as in <A.B.C.D|WORD>$peer. A prefix loses its host bits. */
bool rd_arg_addr(const struct rd_args *args, const char *name, struct rd_addr *addr);
bool rd_arg_prefix(const struct rd_args *args, const char *name, struct rd_prefix *prefix);
/* For a repeated argument: how many there are, and each of them from 0. */
unsigned rd_arg_count(const struct rd_args *args, const char *name);
const char *rd_arg_at(const struct rd_args *args, const char *name, unsigned index);
int64_t rd_arg_number_at(const struct rd_args *args, const char *name, unsigned index,
                         int64_t absent);
/* The line from this argument on, with one space between words; NULL if absent. */
const char *rd_arg_rest(const struct rd_args *args, const char *name);
/* The whole line, with keywords in full and one space between words. */
const char *rd_args_line(const struct rd_args *args);
/* The command's `data`. */
const void *rd_args_data(const struct rd_args *args);

RD_END_DECLS

#endif
