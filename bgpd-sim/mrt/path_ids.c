#include "bgpd-sim/mrt/path_ids.h"

#include "bgpd-sim/wire/open.h"

#define KEY_WORDS 3
#define ALL_FAMILIES ((1 << BGP_FAMILIES) - 1)

/* It lives in a tree's value. All but the flags are sets of families. */
struct session {
    bool peer_opened, recorder_opened;
    uint8_t offered, accepted;
    /* Under the plain and the add-path subtypes: where the subtype was last found to be wrong. */
    uint8_t misnamed[2];
};

enum grade {
    UNREADABLE,
    ODD, /* it has two default routes, or bits beyond a prefix's length */
    SOUND,
};

static struct session *session_of(struct bgp_mrt_path_ids *ids, const struct rd_addr *peer,
                                  bool create)
{
    uint64_t key[KEY_WORDS] = {peer->family, rd_load64(peer->bytes), rd_load64(peer->bytes + 8)};

    if (!ids->sessions.count && !create)
        return NULL;
    if (!ids->sessions.count)
        rd_btree_init(&ids->sessions, KEY_WORDS);
    return (struct session *)(create ? rd_btree_insert(&ids->sessions, key)
                                     : rd_btree_find(&ids->sessions, key));
}

void bgp_mrt_path_ids_open(struct bgp_mrt_path_ids *ids, const struct rd_addr *peer,
                           struct bgp_bytes body, bool sent)
{
    struct bgp_error error;
    struct bgp_open open;

    if (!bgp_open_read(body, &open, &error))
        return;

    struct session *session = session_of(ids, peer, true);

    if (sent) {
        session->recorder_opened = true;
        session->accepted = open.capabilities.add_path_rx;
    } else {
        session->peer_opened = true;
        session->offered = open.capabilities.add_path_tx;
    }
    session->misnamed[false] = session->offered & session->accepted;
    session->misnamed[true] = 0;
}

static bool is_odd(struct bgp_nlri nlri)
{
    struct rd_prefix prefix;
    unsigned defaults = 0;
    uint32_t path_id;

    while (bgp_nlri_next(&nlri, &prefix, &path_id)) {
        defaults += !prefix.length && !nlri.add_path;
        if (defaults > 1 || (prefix.length % 8 && nlri.bytes.at[-1] & 0xff >> prefix.length % 8))
            return true;
    }
    return false;
}

static enum grade grade_of(const struct bgp_update *update)
{
    if (update->verdict == BGP_RESET_SESSION)
        return UNREADABLE;
    return is_odd(update->withdrawn) || is_odd(update->announced) || is_odd(update->mp_withdrawn) ||
                   is_odd(update->mp_announced)
               ? ODD
               : SOUND;
}

/* Without identifiers, a run that begins with a small one would begin with two default routes. */
static bool shows_small_id(const struct bgp_update *update)
{
    const struct bgp_nlri *runs[] = {&update->withdrawn, &update->announced, &update->mp_withdrawn,
                                     &update->mp_announced};

    for (size_t i = 0; i < RD_COUNT(runs); i++)
        if (runs[i]->bytes.left >= 2 && !rd_load16(runs[i]->bytes.at))
            return true;
    return false;
}

/* The families in which the subtype may be wrong. */
static unsigned doubtful(const struct session *session, bool marked)
{
    unsigned possible = ALL_FAMILIES;

    if (session->peer_opened)
        possible &= session->offered;
    if (session->recorder_opened)
        possible &= session->accepted;
    return marked ? ALL_FAMILIES & ~possible : possible;
}

void bgp_mrt_path_ids_decode(struct bgp_mrt_path_ids *ids, const struct rd_addr *peer,
                             struct bgp_update *update, struct bgp_bytes body,
                             struct bgp_wire_format format, struct bgp_scratch *scratch)
{
    const struct session *known = session_of(ids, peer, false);
    struct session session = known ? *known : (struct session){0};
    uint8_t claimed = format.add_path, *misnamed = &session.misnamed[claimed != 0];
    unsigned choices = doubtful(&session, claimed);

    format.add_path = claimed ^ *misnamed;
    bgp_update_decode(update, body, &format, scratch);
    /* A file that begins in mid-session has no OPEN, and then it takes plain evidence. */
    if (!choices || (!known && update->verdict != BGP_RESET_SESSION && !shows_small_id(update)))
        return;

    enum grade grade = grade_of(update);

    for (unsigned first = *misnamed, flip = 1; grade != SOUND && flip <= choices; flip++) {
        struct bgp_update other;

        if (flip & ~choices)
            continue;
        format.add_path = claimed ^ first ^ flip;
        bgp_update_decode(&other, body, &format, scratch);
        if (grade_of(&other) <= grade || (!known && !shows_small_id(&other)))
            continue;
        *update = other;
        grade = grade_of(update);
        *misnamed = first ^ flip;
        *session_of(ids, peer, true) = session;
    }
}

void bgp_mrt_path_ids_free(struct bgp_mrt_path_ids *ids)
{
    rd_btree_clear(&ids->sessions);
}
