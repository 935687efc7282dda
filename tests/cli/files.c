/* Configuration files: modes, encodings, rejections and other daemons' lines. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/cli/text.h"
#include "tests/cli/harness.h"

/* A line for each command that reached a handler: its mode, its block and its text. */
static char reached[4096];

static enum rd_cli_status record(struct rd_cli *cli, const struct rd_args *args)
{
    size_t size = strlen(reached);

    snprintf(reached + size, sizeof(reached) - size, "%s %s: %s\n", rd_cli_mode(cli),
             rd_cli_context(cli, "bgp"), rd_args_line(args));
    return RD_CLI_OK;
}

RD_CLI_MODE(bgp_mode, "bgp", "config", "config-router");
RD_CLI_MODE(family_mode, "family", "bgp", "config-router-af");
RD_COMMAND_FOR(network, "bgp family", "network A.B.C.D/M", "", record, NULL);
RD_COMMAND_FOR(describe, "bgp", "neighbor WORD description LINE...", "", record, NULL);

RD_COMMAND(router, "config", "router bgp ASNUM$as", "")
{
    if (rd_arg_number(args, "as", 0) == 13)
        return rd_cli_fail(cli, "Unlucky");
    rd_cli_enter(cli, "bgp", rd_arg(args, "as"));
    return RD_CLI_OK;
}

RD_COMMAND(family, "bgp", "address-family ipv4", "")
{
    rd_cli_enter(cli, "family", NULL);
    return RD_CLI_OK;
}

RD_COMMAND(filter, "config", "ip prefix-list WORD permit A.B.C.D/M", "")
{
    return rd_cli_warn(cli, "Just so you know");
}

static const char *load_bytes(const char *text, size_t size, enum rd_batch kind,
                              enum rd_cli_status status)
{
    struct rd_buf *out = rd_cli_out(session);

    reached[0] = '\0';
    rd_buf_clear(out);
    if (rd_cli_load_text(session, "f", text, size, kind) != status)
        fail_msg("the status is not %d: %s", status, rd_buf_text(out));
    assert_string_equal(rd_cli_mode(session), "enable");
    return rd_buf_text(out);
}

static const char *load(const char *text, enum rd_cli_status status)
{
    return load_bytes(text, strlen(text), RD_BATCH_MERGE, status);
}

/* The running configuration, from after the settings. */
static const char *kept(void)
{
    return strstr(run("show running-config", RD_CLI_OK), "!\n") + 2;
}

static void lines_are_retried_in_enclosing_modes(void **state)
{
    load("router bgp 1\naddress-family ipv4\n!\nnetwork 1.0.0.0/8\nneighbor x description y\n"
         "network 2.0.0.0/8\nhostname h\nend\nexit\nrouter bgp 2\nnet 3.0.0.0/8",
         RD_CLI_OK);
    assert_string_equal(reached, "family 1: network 1.0.0.0/8\nbgp 1: neighbor x description y\n"
                                 "bgp 1: network 2.0.0.0/8\nbgp 2: network 3.0.0.0/8\n");
    assert_string_equal(rd_settings_hostname(rd_cli_settings(session)), "h");
}

static void every_bad_line_is_reported(void **state)
{
    const char *said = load("router bgp 1\n netwrok 1.0.0.0/8\n network 1.0.0.0/33\n network\n"
                            "hostname -x\n network \x1b[0m\n network 2.0.0.0/8\n"
                            "ip prefix-list a permit 1.0.0.0/8\nip prefix-list a permit x\n",
                            RD_CLI_FAILED);

    assert_contains(said, "f:2: Unknown command: netwrok 1.0.0.0/8 -- Unexpected \"netwrok\"\n");
    assert_contains(said, "f:3: Unknown command: network 1.0.0.0/33 -- Unexpected \"1.0.0.0/33\"");
    assert_contains(said, "f:4: Command incomplete");
    assert_contains(said, "f:5: \"-x\" must start");
    assert_contains(said, "f:6: Control character 0x1b in column 10\n");
    assert_contains(said, "f, line 8: note: Just so you know\nf:9: ");
    assert_string_equal(reached, "bgp 1: network 2.0.0.0/8\n");
    assert_string_equal(kept(), "");
}

static void a_refused_block_does_not_spill_into_the_one_before(void **state)
{
    load("router bgp 1\nrouter bgp 13\n network 1.0.0.0/8\n"
         "router bgp 1\nrouter bgp 1 view x\n network 2.0.0.0/8\n",
         RD_CLI_FAILED);
    assert_string_equal(reached, "");
}

