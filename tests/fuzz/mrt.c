/* An MRT file, loaded into a router that has neighbors, shown and unloaded. */
#include "bgpd-sim/mrt/mrt.h"
#include "tests/fuzz/world.h"

static void run(struct bgp_bytes input)
{
    struct rd_buf line = {0};
    struct world world;

    world_start(&world, 0);
    /* The first record's timestamp, which is not used, chooses what is done. */
    rd_buf_printf(&line, "bgp load mrt %s%s", fuzz_file(input),
                  input.data[0] & 1 ? " peer 10.0.0.9" : "");
    fuzz_command(world.cli, rd_buf_text(&line));
    network_run(world.network, rd_msec(100));
    if (input.data[0] & 2)
        world_show(&world);
    bgp_mrt_unload(world.router, NULL);
    world_require_no_trace(&world);
    network_free(world.network);
    rd_buf_free(&line);
}

#define MRT_SESSION "0000fdf2 0000fde9 0000 0001 0a000009 0a000001 "

static const char *const seeds[] = {
    "02000000 000d 0001 00000015 0a000001 0000 0001 02 0a000009 0a000009 0000fdf2 "
    "00000000 000d 0002 00000084 00000000 18140001 0001 0000 00000000 0072 " FUZZ_PATH
    "400304 0a000009 " FUZZ_EXTRAS "00000000 000d 000a 00000043 00000001 2020010db8 0001 "
    "0000 00000000 00000007 002c 800e11 10 20010db8000000000000000000000009 " FUZZ_PATH,
    "00000000 0010 0004 000000a7 " MRT_SESSION
    "ffffffffffffffffffffffffffffffff 0093 02 " FUZZ_UPDATE4
    "00000000 0011 0005 0000001c 00000000 " MRT_SESSION "0006 0001",
    "00000000 000c 0001 00000028 0000 0000 14000100 18 01 00000000 0a000009 fdf2 0012 "
    "40010100 400204 0201fdf2 400304 0a000009",
    "01000000 0010 0009 0000004d 0000fdf2 0000fde9 0000 0001 0a000009 0a000001 "
    "ffffffffffffffffffffffffffffffff 0039 02 0000 001a 40010100 40020c 0201 00000001 0101 00000002"
    " 400304 0a000009 00000007 18140001",
    "00000000 0010 0001 0000003f fdf2 fde9 0000 0002 20010db8000000000000000000000009 "
    "20010db8000000000000000000000001 ffffffffffffffffffffffffffffffff 0017 02 0000 0000",
    "1f8b0800000000000003 6360000301060e000e5a3c8f 0c000000",
    "425a6839 177245385090 00000000",
    NULL,
};

static const char *const dictionary[] = {FUZZ_ATTRIBUTES,
                                         "000c 0002",
                                         "000d 0004",
                                         "000d 0006",
                                         "000d 0008",
                                         "0010 0000",
                                         "0011 0004",
                                         ("00000000 0010 0005 00000018 " MRT_SESSION "0006 0001"),
                                         NULL};

const struct fuzz_target fuzz_mrt = {
    "mrt", run, seeds, dictionary, .binary = true, .brief_runs = 150};
