/*
 * Decoding an UPDATE. Each attribute has a row that names its flags, its length, its decoder and
 * what an error in it costs (RFC 7606 section 7). Decoding goes on after any error short of a
 * reset, since the prefixes to withdraw may come later in the message.
 */
#include <string.h>

#include "bgpd-sim/wire/attr_codes.h"
#include "bgpd-sim/wire/community.h"
#include "bgpd-sim/wire/update.h"

struct attribute {
    uint8_t flags, type;
    struct bgp_bytes value, whole;
};

struct decoder {
    struct bgp_update *update;
    const struct bgp_wire_format *format;
    struct bgp_scratch *scratch;
    uint64_t seen[4];
    unsigned count;
    struct bgp_bytes as4_path, as4_aggregator;
    struct bgp_bytes *unknown; /* by type, once there is one */
    size_t unknown_size;
    const char *next_hop_problem; /* in a message without plain IPv4 prefixes */
};

static const char wrong_flags[] = "wrong flags", wrong_length[] = "wrong length";

static bool seen(const struct decoder *decoder, uint8_t type)
{
    return decoder->seen[type / 64] >> type % 64 & 1;
}

static void object(struct bgp_update *update, enum bgp_verdict verdict, uint8_t type,
                   const char *problem)
{
    if (verdict <= update->verdict)
        return;
    update->verdict = verdict;
    update->problem_attribute = type;
    update->problem = problem;
}

static void reset(struct bgp_update *update, uint8_t subcode, const struct attribute *culprit,
                  const char *problem)
{
    if (update->verdict == BGP_RESET_SESSION)
        return;
    object(update, BGP_RESET_SESSION, culprit ? culprit->type : 0, problem);
    update->error = (struct bgp_error){.code = BGP_ERROR_UPDATE, .subcode = subcode};
    if (culprit && subcode != BGP_UPDATE_MALFORMED_LIST)
        update->error.data = culprit->whole;
}

static bool take_nlri(struct bgp_nlri *nlri, struct rd_reader bytes, enum bgp_family family,
                      const struct bgp_wire_format *format)
{
    struct bgp_nlri taken = {bytes, family, bgp_families_have(format->add_path, family)};
    unsigned longest = family == BGP_IPV6 ? 128 : 32;

    while (bytes.left) {
        rd_read_bytes(&bytes, taken.add_path ? 4 : 0);
        unsigned length = rd_read8(&bytes);

        rd_read_bytes(&bytes, (length + 7) / 8);
        if (length > longest || bytes.failed)
            return false;
    }
    *nlri = taken;
    return true;
}

bool bgp_nlri_next(struct bgp_nlri *nlri, struct rd_prefix *prefix, uint32_t *path_id)
{
    if (!nlri->bytes.left)
        return false;
    *path_id = nlri->add_path ? rd_read32(&nlri->bytes) : 0;

    unsigned length = rd_read8(&nlri->bytes), size = (length + 7) / 8;
    const uint8_t *bytes = rd_read_bytes(&nlri->bytes, size);

    if (!bytes || size > rd_family_bytes(bgp_family_af(nlri->family)))
        return false;
    *prefix = (struct rd_prefix){.addr.family = bgp_family_af(nlri->family), .length = length};
    for (unsigned i = 0; i < size; i++)
        prefix->addr.bytes[i] = bytes[i];
    if (length % 8)
        prefix->addr.bytes[size - 1] &= 0xff00 >> length % 8;
    return true;
}

/* Each decoder returns what is wrong with the value, or NULL. */

static const char *decode_origin(struct decoder *decoder, struct bgp_bytes value)
{
    if (value.data[0] > BGP_ORIGIN_INCOMPLETE)
        return "undefined value";
    decoder->update->attrs.origin = value.data[0];
    return NULL;
}

static const char *decode_as_path(struct decoder *decoder, struct bgp_bytes value)
{
    struct bgp_bytes *path = &decoder->update->attrs.as_path;

    if (!bgp_aspath_decode(decoder->scratch, value, decoder->format->as4 ? 4 : 2, path))
        return "malformed segment";
    if (decoder->format->recorded)
        return NULL;
    if (bgp_aspath_count(*path, 0))
        return "AS 0";
    if (decoder->format->sort == BGP_EBGP && bgp_aspath_has_confed(*path))
        return "confederation segment from outside";
    return NULL;
}

