#include "bgpd-sim/mrt/replay.h"

#include "bgpd-sim/mrt/record.h"
#include "bgpd-sim/mrt/state.h"
#include "bgpd-sim/rib/table/rib.h"
#include "bgpd-sim/session/state.h"
#include "bgpd-sim/wire/update.h"

#define TOO_SHORT "it is shorter than its fields"

struct recorded_peer {
    struct rd_addr address;
    uint32_t as, router_id;
};

static void note_malformed(struct bgp_mrt_replay *replay, const char *problem)
{
    if (replay->counts.malformed++)
        return;
    replay->counts.first_malformed = replay->counts.records;
    replay->counts.first_problem = problem;
}

static void skip(struct bgp_mrt_skipped *skipped, uint16_t major, uint16_t minor)
{
    skipped->total++;
    for (struct bgp_mrt_kind *kind = skipped->kinds; kind < skipped->kinds + MRT_KINDS_NAMED;
         kind++) {
        if (!kind->count || (kind->major == major && kind->minor == minor)) {
            *kind = (struct bgp_mrt_kind){major, minor, kind->count + 1};
            return;
        }
    }
}

/* BGP_FAMILIES for one that we do not carry, whose record then counts as skipped. */
static enum bgp_family carried_family(struct bgp_mrt_replay *replay, uint16_t afi, uint8_t safi)
{
    enum bgp_family family = bgp_family_from_wire(afi, safi);

    if (family == BGP_FAMILIES)
        skip(&replay->counts.other_families, afi, safi);
    return family;
}

static bool is_wanted(struct bgp_mrt_replay *replay, const struct recorded_peer *peer)
{
    bool wanted = !replay->only_peer.family || rd_addr_equal(&replay->only_peer, &peer->address);

    replay->met_peer |= wanted;
    replay->counts.other_peers += !wanted;
    return wanted;
}

static struct bgp_source *source_of(struct bgp_mrt_replay *replay, const struct recorded_peer *peer,
                                    bool create)
{
    return bgp_mrt_source(replay->router, &peer->address, peer->as, peer->router_id, create);
}

static struct rd_addr read_address(struct rd_reader *reader, enum bgp_family family)
{
    if (family == BGP_FAMILIES)
        return (struct rd_addr){0};

    const uint8_t *bytes = rd_read_bytes(reader, rd_family_bytes(bgp_families[family].af));

    return bytes ? rd_addr_of(bgp_families[family].af, bytes) : (struct rd_addr){0};
}

static uint32_t read_as(struct rd_reader *reader, bool as4)
{
    return as4 ? rd_read32(reader) : rd_read16(reader);
}

static struct bgp_bytes rest_of(struct rd_reader reader)
{
    return (struct bgp_bytes){reader.at, reader.left};
}

/* False if the routes cannot be trusted. A bad attribute that can be done without is noted. */
static bool judge(struct bgp_mrt_replay *replay, const struct bgp_update *update)
{
    if (update->verdict == BGP_ACCEPT)
        return true;
    if (update->verdict != BGP_DISCARD_ATTRIBUTE) {
        note_malformed(replay, "its routes or their attributes cannot be read");
        return false;
    }
    note_malformed(replay, "a bad attribute was dropped and its routes were kept");
    return true;
}

static struct bgp_attrs *intern(struct bgp_mrt_replay *replay, const struct bgp_update *update,
                                bool multiprotocol)
{
    struct bgp_attr_set set = update->attrs;

    if (multiprotocol) {
        set.next_hop = update->mp_next_hop;
        set.link_local = update->mp_link_local;
    }

    struct bgp_attrs *attrs = bgp_attrs_intern(replay->router->shared, &set);

    if (!attrs)
        note_malformed(replay, "an attribute is too long");
    return attrs;
}

static void add_table_route(struct bgp_mrt_replay *replay, const struct recorded_peer *peer,
                            const struct rd_prefix *prefix, uint32_t path_id,
                            struct rd_reader attributes, bool as4)
{
    struct bgp_wire_format format = {.as4 = as4, .recorded = true, .table_dump = true};
    struct bgp_shared *shared = replay->router->shared;
    struct bgp_scratch *scratch = &shared->scratch;
    size_t mark = scratch->used;
    struct bgp_update update;

    if (!is_wanted(replay, peer))
        return;
    bgp_update_decode_attrs(&update, rest_of(attributes), &format, scratch);

    bool multiprotocol = prefix->addr.family == AF_INET6 || !update.attrs.next_hop.family;
    struct bgp_attrs *attrs =
        judge(replay, &update) ? intern(replay, &update, multiprotocol) : NULL;

