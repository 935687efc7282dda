/* Syntax, matching, arguments and help. */
#include <regex.h>
#include <stdio.h>

#include <rondo/base/random.h>

#include "lib/cli/session_private.h"
#include "tests/cli/harness.h"

/* Prints the command's data and then each argument that it knows of. */
static enum rd_cli_status report(struct rd_cli *cli, const struct rd_args *args)
{
    static const char *const names[] = {"no", "a", "b", "c", "json"};

    rd_cli_printf(cli, "%s", (const char *)rd_args_data(args));
    for (size_t i = 0; i < RD_COUNT(names); i++)
        for (unsigned nth = 0; nth < rd_arg_count(args, names[i]); nth++)
            rd_cli_printf(cli, " %s=%s", names[i], rd_arg_at(args, names[i], nth));
    return RD_CLI_OK;
}

#define REPORTING(name, syntax) RD_COMMAND_FOR(name, "view", syntax, #name, report, #name)
REPORTING(keyword, "pick summary [json]");
REPORTING(longer, "pick summary-only");
REPORTING(number, "pick (-5-100)$a");
REPORTING(address, "pick <A.B.C.D|X:X::X:X>$a");
REPORTING(word, "pick WORD$a");
REPORTING(v4, "family ip A.B.C.D/M$a");
REPORTING(v6, "family ipv6 X:X::X:X/M$a");
REPORTING(apple, "fruit apple pie");
REPORTING(apricot, "fruit apricot <pie|jam>");
REPORTING(bounds, "bounds [{ge (0-32)$a|le (0-32)$b}]");
REPORTING(list, "paths <ASNUM|none>$a... [end$b]");
REPORTING(timers, "[no] timers ![(0-9)$a (0-9)$b]");
REPORTING(shadow, "shadow a [WORD$a]");
REPORTING(random_lines, "r [a|b b] {x|y z} <p|q [p]>... [e]");

RD_COMMAND(typed, "view", "typed ASNUM$as <A.B.C.D/M|WORD>$net LINE...",
           "Typed arguments\nas: The AS\nnet: The network\n")
{
    struct rd_prefix prefix;

    rd_cli_printf(cli, "%jd %s [%s] [%s]", (intmax_t)rd_arg_number(args, "as", -1),
                  rd_arg_prefix(args, "net", &prefix) ? rd_prefix_text(&prefix) : "-",
                  rd_arg_rest(args, "LINE"), rd_args_line(args));
    return RD_CLI_OK;
}

static void every_declaration_is_sound(void **state)
{
    if (rd_cli_check_grammar(rd_cli_out(session)))
        fail_msg("%s", rd_buf_text(rd_cli_out(session)));
}

static void malformed_syntax_is_refused(void **state)
{
    const char *bad[] = {"", "a <b", "a b]", "a <b||c>", "a (9-1)", "a (1-", "a$", "[a>"}, *error;

    for (size_t i = 0; i < RD_COUNT(bad); i++) {
        assert_null(cli_syntax_compile(&(struct rd_command){.syntax = bad[i]}, FORM_BOTH, &error));
        assert_non_null(error);
    }
}

static void the_most_specific_token_wins(void **state)
{
    assert_string_equal(run("pick summary", RD_CLI_OK), "keyword");
    assert_string_equal(run("pi summary-", RD_CLI_OK), "longer");
    assert_string_equal(run("pi sum j", RD_CLI_OK), "keyword json=json");
    assert_string_equal(run("pick -5", RD_CLI_OK), "number a=-5");
    assert_string_equal(run("pick 101", RD_CLI_OK), "word a=101");
    assert_string_equal(run("pick 18446744073709551617", RD_CLI_OK), "word a=18446744073709551617");
    assert_string_equal(run("pick ::1", RD_CLI_OK), "address a=::1");
    assert_string_equal(run("pick Summary", RD_CLI_OK), "word a=Summary");
}

static void abbreviations_must_be_unique_over_the_line(void **state)
{
    assert_contains(run("fruit ap pie", RD_CLI_AMBIGUOUS), "start with \"ap\"");
    assert_string_equal(run("fruit ap jam", RD_CLI_OK), "apricot");
    run("pick sum", RD_CLI_AMBIGUOUS);
    run("family ip 2001:db8::/32", RD_CLI_UNKNOWN);
}

static void errors_name_the_word(void **state)
{
    assert_string_equal(run("nonsense x", RD_CLI_UNKNOWN), "% Unknown command: nonsense x\n");
    assert_contains(run("bounds ge 33", RD_CLI_UNKNOWN), "Unexpected \"33\"; expected (0-32)");
    assert_contains(run("fruit apricot", RD_CLI_INCOMPLETE), "expected jam or pie");
    run("do", RD_CLI_INCOMPLETE);
}

static void groups_take_any_order_but_each_once(void **state)
{
    assert_string_equal(run("bounds", RD_CLI_OK), "bounds");
    assert_string_equal(run("bounds le 2 ge 1", RD_CLI_OK), "bounds a=1 b=2");
    assert_contains(run("bounds le 2 le 3", RD_CLI_UNKNOWN), "Unexpected \"le\"");
}