static const char *decode_next_hop(struct decoder *decoder, struct bgp_bytes value)
{
    decoder->update->attrs.next_hop = rd_addr_ipv4(rd_load32(value.data));
    return NULL;
}

static const char *decode_med(struct decoder *decoder, struct bgp_bytes value)
{
    decoder->update->attrs.med = rd_load32(value.data);
    return NULL;
}

static const char *decode_local_pref(struct decoder *decoder, struct bgp_bytes value)
{
    decoder->update->attrs.local_pref = rd_load32(value.data);
    return NULL;
}

static const char *decode_atomic_aggregate(struct decoder *decoder, struct bgp_bytes value)
{
    return value.size ? wrong_length : NULL;
}

static const char *decode_aggregator(struct decoder *decoder, struct bgp_bytes value)
{
    bool either_width = decoder->format->recorded && (value.size == 6 || value.size == 8);

    if (!either_width && value.size != (decoder->format->as4 ? 8U : 6U))
        return wrong_length;
    uint32_t as = value.size == 8 ? rd_load32(value.data) : rd_load16(value.data);

    if (!as && !decoder->format->recorded)
        return "AS 0";
    decoder->update->attrs.aggregator_as = as;
    decoder->update->attrs.aggregator_id = rd_load32(value.data + value.size - 4);
    return NULL;
}

static const char *take_communities(struct decoder *decoder, enum bgp_community_kind kind,
                                    struct bgp_bytes value, struct bgp_bytes *list)
{
    if (!value.size || value.size % kind)
        return wrong_length;
    *list = decoder->format->recorded ? value : bgp_communities_sort(decoder->scratch, kind, value);
    return NULL;
}

static const char *decode_communities(struct decoder *decoder, struct bgp_bytes value)
{
    return take_communities(decoder, BGP_STANDARD_COMMUNITY, value,
                            &decoder->update->attrs.communities);
}

static const char *decode_extended_communities(struct decoder *decoder, struct bgp_bytes value)
{
    return take_communities(decoder, BGP_EXTENDED_COMMUNITY, value,
                            &decoder->update->attrs.extended_communities);
}

static const char *decode_large_communities(struct decoder *decoder, struct bgp_bytes value)
{
    return take_communities(decoder, BGP_LARGE_COMMUNITY, value,
                            &decoder->update->attrs.large_communities);
}

static const char *decode_originator(struct decoder *decoder, struct bgp_bytes value)
{
    decoder->update->attrs.originator_id = rd_load32(value.data);
    return NULL;
}

static const char *decode_cluster_list(struct decoder *decoder, struct bgp_bytes value)
{
    if (!value.size || value.size % 4)
        return wrong_length;
    decoder->update->attrs.cluster_list = value;
    return NULL;
}

static const char *take_mp_next_hop(struct bgp_update *update, struct rd_reader hop,
                                    bool allow_ipv4)
{
    if (hop.failed || (hop.left != 16 && hop.left != 32 && (hop.left != 4 || !allow_ipv4)))
        return "wrong next hop length";
    update->mp_next_hop = rd_addr_of(hop.left == 4 ? AF_INET : AF_INET6, hop.at);
    if (hop.left == 32)
        update->mp_link_local = rd_addr_of(AF_INET6, hop.at + 16);
    return NULL;
}

/* BGP_FAMILIES if it is not ours, or is cut short. */
static enum bgp_family read_family(struct bgp_update *update, struct rd_reader *reader)
{
    uint16_t afi = rd_read16(reader);
    uint8_t safi = rd_read8(reader);
    enum bgp_family family = bgp_family_from_wire(afi, safi);

    if (family == BGP_FAMILIES && !reader->failed) {
        update->other_family = true;
        update->other_afi = afi;
        update->other_safi = safi;
    }
    return family;
}