    bgp_scratch_rewind(scratch, mark);
    if (!attrs)
        return;
    bgp_rib_add_validated(replay->router, source_of(replay, peer, true), prefix, path_id, attrs);
    bgp_attrs_release(shared, attrs);
    replay->counts.routes++;
}

/* RFC 6396 section 4.2. The subtype is the AFI. */
static void replay_table_dump(struct bgp_mrt_replay *replay, uint16_t afi, struct rd_reader body)
{
    enum bgp_family family = carried_family(replay, afi, BGP_SAFI_UNICAST);
    struct recorded_peer peer = {0};

    if (family == BGP_FAMILIES)
        return;
    rd_read32(&body); /* view and sequence numbers */

    struct rd_addr address = read_address(&body, family);
    unsigned length = rd_read8(&body);

    rd_read_bytes(&body, 5); /* status, and when it was learned */
    peer.address = read_address(&body, family);
    peer.as = rd_read16(&body);

    struct rd_reader attributes = rd_read_field(&body, rd_read16(&body));
    struct rd_prefix prefix = rd_prefix_of(&address, length);

    if (body.failed || length > 8 * rd_family_bytes(address.family))
        note_malformed(replay, body.failed ? TOO_SHORT : "its prefix is too long");
    else
        add_table_route(replay, &peer, &prefix, 0, attributes, false);
}

/* RFC 6396 section 4.3.1. */
static void replay_peer_index(struct bgp_mrt_replay *replay, struct rd_reader body)
{
    rd_buf_clear(&replay->peers);
    rd_read32(&body);                       /* the collector's identifier */
    rd_read_bytes(&body, rd_read16(&body)); /* the view's name */
    for (unsigned left = rd_read16(&body); left && !body.failed; left--) {
        uint8_t flags = rd_read8(&body);
        struct recorded_peer peer = {.router_id = rd_read32(&body)};

        peer.address = read_address(&body, flags & MRT_PEER_IPV6 ? BGP_IPV6 : BGP_IPV4);
        peer.as = read_as(&body, flags & MRT_PEER_AS4);
        if (!body.failed)
            rd_buf_append(&replay->peers, &peer, sizeof(peer));
    }
    if (body.failed)
        note_malformed(replay, TOO_SHORT);
}

static enum bgp_family read_rib_family(struct bgp_mrt_replay *replay, uint16_t subtype,
                                       struct rd_reader *body)
{
    bool multicast = subtype == MRT_RIB_IPV4_MULTICAST || subtype == MRT_RIB_IPV6_MULTICAST;
    uint16_t afi = bgp_families[subtype < MRT_RIB_IPV6_UNICAST ? BGP_IPV4 : BGP_IPV6].afi;
    uint8_t safi = multicast ? BGP_SAFI_MULTICAST : BGP_SAFI_UNICAST;

    if (subtype == MRT_RIB_GENERIC) {
        afi = rd_read16(body);
        safi = rd_read8(body);
    }
    if (!body->failed)
        return carried_family(replay, afi, safi);
    note_malformed(replay, TOO_SHORT);
    return BGP_FAMILIES;
}

/* With add-path, a generic record has the identifier in its prefix, and others in each entry. */
static void replay_rib(struct bgp_mrt_replay *replay, uint16_t subtype, bool add_path,
                       struct rd_reader body)
{
    rd_read32(&body); /* sequence number */

    enum bgp_family family = read_rib_family(replay, subtype, &body);
    struct bgp_nlri nlri = {body, family, add_path && subtype == MRT_RIB_GENERIC};

    if (family == BGP_FAMILIES)
        return;
    if (!bgp_nlri_next(&nlri, &replay->rib.prefix, &replay->rib.path_id) || nlri.bytes.left < 2) {
        note_malformed(replay, "its prefix cannot be read");
        return;
    }
    replay->rib.left = rd_read16(&nlri.bytes);
    replay->rib.entries = nlri.bytes;
    replay->rib.entries_have_ids = add_path && !nlri.add_path;
}

void bgp_mrt_replay_entry(struct bgp_mrt_replay *replay)
{
    const struct recorded_peer *peers = (const struct recorded_peer *)replay->peers.data;
    struct rd_reader *entries = &replay->rib.entries;
    size_t index = rd_read16(entries);

    rd_read32(entries); /* when it was learned */

    uint32_t path_id = replay->rib.entries_have_ids ? rd_read32(entries) : replay->rib.path_id;
    struct rd_reader attributes = rd_read_field(entries, rd_read16(entries));

    replay->rib.left = entries->failed ? 0 : replay->rib.left - 1;
    if (entries->failed)
        note_malformed(replay, TOO_SHORT);
    else if (index >= replay->peers.size / sizeof(*peers))
        note_malformed(replay, "it names a peer that no PEER_INDEX_TABLE lists");
    else
        add_table_route(replay, &peers[index], &replay->rib.prefix, path_id, attributes, true);
}

