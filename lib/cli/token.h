/* The tokens of a command's syntax, and the words of a typed line. */
#ifndef RONDO_CLI_TOKEN_H
#define RONDO_CLI_TOKEN_H

#include <rondo/cli/command.h>

#define CLI_MAX_WORDS 1024

/* In the order in which they are preferred. */
enum token_kind {
    TOKEN_KEYWORD,
    TOKEN_RANGE,
    TOKEN_ASNUM,
    TOKEN_IPV4,
    TOKEN_IPV6,
    TOKEN_IPV4_PREFIX,
    TOKEN_IPV6_PREFIX,
    TOKEN_WORD,
    TOKEN_KINDS
};

struct token {
    const char *text;
    int64_t low, high; /* of a range */
    enum token_kind kind;
};

struct cli_words {
    unsigned count;
    const char *word[CLI_MAX_WORDS];
};

/* Classifies a token of a syntax. False if it is a malformed range. */
bool cli_token_parse(const char *text, struct token *token);
/* Zero if both accept the same words. Keywords sort first, by name. */
int cli_token_compare(const struct token *a, const struct token *b);
/* Whether a token other than a keyword accepts `word`. */
bool cli_token_accepts(const struct token *token, const char *word);
/* The value of a word that a range or an ASNUM accepts. */
bool cli_word_number(const char *word, enum token_kind kind, int64_t *value);

/* The bytes in the white space character that `text` starts with, no-break ones included; or 0. */
size_t cli_space_size(const char *text);
/* Splits `line` in place. False if there are too many words. */
bool cli_split(char *line, struct cli_words *words);
/* Appends words with a space between them. */
void cli_join(struct rd_buf *out, const char *const *word, unsigned count);

#endif