static const char *decode_mp_reach(struct decoder *decoder, struct bgp_bytes value)
{
    struct bgp_update *update = decoder->update;
    struct rd_reader reader = rd_reader_of(value.data, value.size);

    if (decoder->format->table_dump && value.size && value.data[0] == value.size - 1)
        return take_mp_next_hop(update, rd_reader_of(value.data + 1, value.size - 1), true);

    enum bgp_family family = read_family(update, &reader);

    if (family == BGP_FAMILIES)
        return value.size < 5 ? "too short" : NULL;
    uint8_t hop_size = rd_read8(&reader);
    const char *problem =
        take_mp_next_hop(update, rd_read_field(&reader, hop_size), family == BGP_IPV4);

    if (problem || decoder->format->table_dump)
        return problem;
    rd_read8(&reader); /* reserved */
    if (reader.failed || !take_nlri(&update->mp_announced, reader, family, decoder->format))
        return "malformed prefix";
    return NULL;
}

static const char *decode_mp_unreach(struct decoder *decoder, struct bgp_bytes value)
{
    struct rd_reader reader = rd_reader_of(value.data, value.size);
    enum bgp_family family = read_family(decoder->update, &reader);

    if (family == BGP_FAMILIES)
        return reader.failed ? "too short" : NULL;
    return take_nlri(&decoder->update->mp_withdrawn, reader, family, decoder->format)
               ? NULL
               : "malformed prefix";
}

static const char *decode_as4_path(struct decoder *decoder, struct bgp_bytes value)
{
    struct bgp_bytes path;

    if (!value.size)
        return wrong_length;
    if (!bgp_aspath_decode(decoder->scratch, value, 4, &path))
        return "malformed segment";
    if (bgp_aspath_count(path, 0))
        return "AS 0";
    decoder->as4_path = path;
    /* The merge leaves those segments out, and uses the rest. */
    if (!decoder->format->recorded && bgp_aspath_has_confed(path))
        object(decoder->update, BGP_DISCARD_ATTRIBUTE, BGP_ATTR_AS4_PATH, "confederation segment");
    return NULL;
}

static const char *decode_as4_aggregator(struct decoder *decoder, struct bgp_bytes value)
{
    if (!rd_load32(value.data))
        return "AS 0";
    decoder->as4_aggregator = value;
    return NULL;
}

static const char *decode_otc(struct decoder *decoder, struct bgp_bytes value)
{
    decoder->update->attrs.otc = rd_load32(value.data);
    return NULL;
}

enum {
    WELL_KNOWN = BGP_FLAG_TRANSITIVE,
    OPTIONAL = BGP_FLAG_OPTIONAL,
    PASSED_ON = BGP_FLAGS_PASSED_ON
};
enum {
    DISCARD = BGP_DISCARD_ATTRIBUTE,
    WITHDRAW = BGP_TREAT_AS_WITHDRAW,
    RESET = BGP_RESET_SESSION
};
enum sender {
    ANYONE,
    INTERNAL_PEERS,
    TWO_BYTE_PEERS
};

static const struct attribute_kind {
    const char *(*decode)(struct decoder *decoder, struct bgp_bytes value);
    uint8_t flags;
    uint8_t size; /* 0: the decoder checks it */
    uint8_t cost; /* of an error */
    uint8_t has;
    uint8_t sender; /* from others it is dropped unread */
} kinds[] = {
    [BGP_ATTR_ORIGIN] = {decode_origin, WELL_KNOWN, 1, WITHDRAW, 0, ANYONE},
    [BGP_ATTR_AS_PATH] = {decode_as_path, WELL_KNOWN, 0, WITHDRAW, 0, ANYONE},
    [BGP_ATTR_NEXT_HOP] = {decode_next_hop, WELL_KNOWN, 4, WITHDRAW, 0, ANYONE},
    [BGP_ATTR_MED] = {decode_med, OPTIONAL, 4, WITHDRAW, BGP_HAS_MED, ANYONE},
    [BGP_ATTR_LOCAL_PREF] = {decode_local_pref, WELL_KNOWN, 4, WITHDRAW, BGP_HAS_LOCAL_PREF,
                             INTERNAL_PEERS},
    [BGP_ATTR_ATOMIC_AGGREGATE] = {decode_atomic_aggregate, WELL_KNOWN, 0, DISCARD,
                                   BGP_HAS_ATOMIC_AGGREGATE, ANYONE},
    [BGP_ATTR_AGGREGATOR] = {decode_aggregator, PASSED_ON, 0, DISCARD, BGP_HAS_AGGREGATOR, ANYONE},
    [BGP_ATTR_COMMUNITIES] = {decode_communities, PASSED_ON, 0, WITHDRAW, 0, ANYONE},
    [BGP_ATTR_ORIGINATOR_ID] = {decode_originator, OPTIONAL, 4, WITHDRAW, BGP_HAS_ORIGINATOR,
                                INTERNAL_PEERS},
    [BGP_ATTR_CLUSTER_LIST] = {decode_cluster_list, OPTIONAL, 0, WITHDRAW, 0, INTERNAL_PEERS},
    [BGP_ATTR_MP_REACH] = {decode_mp_reach, OPTIONAL, 0, RESET, 0, ANYONE},
    [BGP_ATTR_MP_UNREACH] = {decode_mp_unreach, OPTIONAL, 0, RESET, 0, ANYONE},
    [BGP_ATTR_EXTENDED_COMMUNITIES] = {decode_extended_communities, PASSED_ON, 0, WITHDRAW, 0,
                                       ANYONE},
    [BGP_ATTR_AS4_PATH] = {decode_as4_path, PASSED_ON, 0, DISCARD, 0, TWO_BYTE_PEERS},
    [BGP_ATTR_AS4_AGGREGATOR] = {decode_as4_aggregator, PASSED_ON, 8, DISCARD, 0, TWO_BYTE_PEERS},
    [BGP_ATTR_LARGE_COMMUNITIES] = {decode_large_communities, PASSED_ON, 0, WITHDRAW, 0, ANYONE},
    [BGP_ATTR_OTC] = {decode_otc, PASSED_ON, 4, WITHDRAW, BGP_HAS_OTC, ANYONE},
};