static void replay_table_dump_v2(struct bgp_mrt_replay *replay, uint16_t subtype,
                                 struct rd_reader body)
{
    switch (subtype) {
    case MRT_PEER_INDEX_TABLE:
        replay_peer_index(replay, body);
        break;
    case MRT_RIB_IPV4_UNICAST ... MRT_RIB_GENERIC:
        replay_rib(replay, subtype, false, body);
        break;
    case MRT_RIB_ADDPATH + MRT_RIB_IPV4_UNICAST... MRT_RIB_ADDPATH + MRT_RIB_GENERIC:
        replay_rib(replay, subtype - MRT_RIB_ADDPATH, true, body);
        break;
    default:
        skip(&replay->counts.other_types, MRT_TABLE_DUMP_V2, subtype);
    }
}

/* Announces the prefixes, or without `attrs` withdraws them. */
static void apply_prefixes(struct bgp_mrt_replay *replay, const struct recorded_peer *peer,
                           struct bgp_nlri nlri, struct bgp_attrs *attrs)
{
    struct bgp_source *source = nlri.bytes.left ? source_of(replay, peer, attrs != NULL) : NULL;
    struct rd_prefix prefix;
    uint32_t path_id;

    while (bgp_nlri_next(&nlri, &prefix, &path_id)) {
        if (attrs)
            bgp_rib_add_validated(replay->router, source, &prefix, path_id, attrs);
        else if (source)
            bgp_rib_withdraw(replay->router, source, &prefix, path_id);
        ++*(attrs ? &replay->counts.routes : &replay->counts.withdrawals);
        /* Each counts towards the slice, which ends after this record. */
        event_job_should_yield(replay->router->loop);
    }
}

static void announce(struct bgp_mrt_replay *replay, const struct recorded_peer *peer,
                     const struct bgp_update *update, bool multiprotocol, bool trusted)
{
    struct bgp_nlri nlri = multiprotocol ? update->mp_announced : update->announced;
    struct bgp_attrs *attrs =
        trusted && nlri.bytes.left ? intern(replay, update, multiprotocol) : NULL;

    apply_prefixes(replay, peer, nlri, attrs);
    bgp_attrs_release(replay->router->shared, attrs);
}

static void replay_update(struct bgp_mrt_replay *replay, const struct recorded_peer *peer,
                          struct bgp_bytes body, const struct bgp_wire_format *format)
{
    struct bgp_scratch *scratch = &replay->router->shared->scratch;
    size_t mark = scratch->used;
    struct bgp_update update;

    bgp_mrt_path_ids_decode(&replay->path_ids, &peer->address, &update, body, *format, scratch);

    bool trusted = judge(replay, &update);

    if (update.other_family)
        skip(&replay->counts.other_families, update.other_afi, update.other_safi);
    if (update.verdict != BGP_RESET_SESSION) {
        apply_prefixes(replay, peer, update.withdrawn, NULL);
        apply_prefixes(replay, peer, update.mp_withdrawn, NULL);
        announce(replay, peer, &update, false, trusted);
        announce(replay, peer, &update, true, trusted);
    }
    bgp_scratch_rewind(scratch, mark);
}

/* Of what the recorder itself has sent, only the OPEN matters. */
static void replay_message(struct bgp_mrt_replay *replay, const struct recorded_peer *peer,
                           struct rd_reader message, const struct bgp_wire_format *format,
                           bool sent)
{
    size_t size = message.left;

    rd_read_bytes(&message, BGP_MARKER_SIZE);

    size_t length = rd_read16(&message);
    uint8_t type = rd_read8(&message);
    struct bgp_bytes body = {message.at, length - BGP_HEADER_SIZE};

    if (length < BGP_HEADER_SIZE || length > size)
        note_malformed(replay, "its BGP message has the wrong length");
    else if (type == BGP_OPEN)
        bgp_mrt_path_ids_open(&replay->path_ids, &peer->address, body, sent);
    else if (type == BGP_UPDATE && !sent)
        replay_update(replay, peer, body, format);
}

/* Other changes may be those of a second connection, which the session outlives. */
static void replay_state_change(struct bgp_mrt_replay *replay, const struct recorded_peer *peer,
                                struct rd_reader body)
{
    uint16_t old_state = rd_read16(&body);
    uint16_t new_state = rd_read16(&body);

