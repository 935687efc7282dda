/* The `listen-range` list, and its command. */
#include <string.h>

#include "bgpd-sim/config/peer.h"
#include "bgpd-sim/session/peer.h"

static bool read_listen_range(void *instance, struct rd_nb_entry *entry)
{
    struct rd_prefix range;
    rd_prefix_parse(rd_nb_key(entry), &range);
    rd_nb_set(entry, "peer-group", bgp_listen_range_group(instance, &range));
    return rd_nb_get(entry, "peer-group");
}

static bool next_listen_range(void *instance, const char *after, struct rd_buf *key)
{
    struct rd_prefix last, range;
    if (!bgp_listen_range_after(instance, rd_prefix_parse(after, &last) ? &last : NULL, &range))
        return false;
    rd_buf_puts(key, rd_prefix_text(&range));
    return true;
}

static const char *apply_listen_range(void *instance, const struct rd_nb_entry *entry)
{
    struct rd_prefix range;
    rd_prefix_parse(rd_nb_key(entry), &range);
    bgp_listen_range_configure(instance, &range, rd_nb_get(entry, "peer-group"));
    return NULL;
}

const struct rd_nb_table bgp_listen_range_table = {
    .name = "listen-range",
    .read = read_listen_range,
    .next = next_listen_range,
    .check = bgp_check_member,
    .judge = bgp_judge_aspa_roles,
    .apply = apply_listen_range,
};

static bool is_configured(struct rd_nb_txn *txn, const struct rd_prefix *range)
{
    return rd_nb_find(txn, &bgp_listen_range_table, rd_prefix_text(range));
}

/*
 * A transaction notes each range that it adds under a key with a part for each bit, so that a walk
 * over one range's key meets just the ranges inside it. A group's name has one part.
 */
static void note_key(const struct rd_prefix *range, char key[static 4 + 2 * 128])
{
    char *end = stpcpy(key, range->addr.family == AF_INET6 ? "/ 6" : "/ 4");
    for (unsigned bit = 0; bit < range->length; bit++)
        end = stpcpy(end, range->addr.bytes[bit / 8] << bit % 8 & 0x80 ? " 1" : " 0");
}

static bool is_gone(struct rd_nb_txn *txn, const struct rd_nb_entry *note, void *range)
{
    rd_prefix_parse(rd_nb_get(note, "range"), range);
    return !is_configured(txn, range);
}

/* Finds a range that covers this new one, or lies inside it. */
static bool find_overlap(struct rd_nb_txn *txn, const struct rd_prefix *range, const char *key,
                         struct rd_prefix *other)
{
    for (unsigned length = 0; length < range->length; length++) {
        *other = rd_prefix_of(&range->addr, length);
        if (is_configured(txn, other))
            return true;
    }
    *other = *range;
    while (bgp_listen_range_after(rd_nb_instance(txn), other, other) &&
           rd_prefix_covers(range, other))
        if (is_configured(txn, other))
            return true;
    return !rd_nb_each(txn, &bgp_joined_table, key, is_gone, other);
}

RD_COMMAND(listen_range, BGP_MODE,
           "[no] bgp listen range <A.B.C.D/M|X:X::X:X/M>$range ![peer-group WORD$group]",
           "Take connections from any address in a range\n")
{
    struct bgp_edit edit = bgp_edit_begin(cli, args);
    struct rd_prefix range, other;
    char note[4 + 2 * 128];
    rd_arg_prefix(args, "range", &range);
    const char *key = rd_prefix_text(&range), *name = rd_arg(args, "group");
    const struct rd_nb_entry *old = rd_nb_find(edit.txn, &bgp_listen_range_table, key);
    if (old && name && !bgp_leaf_is(old, "peer-group", name))
        return rd_nb_refuse(cli, "Same listen range is attached to peer-group %s",
                            rd_nb_get(old, "peer-group"));
    if (edit.no)
        return bgp_edit_end(&edit, rd_nb_delete(edit.txn, &bgp_listen_range_table, key)
                                       ? NULL
                                       : "Range specified cannot be deleted: it is not configured");
    const struct rd_nb_entry *group = rd_nb_find(edit.txn, &bgp_peer_group_table, name);
    if (!group)
        return rd_nb_refuse(cli, "Configure the peer-group first: %s", name);
    note_key(&range, note);
    if (!old && find_overlap(edit.txn, &range, note, &other))
        return rd_nb_refuse(cli, "Listen range overlaps with existing listen range %s",
                            rd_prefix_text(&other));
    rd_nb_set(rd_nb_edit(edit.txn, &bgp_joined_table, note), "range", key);
    rd_nb_set(rd_nb_edit(edit.txn, &bgp_listen_range_table, key), "peer-group", name);
    return rd_nb_finish(cli);
}

void bgp_print_listen_range(void *instance, const struct rd_nb_entry *entry, struct rd_buf *out)
{
    rd_buf_printf(out, " bgp listen range %s peer-group %s\n", rd_nb_key(entry),
                  rd_nb_get(entry, "peer-group"));
}