static void every_way_of_saving_reads_alike(void **state)
{
    static const char *const texts[] = {
        "router bgp 1\n neighbor x description Zürich €5\n",
        "router bgp 1\r\n\tneighbor\tx description Zürich €5  \r\n\x1a",
        "router bgp 1\r neighbor x description Zürich €5",
        "router\u00a0bgp 1\r\r\n\u00a0neighbor x description Zürich\u00a0€5",
        ("r1# sh run\nBuilding configuration...\n\nCurrent configuration:\n!\nconf t\n"
         "router bgp 1\n neighbor x description Zürich €5\nend\nr1#\n"),
    };

    for (size_t i = 0; i < RD_COUNT(texts); i++) {
        assert_string_equal(load(texts[i], RD_CLI_OK), "");
        assert_string_equal(reached, "bgp 1: neighbor x description Zürich €5\n");
    }
    assert_string_equal(load("\ufeffrouter bgp 1\n", RD_CLI_OK), "");
}

static void what_is_not_text_is_refused(void **state)
{
    assert_string_equal(load_bytes("\x1f\x8b\x08\0\0\0", 6, RD_BATCH_REPLACE, RD_CLI_FAILED),
                        "f:1: " CLI_NOT_UTF8 "\n");
    assert_contains(load_bytes("\xff\xfeh\0o", 5, RD_BATCH_MERGE, RD_CLI_FAILED),
                    "f:1: This is not UTF-8");
    assert_contains(load_bytes("\xff\xfe\n\0h", 5, RD_BATCH_MERGE, RD_CLI_FAILED), "f:1: This is");
    assert_string_equal(load("!\npassword caf\xe9\n", RD_CLI_FAILED), "f:2: " CLI_NOT_UTF8 "\n");
    assert_contains(load_bytes("!\nhostname a\0b\n", 15, RD_BATCH_MERGE, RD_CLI_FAILED),
                    "f:2: Control character 0x00");
}

static void other_daemons_lines_are_kept_and_never_reach_ours(void **state)
{
    static const char saved[] =
        "ip forwarding\n"
        "interface eth0\n ip address 10.0.0.1/24\n no ipv6 nd suppress-ra\n link-params\n"
        "  metric 5\n exit-link-params\n !\nexit\n!\n"
        "ip route 0.0.0.0/0 10.0.0.2\n"
        "router ospf\n network 10.0.0.0/8 area 0\n redis conn\nexit\n!\n"
        "router rip\n network 11.0.0.0/8\nexit\n!\n"
        "bfd\n peer 10.0.0.2\n  no shutdown\n exit\n !\n peer 10.0.0.3\n  no shutdown\n exit\n !\n"
        "exit\n!\n"
        "vrf red\n ip route 1.0.0.0/8 Null0\nexit-vrf\n!\n";

    load("ip forwarding\nint eth0\nip address 10.0.0.1/24\nno ipv6 nd suppress-ra\nlink-params\n"
         "metric 5\nip route 0.0.0.0/0 10.0.0.2\nrouter bgp 1\nrouter ospf\n"
         "network 10.0.0.0/8 area 0\nredis conn\nrouter rip\nnetwork 11.0.0.0/8\n"
         "bfd\npeer 10.0.0.2\nno shutdown\npeer 10.0.0.3\nno shutdown\n"
         "vrf red\nip route 1.0.0.0/8 Null0\nrouter bgp 1\nnetwork 12.0.0.0/8\n",
         RD_CLI_OK);
    assert_string_equal(reached, "bgp 1: network 12.0.0.0/8\n");
    assert_string_equal(kept(), saved);
    load(saved, RD_CLI_OK);
    assert_string_equal(kept(), saved);
    load("no ip forwarding\nno interface eth0\nno bfd\nno vrf red\nno router rip\nno router ospf\n",
         RD_CLI_OK);
    assert_string_equal(kept(), "ip route 0.0.0.0/0 10.0.0.2\n");
    assert_string_equal(
        load("enable\nconf t\nint a\nip add 1.1.1.1/8\nno ip add 1.1.1.1/8\n", RD_CLI_OK), "");
}

static void a_foreign_block_does_not_swallow_mistakes(void **state)
{
    rd_settings_skip_bad_lines(rd_cli_settings(session), true);

    const char *said = load("interface a\n brand-new thing\nruoter bgp 1\n router bgp x\n"
                            "vrf b\nrouter bgp x\n",
                            RD_CLI_FAILED);

    assert_contains(said, "f, line 2: note: \"brand-new\"");
    assert_contains(said, "f:3: ");
    assert_contains(said, "f:4: ");
    assert_contains(said, "f:6: ");
    assert_string_equal(kept(), "interface a\n brand-new thing\nexit\n!\nvrf b\nexit-vrf\n!\n");
}

