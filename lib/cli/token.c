#include "lib/cli/token.h"

#include <ctype.h>
#include <string.h>

static const char *const spellings[TOKEN_KINDS] = {
    [TOKEN_ASNUM] = "ASNUM",
    [TOKEN_IPV4] = "A.B.C.D",
    [TOKEN_IPV6] = "X:X::X:X",
    [TOKEN_IPV4_PREFIX] = "A.B.C.D/M",
    [TOKEN_IPV6_PREFIX] = "X:X::X:X/M",
};

/* Reads a decimal number and returns what follows it; NULL if there is none, or it overflows. */
static const char *scan_number(const char *text, int64_t *value)
{
    int sign = *text == '-' ? -1 : 1;

    text += sign < 0;
    if (!isdigit((unsigned char)*text))
        return NULL;
    for (*value = 0; isdigit((unsigned char)*text); text++)
        if (__builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, sign * (*text - '0'), value))
            return NULL;
    return text;
}

bool cli_token_parse(const char *text, struct token *token)
{
    *token = (struct token){.text = text, .kind = TOKEN_KEYWORD};
    if (*text == '(') {
        const char *at = scan_number(text + 1, &token->low);

        token->kind = TOKEN_RANGE;
        at = at && *at == '-' ? scan_number(at + 1, &token->high) : NULL;
        return at && !strcmp(at, ")") && token->low <= token->high;
    }
    /* The exception is for the two keywords of FRR's protocol that start with capitals. */
    if (!isupper((unsigned char)*text) || !strncmp(text, "XFRR_", 5))
        return true;
    token->kind = TOKEN_WORD;
    for (enum token_kind kind = TOKEN_ASNUM; kind < TOKEN_WORD; kind++)
        if (!strcmp(text, spellings[kind]))
            token->kind = kind;
    return true;
}

int cli_token_compare(const struct token *a, const struct token *b)
{
    if (a->kind != b->kind)
        return (int)a->kind - (int)b->kind;
    return a->kind <= TOKEN_RANGE ? strcmp(a->text, b->text) : 0;
}

bool cli_word_number(const char *word, enum token_kind kind, int64_t *value)
{
    const char *end = scan_number(word, value);
    int64_t low;

    if (!end || kind != TOKEN_ASNUM)
        return end && !*end;
    if (*end == '.' && *word != '-' && end[1] != '-') {
        end = scan_number(end + 1, &low);
        if (!end || *value > UINT16_MAX || low > UINT16_MAX)
            return false;
        *value = *value << 16 | low;
    }
    return !*end && *value >= 1 && *value <= UINT32_MAX;
}

bool cli_token_accepts(const struct token *token, const char *word)
{
    bool ipv6 = token->kind == TOKEN_IPV6 || token->kind == TOKEN_IPV6_PREFIX;
    struct rd_prefix prefix;
    int64_t value;

    switch (token->kind) {
    case TOKEN_RANGE:
        return cli_word_number(word, TOKEN_RANGE, &value) && value >= token->low &&
               value <= token->high;
    case TOKEN_ASNUM:
        return cli_word_number(word, TOKEN_ASNUM, &value);
    case TOKEN_IPV4:
    case TOKEN_IPV6:
        return ipv6 == !!strchr(word, ':') && rd_addr_parse(word, &prefix.addr);
    case TOKEN_IPV4_PREFIX:
    case TOKEN_IPV6_PREFIX:
        return ipv6 == !!strchr(word, ':') && rd_prefix_parse(word, &prefix);
    default:
        return true;
    }
}

size_t cli_space_size(const char *text)
{
    const uint8_t *at = (const uint8_t *)text;

    switch (at[0]) {
    case ' ':
    case '\t' ... '\r':
    case 0x1a: /* the end of a DOS file */
        return 1;
    case 0xc2: /* U+00A0 */
        return at[1] == 0xa0 ? 2 : 0;
    case 0xe2: /* U+2000 to U+200B, U+202F */
        return at[1] == 0x80 && ((at[2] >= 0x80 && at[2] <= 0x8b) || at[2] == 0xaf) ? 3 : 0;
    case 0xe3: /* U+3000 */
        return at[1] == 0x80 && at[2] == 0x80 ? 3 : 0;
    case 0xef: /* a byte-order mark, also where two files were joined */
        return at[1] == 0xbb && at[2] == 0xbf ? 3 : 0;
    default:
        return 0;
    }
}

bool cli_split(char *line, struct cli_words *words)
{
    bool in_word = false;

    words->count = 0;
    while (*line) {
        size_t space = cli_space_size(line);

        if (space) {
            *line = '\0';
        } else if (!in_word) {
            if (words->count == CLI_MAX_WORDS)
                return false;
            words->word[words->count++] = line;
        }
        in_word = !space;
        line += space ? space : 1;
    }
    return true;
}

void cli_join(struct rd_buf *out, const char *const *word, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        if (i)
            rd_buf_put8(out, ' ');
        rd_buf_puts(out, word[i]);
    }
}
