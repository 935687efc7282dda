/* One message's body. The first byte chooses its type and what the session has negotiated. */
#include <string.h>

#include "bgpd-sim/wire/community.h"
#include "bgpd-sim/wire/message.h"
#include "bgpd-sim/wire/notification.h"
#include "bgpd-sim/wire/open.h"
#include "bgpd-sim/wire/update.h"
#include "tests/fuzz/fuzz.h"

static bool is_sound(const struct bgp_update *update)
{
    return update->verdict <= BGP_DISCARD_ATTRIBUTE;
}

/* Appends the prefixes in the one form that we write. */
static void copy_prefixes(struct bgp_nlri nlri, struct rd_buf *out)
{
    struct rd_prefix prefix;
    uint32_t path_id;

    while (nlri.bytes.left) {
        fuzz_require(bgp_nlri_next(&nlri, &prefix, &path_id), "checked prefixes can be read");
        rd_buf_put32(out, path_id);
        bgp_nlri_put(out, &prefix);
    }
}

static void read_back(struct bgp_bytes stream, const struct bgp_wire_format *format,
                      struct bgp_scratch *scratch, struct rd_buf *prefixes)
{
    struct bgp_bytes message;
    struct bgp_update update;
    struct bgp_error error;

    for (; stream.size; stream.data += message.size, stream.size -= message.size) {
        fuzz_require(bgp_message_frame(stream, false, &message, &error) == BGP_FRAME_WHOLE,
                     "we write whole messages");
        bgp_update_decode(&update, bgp_message_body(message), format, scratch);
        fuzz_require(update.verdict == BGP_ACCEPT, "we write sound UPDATEs");
        copy_prefixes(update.withdrawn, prefixes);
        copy_prefixes(update.announced, prefixes);
        copy_prefixes(update.mp_withdrawn, prefixes);
        copy_prefixes(update.mp_announced, prefixes);
    }
}

/* Announces the prefixes, or without `attrs` withdraws them. */
static void pass_on_prefixes(struct bgp_nlri nlri, const struct bgp_attr_set *attrs,
                             const struct bgp_wire_format *format, struct bgp_scratch *scratch)
{
    struct rd_buf out = {0}, written = {0}, read = {0};
    struct bgp_update_writer writer = {&out, *format, nlri.family, .max_size = BGP_MAX_MESSAGE};
    struct rd_prefix prefix;
    uint32_t path_id;

    copy_prefixes(nlri, &written);
    if (written.size && bgp_update_begin(&writer, attrs, scratch) >= bgp_nlri_size(128, true)) {
        while (nlri.bytes.left && bgp_nlri_next(&nlri, &prefix, &path_id))
            bgp_update_add(&writer, &prefix, path_id);
        bgp_update_flush(&writer);
        read_back((struct bgp_bytes){out.data, out.size}, format, scratch, &read);
        fuzz_require_same(&written, &read, "prefixes are read as they were written");
    }
    rd_buf_free(&writer.encoded);
    rd_buf_free(&out);
    rd_buf_free(&written);
    rd_buf_free(&read);
}

static void pass_on_attributes(const struct bgp_attr_set *attrs, bool as4,
                               struct bgp_scratch *scratch)
{
    struct bgp_wire_format format = {.as4 = as4, .peer_type = BGP_CONFED};
    struct rd_buf first = {0}, second = {0};
    struct bgp_update again;

    bgp_attrs_encode(&first, attrs, BGP_IPV4, &format, scratch);
    bgp_update_decode_attrs(&again, (struct bgp_bytes){first.data, first.size}, &format, scratch);
    fuzz_require(again.verdict == BGP_ACCEPT, "accepted attributes are passed on well-formed");
    fuzz_require(bgp_aspath_length(again.attrs.as_path) == bgp_aspath_length(attrs->as_path),
                 "a path keeps its length");
    /* AS4_PATH carries no confederation segments, so only a 4-byte session loses nothing. */
    bgp_attrs_encode(&second, &again.attrs, BGP_IPV4, &format, scratch);
    if (as4)
        fuzz_require_same(&first, &second, "attributes are read as they were written");
    rd_buf_free(&first);
    rd_buf_free(&second);
}