static bool is_multiprotocol(uint8_t type)
{
    return type == BGP_ATTR_MP_REACH || type == BGP_ATTR_MP_UNREACH;
}

static bool may_send(const struct bgp_wire_format *format, enum sender sender)
{
    if (sender == INTERNAL_PEERS)
        return format->recorded || format->sort != BGP_EBGP;
    return sender == ANYONE || !format->as4;
}

/* What RFC 4271 section 6.3 answers to a fault that now costs only routes, if they can be found. */
static struct bgp_error classic_error(const struct attribute *attribute, const char *problem)
{
    if (problem == wrong_flags)
        return (struct bgp_error){BGP_ERROR_UPDATE, BGP_UPDATE_BAD_FLAGS, attribute->whole};
    if (problem == wrong_length)
        return (struct bgp_error){BGP_ERROR_UPDATE, BGP_UPDATE_BAD_LENGTH, attribute->whole};
    if (attribute->type == BGP_ATTR_ORIGIN)
        return (struct bgp_error){BGP_ERROR_UPDATE, BGP_UPDATE_BAD_ORIGIN, attribute->whole};
    return (struct bgp_error){.code = BGP_ERROR_UPDATE, .subcode = BGP_UPDATE_BAD_AS_PATH};
}

static __attribute__((cold)) void reject(struct decoder *decoder, const struct attribute *attribute,
                                         const char *problem)
{
    const struct attribute_kind *kind = &kinds[attribute->type];
    struct bgp_update *update = decoder->update;
    uint8_t cost = kind->cost;

    if (cost == RESET) {
        reset(update, problem == wrong_flags ? BGP_UPDATE_BAD_FLAGS : BGP_UPDATE_BAD_OPTIONAL,
              attribute, problem);
        return;
    }
    if (problem == wrong_flags && kind->sender != TWO_BYTE_PEERS)
        cost = WITHDRAW;
    if (decoder->format->recorded && attribute->type != BGP_ATTR_AS_PATH)
        cost = DISCARD;
    if (cost == WITHDRAW && update->verdict < WITHDRAW)
        update->error = classic_error(attribute, problem);
    /* Multiprotocol prefixes have no use for NEXT_HOP (RFC 4760 section 3). */
    if (attribute->type == BGP_ATTR_NEXT_HOP && !update->announced.bytes.left)
        decoder->next_hop_problem = problem;
    else
        object(update, cost, attribute->type, problem);
}

