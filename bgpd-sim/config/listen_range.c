/* The `listen-range` list, and its command. */
#include "bgpd-sim/config/peer.h"
#include "bgpd-sim/peer.h"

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
    .apply = apply_listen_range,
};

static bool is_apart(struct rd_nb_txn *txn, const struct rd_nb_entry *entry, void *range)
{
    struct rd_prefix other;
    rd_prefix_parse(rd_nb_key(entry), &other);
    return !rd_prefix_covers(range, &other) && !rd_prefix_covers(&other, range);
}

RD_COMMAND(listen_range, BGP_MODE,
           "[no] bgp listen range <A.B.C.D/M|X:X::X:X/M>$range ![peer-group WORD$group]",
           "Take connections from any address in a range\n")
{
    struct bgp_edit edit = bgp_edit_begin(cli, args);
    struct rd_prefix range;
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
    const struct rd_nb_entry *group = rd_nb_find(edit.txn, &bgp_group_table, name);
    if (!group)
        return rd_nb_refuse(cli, "Configure the peer-group first: %s", name);
    if (!old && !rd_nb_each(edit.txn, &bgp_listen_range_table, "", is_apart, &range))
        return rd_nb_refuse(cli, "Listen range overlaps with existing listen range");
    rd_nb_set(rd_nb_edit(edit.txn, &bgp_listen_range_table, key), "peer-group", name);
    return rd_nb_finish(cli);
}

void bgp_print_listen_range(void *instance, const struct rd_nb_entry *entry, struct rd_buf *out)
{
    rd_buf_printf(out, " bgp listen range %s peer-group %s\n", rd_nb_key(entry),
                  rd_nb_get(entry, "peer-group"));
}