static void our_blocks_lose_no_line_to_other_daemons(void **state)
{
    assert_contains(load("router bgp 1\n password x\n", RD_CLI_FAILED), "f:2: ");
    assert_contains(load("router bgp 1\n bfd\n", RD_CLI_FAILED), "f:2: ");
    assert_contains(load("router bgp 1\nbfd\n neighbor x description y\n", RD_CLI_FAILED), "f:3: ");
    assert_contains(load("  bfd\n  ip prefx-list a permit any\n", RD_CLI_FAILED), "f:2: ");
    assert_string_equal(load("  router bgp 1\n  password x\n", RD_CLI_OK), "");
}

static void other_daemons_lines_are_kept_only_if_asked(void **state)
{
    rd_settings_keep_foreign_lines(rd_cli_settings(session), false);
    assert_contains(load("router rip\n version 2\n", RD_CLI_FAILED), "f:2: Unknown command: this");
    assert_contains(load("ip forwarding\n", RD_CLI_FAILED), "set keeps_foreign_lines");
    assert_string_equal(kept(), "");
}

RD_COMMAND(act, "family", "act WORD", "")
{
    return rd_cli_postpone(cli) ? RD_CLI_OK : record(cli, args);
}

static void a_refused_file_changes_nothing(void **state)
{
    static const char text[] =
        "hostname new\nip forwarding\nrouter bgp 7\naddress-family ipv4\nact now\noops\n";
    struct rd_settings *settings = rd_cli_settings(session);

    load("hostname old\nagentx\n", RD_CLI_OK);
    for (enum rd_batch kind = RD_BATCH_MERGE; kind <= RD_BATCH_CHECK; kind++) {
        assert_contains(load_bytes(text, strlen(text), kind, RD_CLI_FAILED), "f:6: ");
        assert_string_equal(reached, "");
        assert_string_equal(rd_settings_hostname(settings), "old");
        assert_string_equal(kept(), "agentx\n");
    }
    rd_settings_skip_bad_lines(settings, true);
    assert_contains(load(text, RD_CLI_FAILED), "f:6: ");
    assert_string_equal(reached, "family 7: act now\n");
    assert_string_equal(rd_settings_hostname(settings), "new");
    assert_string_equal(kept(), "agentx\nip forwarding\n");
}

static void replacing_forgets_what_the_file_dropped(void **state)
{
    const struct rd_settings *settings = rd_cli_settings(session);

    load("frr version 7.3.1-x\nfrr defaults datacenter\ndomainname d\nip forwarding\n", RD_CLI_OK);
    assert_int_equal(rd_settings_version(settings), 703);
    assert_true(rd_settings_datacenter(settings));
    load_bytes("agentx", 6, RD_BATCH_REPLACE, RD_CLI_OK);
    assert_int_equal(rd_settings_version(settings), 804);
    assert_false(rd_settings_datacenter(settings));
    assert_null(rd_settings_domainname(settings));
    assert_string_equal(kept(), "agentx\n");
}

static void a_file_is_loaded_by_its_path(void **state)
{
    char path[] = "/tmp/rondo-test-XXXXXX";
    int fd = mkstemp(path);

    assert_true(dprintf(fd, "router bgp 1\n network 10.0.0.0/8\n") > 0);
    close(fd);
    reached[0] = '\0';
    assert_int_equal(rd_cli_load_file(session, path, RD_BATCH_MERGE), RD_CLI_OK);
    assert_string_equal(reached, "bgp 1: network 10.0.0.0/8\n");
    unlink(path);
    assert_int_equal(rd_cli_load_file(session, path, RD_BATCH_MERGE), RD_CLI_FAILED);
    assert_contains(rd_buf_text(rd_cli_out(session)), path);
}

static void a_session_turns_to_another_instance(void **state)
{
    int other;

    rd_cli_set_instance(session, &other, "other");
    assert_ptr_equal(rd_cli_instance(session), &other);
    rd_cli_set_instance(session, NULL, "none");
}

int file_tests(void)
{
    const struct CMUnitTest tests[] = {
        SESSION_TEST(lines_are_retried_in_enclosing_modes),
        SESSION_TEST(every_bad_line_is_reported),
        SESSION_TEST(a_refused_block_does_not_spill_into_the_one_before),
        SESSION_TEST(every_way_of_saving_reads_alike),
        SESSION_TEST(what_is_not_text_is_refused),
        SESSION_TEST(other_daemons_lines_are_kept_and_never_reach_ours),
        SESSION_TEST(a_foreign_block_does_not_swallow_mistakes),
        SESSION_TEST(our_blocks_lose_no_line_to_other_daemons),
        SESSION_TEST(other_daemons_lines_are_kept_only_if_asked),
        SESSION_TEST(a_refused_file_changes_nothing),
        SESSION_TEST(a_file_is_loaded_by_its_path),
        SESSION_TEST(a_session_turns_to_another_instance),
        SESSION_TEST(replacing_forgets_what_the_file_dropped),
    };

    return cmocka_run_group_tests_name("files", tests, NULL, NULL);
}