static void decode_known(struct decoder *decoder, const struct attribute *attribute)
{
    const struct attribute_kind *kind = &kinds[attribute->type];
    struct bgp_update *update = decoder->update;
    const char *problem;

    if (!may_send(decoder->format, kind->sender)) {
        if (kind->sender == TWO_BYTE_PEERS && !decoder->format->recorded)
            object(update, BGP_DISCARD_ATTRIBUTE, attribute->type, "from a 4-byte peer");
        return;
    }
    if ((attribute->flags & PASSED_ON) != kind->flags && !decoder->format->recorded)
        problem = wrong_flags;
    else if (kind->size && attribute->value.size != kind->size)
        problem = wrong_length;
    else
        problem = kind->decode(decoder, attribute->value);

    if (problem) {
        reject(decoder, attribute, problem);
        return;
    }
    update->attrs.has |= kind->has;
    if (attribute->flags & BGP_FLAG_PARTIAL)
        update->attrs.partial |= bgp_partial_bit(attribute->type);
}

static void note_unknown(struct decoder *decoder, const struct attribute *attribute)
{
    if (!(attribute->flags & BGP_FLAG_OPTIONAL)) {
        if (!decoder->format->recorded)
            reset(decoder->update, BGP_UPDATE_UNKNOWN_WELL_KNOWN, attribute,
                  "unknown but not optional");
        return;
    }
    if (!(attribute->flags & BGP_FLAG_TRANSITIVE))
        return;
    if (!decoder->unknown) {
        size_t size = 256 * sizeof(*decoder->unknown);

        decoder->unknown = memset(bgp_scratch_alloc(decoder->scratch, size), 0, size);
    }
    decoder->unknown[attribute->type] = attribute->value;
    decoder->unknown_size += attribute->whole.size;
}

/* Rewrites them as they will be passed on: in order, with Partial set and no stray flags. */
static void gather_unknown(struct decoder *decoder)
{
    uint8_t *start = bgp_scratch_alloc(decoder->scratch, decoder->unknown_size), *end = start;

    for (unsigned type = 0; type < 256; type++) {
        struct bgp_bytes value = decoder->unknown[type];

        if (!value.data)
            continue;
        end = bgp_attr_header(end, PASSED_ON | BGP_FLAG_PARTIAL, type, value.size);
        end = mempcpy(end, value.data, value.size);
    }
    decoder->update->attrs.unknown = (struct bgp_bytes){start, end - start};
}

/* RFC 6793 section 4.2.3. */
static void restore_four_byte_numbers(struct decoder *decoder)
{
    struct bgp_attr_set *attrs = &decoder->update->attrs;

    if (attrs->has & BGP_HAS_AGGREGATOR && decoder->as4_aggregator.size) {
        if (attrs->aggregator_as != BGP_AS_TRANS)
            return;
        attrs->aggregator_as = rd_load32(decoder->as4_aggregator.data);
        attrs->aggregator_id = rd_load32(decoder->as4_aggregator.data + 4);
    }
    if (decoder->as4_path.size)
        attrs->as_path = bgp_aspath_merge(decoder->scratch, attrs->as_path, decoder->as4_path);
}

static bool read_attribute(struct rd_reader *reader, struct attribute *attribute)
{
    const uint8_t *start = reader->at;

    attribute->flags = rd_read8(reader);
    attribute->type = rd_read8(reader);
    attribute->value.size =
        attribute->flags & BGP_FLAG_EXTENDED_LENGTH ? rd_read16(reader) : rd_read8(reader);
    attribute->value.data = rd_read_bytes(reader, attribute->value.size);
    attribute->whole = (struct bgp_bytes){start, reader->at - start};
    return !reader->failed;
}

static void decode_attributes(struct decoder *decoder, struct rd_reader reader)
{
    struct bgp_update *update = decoder->update;
    struct attribute attribute;

    while (reader.left && update->verdict != BGP_RESET_SESSION) {
        const char *problem = !read_attribute(&reader, &attribute) ? "runs past the attributes"
                              : seen(decoder, attribute.type)      ? "repeated"
                                                                   : NULL;

        decoder->count++;
        if (problem && is_multiprotocol(attribute.type))
            reset(update, BGP_UPDATE_MALFORMED_LIST, &attribute, problem);
        else if (problem)
            object(update, reader.failed ? BGP_TREAT_AS_WITHDRAW : BGP_DISCARD_ATTRIBUTE,
                   attribute.type, problem);
        else if (attribute.type < RD_COUNT(kinds) && kinds[attribute.type].decode)
            decode_known(decoder, &attribute);
        else
            note_unknown(decoder, &attribute);
        decoder->seen[attribute.type / 64] |= 1ULL << attribute.type % 64;
    }
    if (decoder->format->recorded && !seen(decoder, BGP_ATTR_ORIGIN))
        update->attrs.origin = BGP_ORIGIN_INCOMPLETE;
    restore_four_byte_numbers(decoder);
    if (decoder->unknown)
        gather_unknown(decoder);
}

