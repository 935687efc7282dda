/* One message's body. The first byte chooses its type and what the session has negotiated. */
#include "bgpd-sim/wire/community.h"
#include "bgpd-sim/wire/notification.h"
#include "bgpd-sim/wire/open.h"
#include "bgpd-sim/wire/update.h"
#include "tests/fuzz/fuzz.h"

static void read_prefixes(struct bgp_nlri nlri)
{
    struct rd_prefix prefix;
    uint32_t path_id;

    while (nlri.bytes.left)
        fuzz_require(bgp_nlri_next(&nlri, &prefix, &path_id), "checked prefixes can be read");
}

static void pass_on(const struct bgp_attr_set *attrs, bool as4, struct bgp_scratch *scratch)
{
    struct bgp_wire_format format = {.as4 = as4, .sort = BGP_CONFED};
    struct rd_buf out = {0};
    struct bgp_update again;

    bgp_attrs_encode(&out, attrs, BGP_IPV4, &format, scratch);
    bgp_update_decode_attrs(&again, (struct bgp_bytes){out.data, out.size}, &format, scratch);
    fuzz_require(again.verdict == BGP_ACCEPT, "accepted attributes are passed on well-formed");
    fuzz_require(bgp_aspath_length(again.attrs.as_path) == bgp_aspath_length(attrs->as_path),
                 "a path keeps its length");
    bgp_aspath_format(&out, attrs->as_path);
    bgp_communities_format(&out, BGP_STANDARD_COMMUNITY, attrs->communities);
    bgp_communities_format(&out, BGP_EXTENDED_COMMUNITY, attrs->extended_communities);
    bgp_communities_format(&out, BGP_LARGE_COMMUNITY, attrs->large_communities);
    rd_buf_free(&out);
}

static void read_update(struct bgp_bytes body, uint8_t choice)
{
    struct bgp_wire_format format = {
        .as4 = choice & 1, .add_path = choice >> 1 & 3, .sort = (choice >> 3) % 3};
    struct bgp_scratch scratch = {0};
    struct bgp_update update;

    bgp_update_decode(&update, body, &format, &scratch);
    if (update.verdict != BGP_RESET_SESSION) {
        read_prefixes(update.withdrawn);
        read_prefixes(update.announced);
        read_prefixes(update.mp_withdrawn);
        read_prefixes(update.mp_announced);
    }
    if (update.verdict <= BGP_DISCARD_ATTRIBUTE) {
        pass_on(&update.attrs, true, &scratch);
        pass_on(&update.attrs, false, &scratch);
    }
    bgp_scratch_free(&scratch);
}

static void run(struct bgp_bytes input)
{
    struct bgp_bytes body = {input.data + 1, input.size - 1};
    char name[BGP_ERROR_TEXT];
    struct bgp_error error;
    struct bgp_open open;

    /* The shortest bodies are those that framing lets through. */
    if (input.data[0] < 0x80) {
        read_update(body, input.data[0]);
    } else if (input.data[0] < 0xc0 && body.size >= 10) {
        bgp_open_read(body, &open, &error);
    } else if (body.size >= 2) {
        error = bgp_notification_read(body);
        bgp_error_name(error.code, error.subcode, name);
        bgp_communication_read(&error);
    }
}

static const char *const seeds[] = {
    "09 " FUZZ_UPDATE4,
    "01 " FUZZ_UPDATE6,
    "00 0000 0031 40010100 400206 0202fdf25ba0 400304 0a000009 c00706 5ba00a000001 "
    "c01106 020100010000 c01208 000100000a000001 00",
    "80 " FUZZ_OPEN,
    "c0 0602 03 627965",
    NULL,
};

const struct fuzz_target fuzz_message = {"message", run, seeds, true, 5000};