    if (body.failed) {
        note_malformed(replay, TOO_SHORT);
    } else if (old_state == BGP_ESTABLISHED && new_state != BGP_ESTABLISHED) {
        bgp_mrt_unload(replay->router, &peer->address);
        replay->counts.session_losses++;
    }
}

/* RFC 6396 section 4.4. */
static void replay_bgp4mp(struct bgp_mrt_replay *replay, uint16_t subtype, struct rd_reader body)
{
    bool is_state = subtype == MRT_STATE_CHANGE || subtype == MRT_STATE_CHANGE_AS4;
    bool add_path = subtype == MRT_MESSAGE_ADDPATH || subtype == MRT_MESSAGE_AS4_ADDPATH;
    bool sent4 = subtype == MRT_MESSAGE_AS4_LOCAL || subtype == MRT_MESSAGE_AS4_LOCAL_ADDPATH;
    bool sent = sent4 || subtype == MRT_MESSAGE_LOCAL || subtype == MRT_MESSAGE_LOCAL_ADDPATH;
    bool as4 = sent4 || subtype == MRT_STATE_CHANGE_AS4 || subtype == MRT_MESSAGE_AS4 ||
               subtype == MRT_MESSAGE_AS4_ADDPATH;
    struct bgp_wire_format format = {
        .as4 = as4, .add_path = add_path ? UINT8_MAX : 0, .recorded = true};

    if (sent || (!is_state && !add_path && !as4 && subtype != MRT_MESSAGE)) {
        skip(&replay->counts.other_types, MRT_BGP4MP, subtype);
        if (!sent)
            return;
    }

    struct recorded_peer peer = {.as = read_as(&body, as4)};

    read_as(&body, as4); /* the recorder's */
    rd_read16(&body);    /* interface */

    enum bgp_family family = bgp_family_from_wire(rd_read16(&body), BGP_SAFI_UNICAST);

    peer.address = read_address(&body, family);
    read_address(&body, family);
    if (body.failed || family == BGP_FAMILIES)
        note_malformed(replay, body.failed ? TOO_SHORT : "its peer has no IPv4 or IPv6 address");
    else if (!sent && !is_wanted(replay, &peer))
        return;
    else if (is_state)
        replay_state_change(replay, &peer, body);
    else
        replay_message(replay, &peer, body, &format, sent);
}

/* RFC 6396 appendix B.2: what collectors wrote before BGP4MP. Messages lack their header. */
static void replay_old_bgp(struct bgp_mrt_replay *replay, uint16_t type, uint16_t subtype,
                           struct rd_reader body)
{
    enum bgp_family family = type == MRT_BGP ? BGP_IPV4 : BGP_IPV6;

    if (subtype != MRT_BGP_UPDATE && subtype != MRT_BGP_STATE_CHANGE) {
        if (subtype < MRT_BGP_OPEN || subtype > MRT_BGP_KEEPALIVE)
            skip(&replay->counts.other_types, type, subtype);
        return;
    }

    struct recorded_peer peer = {.as = rd_read16(&body)};

    peer.address = read_address(&body, family);
    if (subtype == MRT_BGP_UPDATE) {
        rd_read16(&body); /* the recorder's AS */
        read_address(&body, family);
    }
    if (body.failed)
        note_malformed(replay, TOO_SHORT);
    else if (!is_wanted(replay, &peer))
        return;
    else if (subtype == MRT_BGP_STATE_CHANGE)
        replay_state_change(replay, &peer, body);
    else
        replay_update(replay, &peer, rest_of(body), &(struct bgp_wire_format){.recorded = true});
}

void bgp_mrt_replay_record(struct bgp_mrt_replay *replay, uint16_t type, uint16_t subtype,
                           struct rd_reader body)
{
    replay->counts.records++;
    switch (type) {
    case MRT_TABLE_DUMP:
        replay_table_dump(replay, subtype, body);
        break;
    case MRT_TABLE_DUMP_V2:
        replay_table_dump_v2(replay, subtype, body);
        break;
    case MRT_BGP4MP:
    case MRT_BGP4MP_ET:
        rd_read_bytes(&body, type == MRT_BGP4MP_ET ? 4 : 0); /* microseconds */
        replay_bgp4mp(replay, subtype, body);
        break;
    case MRT_BGP:
    case MRT_BGP4PLUS:
    case MRT_BGP4PLUS_01:
        replay_old_bgp(replay, type, subtype, body);
        break;
    default:
        skip(&replay->counts.other_types, type, subtype);
    }
}

void bgp_mrt_replay_free(struct bgp_mrt_replay *replay)
{
    rd_buf_free(&replay->peers);
    bgp_mrt_path_ids_free(&replay->path_ids);
}