static void require(struct decoder *decoder, uint8_t type)
{
    if (!seen(decoder, type))
        object(decoder->update, BGP_TREAT_AS_WITHDRAW, type, "missing");
}

/* The prefixes may be hidden by the very error (RFC 7606 section 5.2). */
static void check_without_prefixes(struct decoder *decoder)
{
    struct bgp_update *update = decoder->update;

    if (decoder->next_hop_problem)
        object(update, BGP_TREAT_AS_WITHDRAW, BGP_ATTR_NEXT_HOP, decoder->next_hop_problem);
    if (update->verdict != BGP_TREAT_AS_WITHDRAW)
        return;
    update->verdict = BGP_RESET_SESSION;
    if (!update->error.code)
        update->error =
            (struct bgp_error){.code = BGP_ERROR_UPDATE, .subcode = BGP_UPDATE_MALFORMED_LIST};
}

static void check_completeness(struct decoder *decoder)
{
    struct bgp_update *update = decoder->update;

    if (!update->announced.bytes.left && !update->mp_announced.bytes.left &&
        !(update->other_family && seen(decoder, BGP_ATTR_MP_REACH))) {
        check_without_prefixes(decoder);
        return;
    }
    require(decoder, BGP_ATTR_ORIGIN);
    require(decoder, BGP_ATTR_AS_PATH);
    if (decoder->format->sort == BGP_IBGP)
        require(decoder, BGP_ATTR_LOCAL_PREF);
    if (update->announced.bytes.left)
        require(decoder, BGP_ATTR_NEXT_HOP);
}

/* RFC 4724 section 2. */
static uint8_t ended_family(const struct decoder *decoder)
{
    const struct bgp_update *update = decoder->update;

    if (update->withdrawn.bytes.left || update->announced.bytes.left || update->verdict)
        return BGP_FAMILIES;
    if (!decoder->count)
        return BGP_IPV4;
    if (decoder->count == 1 && seen(decoder, BGP_ATTR_MP_UNREACH) && !update->other_family &&
        !update->mp_withdrawn.bytes.left)
        return update->mp_withdrawn.family;
    return BGP_FAMILIES;
}

void bgp_update_decode(struct bgp_update *update, struct bgp_bytes body,
                       const struct bgp_wire_format *format, struct bgp_scratch *scratch)
{
    struct decoder decoder = {.update = update, .format = format, .scratch = scratch};
    struct rd_reader reader = rd_reader_of(body.data, body.size);
    struct rd_reader withdrawn = rd_read_field(&reader, rd_read16(&reader));
    struct rd_reader attributes = rd_read_field(&reader, rd_read16(&reader));

    *update = (struct bgp_update){.end_of_rib = BGP_FAMILIES};
    if (reader.failed) {
        reset(update, BGP_UPDATE_MALFORMED_LIST, NULL, "its lengths exceed the message");
        return;
    }
    if (!take_nlri(&update->withdrawn, withdrawn, BGP_IPV4, format) ||
        !take_nlri(&update->announced, reader, BGP_IPV4, format)) {
        reset(update, BGP_UPDATE_BAD_NETWORK, NULL, "malformed prefix");
        return;
    }
    decode_attributes(&decoder, attributes);
    if (!format->recorded)
        check_completeness(&decoder);
    update->end_of_rib = ended_family(&decoder);
}

void bgp_update_decode_attrs(struct bgp_update *update, struct bgp_bytes attributes,
                             const struct bgp_wire_format *format, struct bgp_scratch *scratch)
{
    struct decoder decoder = {.update = update, .format = format, .scratch = scratch};

    *update = (struct bgp_update){.end_of_rib = BGP_FAMILIES};
    decode_attributes(&decoder, rd_reader_of(attributes.data, attributes.size));
}