static void print_communities(enum bgp_community_kind kind, struct bgp_bytes list)
{
    struct rd_buf text = {0};
    uint8_t item[BGP_LARGE_COMMUNITY];

    for (size_t at = 0; at < list.size; at += kind) {
        bgp_community_format(&text, kind, list.data + at);
        fuzz_require(kind == BGP_EXTENDED_COMMUNITY ||
                         (bgp_community_parse(kind, rd_buf_text(&text), item) &&
                          !memcmp(item, list.data + at, kind)),
                     "a community can be typed as it is shown");
        rd_buf_clear(&text);
    }
    rd_buf_free(&text);
}

static void pass_on_routes(const struct bgp_update *update, const struct bgp_wire_format *format,
                           struct bgp_scratch *scratch)
{
    struct bgp_attr_set attrs = update->attrs;

    pass_on_attributes(&attrs, true, scratch);
    pass_on_attributes(&attrs, false, scratch);
    print_communities(BGP_STANDARD_COMMUNITY, attrs.communities);
    print_communities(BGP_EXTENDED_COMMUNITY, attrs.extended_communities);
    print_communities(BGP_LARGE_COMMUNITY, attrs.large_communities);
    pass_on_prefixes(update->announced, &attrs, format, scratch);
    attrs.next_hop = update->mp_next_hop;
    attrs.link_local = update->mp_link_local;
    pass_on_prefixes(update->mp_announced, &attrs, format, scratch);
}

static void read_update(struct bgp_bytes body, uint8_t choice)
{
    struct bgp_wire_format format = {
        .as4 = choice & 1, .add_path = choice >> 1 & 3, .peer_type = (choice >> 3) % 3};
    struct bgp_scratch scratch = {0};
    struct bgp_update update;

    bgp_update_decode(&update, body, &format, &scratch);
    if (update.verdict != BGP_RESET_SESSION) {
        pass_on_prefixes(update.withdrawn, NULL, &format, &scratch);
        pass_on_prefixes(update.announced, NULL, &format, &scratch);
        pass_on_prefixes(update.mp_withdrawn, NULL, &format, &scratch);
        pass_on_prefixes(update.mp_announced, NULL, &format, &scratch);
    }
    if (is_sound(&update))
        pass_on_routes(&update, &format, &scratch);
    bgp_scratch_free(&scratch);
}

/* Attributes alone, so that no outer length has to be right. They win over the usual ones. */
static void read_attributes(struct bgp_bytes attributes, uint8_t choice)
{
    struct rd_buf body = {0};

    fuzz_put_update(&body, attributes, 1);
    read_update((struct bgp_bytes){body.data, body.size}, choice);
    rd_buf_free(&body);
}

static void read_open(struct bgp_bytes body)
{
    struct rd_buf first = {0}, second = {0};
    struct bgp_error error;
    struct bgp_open open;

    if (!bgp_open_read(body, &open, &error))
        return;
    bgp_open_write(&first, &open);
    body = bgp_message_body((struct bgp_bytes){first.data, first.size});
    fuzz_require(bgp_open_read(body, &open, &error), "we write sound OPENs");
    bgp_open_write(&second, &open);
    fuzz_require_same(&first, &second, "an OPEN is read as it was written");
    rd_buf_free(&first);
    rd_buf_free(&second);
}

static void run(struct bgp_bytes input)
{
    struct bgp_bytes body = {input.data + 1, input.size - 1};
    char name[BGP_ERROR_TEXT];
    struct bgp_error error;

    /* The shortest bodies are those that framing lets through. */
    if (input.data[0] < 0x40) {
        read_update(body, input.data[0]);
    } else if (input.data[0] < 0x80) {
        read_attributes(body, input.data[0] & 0x39);
    } else if (input.data[0] < 0xc0 && body.size >= 10) {
        read_open(body);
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
    "41 " FUZZ_EXTRAS,
    "80 " FUZZ_OPEN,
    "80 04 fdf2 00b4 0a000009 ff ff 000e 02 000b 090104 4906 0272320264 6d",
    "c0 0602 03 627965",
    NULL,
};

static const char *const dictionary[] = {FUZZ_ATTRIBUTES, NULL};

const struct fuzz_target fuzz_message = {"message",         run, seeds, dictionary, .binary = true,
                                         .brief_runs = 3000};