static void repeats_are_listed(void **state)
{
    assert_string_equal(run("paths 1 no 2.3 e", RD_CLI_OK), "list a=1 a=none a=2.3 b=end");
    run("paths 0", RD_CLI_UNKNOWN);
    run("paths 4294967296", RD_CLI_UNKNOWN);
    run("paths 1.65536", RD_CLI_UNKNOWN);
}

static void no_makes_values_optional(void **state)
{
    assert_string_equal(run("timers 1 2", RD_CLI_OK), "timers a=1 b=2");
    assert_string_equal(run("no timers", RD_CLI_OK), "timers no=no");
    assert_string_equal(run("no timers 1 2", RD_CLI_OK), "timers no=no a=1 b=2");
    run("timers", RD_CLI_INCOMPLETE);
}

static void arguments_are_typed(void **state)
{
    assert_string_equal(run("ty 1.1 10.1.2.3/8  two\t words ", RD_CLI_OK),
                        "65537 10.0.0.0/8 [two words] [typed 1.1 10.1.2.3/8 two words]");
    assert_string_equal(run("shadow a x", RD_CLI_OK), "shadow a=x");
    assert_string_equal(run("shadow a", RD_CLI_OK), "shadow");
    assert_contains(run("ty 7 x y", RD_CLI_OK), "7 - [y]");
}

static void long_lines_are_matched_or_refused(void **state)
{
    struct rd_buf line = {0};

    rd_buf_puts(&line, "paths");
    for (unsigned i = 1; i < CLI_MAX_WORDS; i++)
        rd_buf_puts(&line, " 1");
    run(rd_buf_text(&line), RD_CLI_OK);
    rd_buf_puts(&line, " 1");
    assert_contains(run(rd_buf_text(&line), RD_CLI_FAILED), "more than 1024 words");
    memset(rd_buf_extend(&line, RD_CLI_MAX_LINE), 'x', RD_CLI_MAX_LINE);
    assert_contains(run(rd_buf_text(&line), RD_CLI_FAILED), "longer than 65535 bytes");
    rd_buf_free(&line);
}

static void random_lines_match_as_a_regular_expression_does(void **state)
{
    struct rd_random random = {1};
    unsigned accepted = 0;
    regex_t pattern;

    regcomp(&pattern, "^r( a| b b)?( x| y z| x y z| y z x)( p| q( p)?)+( e)?$", REG_EXTENDED);
    for (unsigned trial = 0; trial < 40000; trial++) {
        char line[32] = "r", *at = line + 1;

        for (unsigned words = rd_random_below(&random, 6); words--;)
            at += sprintf(at, " %c", "abxxyzppqe"[rd_random_below(&random, 10)]);
        rd_buf_clear(rd_cli_out(session));

        bool ours = rd_cli_execute(session, line) == RD_CLI_OK;

        if (ours != !regexec(&pattern, line, 0, NULL, 0))
            fail_msg("%s", line);
        accepted += ours;
    }
    assert_true(accepted > 500);
    regfree(&pattern);
}

static const char *help(const char *line)
{
    rd_buf_clear(rd_cli_out(session));
    cli_help(session, line);
    return rd_buf_text(rd_cli_out(session));
}

static void help_lists_what_may_follow(void **state)
{
    assert_string_equal(help("fruit ap"), "apple\tapple\napricot\tapricot\n");
    assert_string_equal(help("bounds ge 1 "), "<cr>\t\nle\tbounds\n");
    assert_string_equal(help("typed "), "ASNUM\tThe AS\n");
    assert_string_equal(help("typed 1 "), "A.B.C.D/M\tThe network\nWORD\tThe network\n");
    assert_string_equal(help("pick summary j"), "json\tJavaScript Object Notation\n");
    assert_contains(help("show version | i"), "include\t");
    run("configure", RD_CLI_OK);
    assert_null(strstr(help(""), "XFRR"));
    assert_contains(help("do sho"), "show\t");
}

int grammar_tests(void)
{
    const struct CMUnitTest tests[] = {
        SESSION_TEST(every_declaration_is_sound),
        SESSION_TEST(malformed_syntax_is_refused),
        SESSION_TEST(the_most_specific_token_wins),
        SESSION_TEST(abbreviations_must_be_unique_over_the_line),
        SESSION_TEST(errors_name_the_word),
        SESSION_TEST(groups_take_any_order_but_each_once),
        SESSION_TEST(repeats_are_listed),
        SESSION_TEST(no_makes_values_optional),
        SESSION_TEST(arguments_are_typed),
        SESSION_TEST(long_lines_are_matched_or_refused),
        SESSION_TEST(random_lines_match_as_a_regular_expression_does),
        SESSION_TEST(help_lists_what_may_follow),
    };

    return cmocka_run_group_tests_name("grammar", tests, NULL, NULL);
}
