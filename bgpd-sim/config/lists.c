/*
 * The entries and descriptions of every kind of list, keyed by "KIND NAME SEQUENCE".
 *
 * A line without `seq` needs the list's last number, and whether an equal entry exists. The policy
 * indexes both for what runs; a scratch table does for what the transaction has added. Neither
 * knows of the transaction's deletions, so each answer is checked against the entry itself.
 */
#include "bgpd-sim/config/lists.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bgpd-sim/rib/routing.h"

static const struct {
    const char *key, *command, *description;
} kinds[BGP_POLICY_KINDS] = {
    [BGP_PREFIX_LIST_IPV4] = {"ipv4-prefix-list", "ip prefix-list", "description"},
    [BGP_PREFIX_LIST_IPV6] = {"ipv6-prefix-list", "ipv6 prefix-list", "description"},
    [BGP_ACCESS_LIST_IPV4] = {"ipv4-access-list", "access-list", "remark"},
    [BGP_ACCESS_LIST_IPV6] = {"ipv6-access-list", "ipv6 access-list", "remark"},
    [BGP_AS_PATH_LIST] = {"as-path-list", "bgp as-path access-list", NULL},
    [BGP_COMMUNITY_LIST] = {"community-list", "bgp community-list", NULL},
    [BGP_LARGE_COMMUNITY_LIST] = {"large-community-list", "bgp large-community-list", NULL},
    [BGP_EXTENDED_COMMUNITY_LIST] = {"extcommunity-list", "bgp extcommunity-list", NULL},
};

#define FIELD(leaf, type, member) BGP_FIELD(struct bgp_list_entry, leaf, type, member, 0)
static const struct bgp_field fields[] = {
    FIELD("any", BOOL, any),
    FIELD("prefix", PREFIX, prefix),
    FIELD("ge", U8, ge),
    FIELD("le", U8, le),
    FIELD("exact-match", BOOL, exact),
    FIELD("expanded", BOOL, expanded),
    FIELD("value", TEXT, text),
    {0},
};

void bgp_place_parse(struct bgp_place *place, const char *key, bool has_kind)
{
    place->kind = has_kind ? BGP_PREFIX_LIST_IPV4 : BGP_ROUTE_MAP;
    if (has_kind && *key) {
        size_t length = strcspn(key, " ");
        while (place->kind < BGP_POLICY_KINDS - 1 &&
               strncmp(kinds[place->kind].key, key, length) != 0)
            place->kind++;
        key += length + (key[length] == ' ');
    }
    size_t length = strcspn(key, " ");
    *(char *)mempcpy(place->name, key, RD_MIN(length, BGP_MAX_NAME)) = '\0';
    place->has_seq = key[length] == ' ';
    place->seq = strtoul(key + length, NULL, 10);
}

char *bgp_place_format(const struct bgp_place *place, bool with_seq, char key[BGP_PLACE_TEXT])
{
    char *end = key;
    if (place->kind != BGP_ROUTE_MAP)
        end = stpcpy(stpcpy(end, kinds[place->kind].key), " ");
    end = stpcpy(end, place->name);
    if (with_seq)
        snprintf(end, key + BGP_PLACE_TEXT - end, " %u", place->seq);
    return key;
}

/* Moves to the next object of the same kind, or else, for lists, of a later kind. */
static const struct bgp_policy_object *next_object(const struct bgp_policy *policy,
                                                   struct bgp_place *place)
{
    const struct bgp_policy_object *object =
        bgp_policy_after(policy, place->kind, *place->name ? place->name : NULL);
    while (!object && place->kind != BGP_ROUTE_MAP && place->kind < BGP_POLICY_KINDS - 1)
        object = bgp_policy_after(policy, ++place->kind, NULL);
    if (object)
        snprintf(place->name, sizeof(place->name), "%s", bgp_policy_name(object));
    return object;
}

bool bgp_place_next(const struct bgp_policy *policy, struct bgp_place *place, struct rd_buf *key)
{
    const struct bgp_policy_object *object = bgp_policy_find(policy, place->kind, place->name);
    uint64_t from = place->has_seq ? (uint64_t)place->seq + 1 : 0;
    for (; !bgp_policy_seek(object, from, &place->seq); from = 0)
        if (!(object = next_object(policy, place)))
            return false;
    rd_buf_puts(key, bgp_place_key(place, true));
    return true;
}

static struct bgp_place place_of(const struct rd_nb_entry *entry)
{
    struct bgp_place place;
    bgp_place_parse(&place, rd_nb_key(entry), true);
    return place;
}

static const struct bgp_policy_object *running_list(const struct bgp_router *router,
                                                    const struct bgp_place *place)
{
    return bgp_policy_find(router->policy, place->kind, place->name);
}

static void to_entry(const struct bgp_list_entry *rule, struct rd_nb_entry *entry)
{
    rd_nb_set(entry, "action", rule->permit ? "permit" : "deny");
    bgp_fields_to_entry(fields, rule, NULL, entry, "");
    if (rule->any || rule->text)
        rd_nb_set(entry, "prefix", NULL);
}

static struct bgp_list_entry from_entry(const struct rd_nb_entry *entry, uint32_t seq)
{
    struct bgp_list_entry rule = {.seq = seq, .permit = bgp_leaf_is(entry, "action", "permit")};
    bgp_fields_from_entry(fields, &rule, NULL, entry, "");
    return rule;
}

static bool read_entry(void *instance, struct rd_nb_entry *entry)
{
    struct bgp_place place = place_of(entry);
    const struct bgp_list_entry *rule = bgp_list_get(running_list(instance, &place), place.seq);
    if (rule)
        to_entry(rule, entry);
    return rule;
}

static bool next_entry(void *instance, const char *after, struct rd_buf *key)
{
    const struct bgp_router *router = instance;
    struct bgp_place place;
    bgp_place_parse(&place, after, true);
    return bgp_place_next(router->policy, &place, key);
}

static const char *apply_entry(void *instance, const struct rd_nb_entry *entry)
{
    struct bgp_policy *policy = bgp_routing_edit_policy(instance);
    struct bgp_place place = place_of(entry);
    struct bgp_list_entry rule = from_entry(entry, place.seq);
    if (!rd_nb_exists(entry))
        bgp_policy_delete_entry(policy, place.kind, place.name, place.seq);
    else if (!bgp_list_set(policy, place.kind, place.name, &rule))
        return "The policy refused a list's entry";
    return NULL;
}

const struct rd_nb_table bgp_list_entry_table = {
    .name = "list-entry", .read = read_entry, .next = next_entry, .apply = apply_entry};

static bool read_description(void *instance, struct rd_nb_entry *entry)
{
    struct bgp_place place = place_of(entry);
    rd_nb_set(entry, "text", bgp_policy_description(running_list(instance, &place)));
    return rd_nb_get(entry, "text");
}

static bool next_description(void *instance, const char *after, struct rd_buf *key)
{
    const struct bgp_router *router = instance;
    const struct bgp_policy_object *list;
    struct bgp_place place;
    bgp_place_parse(&place, after, true);
    while ((list = next_object(router->policy, &place)) && !bgp_policy_description(list))
        continue;
    if (list)
        rd_buf_puts(key, bgp_place_key(&place, false));
    return list;
}

static const char *apply_description(void *instance, const struct rd_nb_entry *entry)
{
    struct bgp_place place = place_of(entry);
    bgp_policy_describe(bgp_routing_edit_policy(instance), place.kind, place.name,
                        rd_nb_get(entry, "text"));
    return NULL;
}

const struct rd_nb_table bgp_list_description_table = {
    .name = "list-description",
    .read = read_description,
    .next = next_description,
    .apply = apply_description,
};

/* "KIND NAME" has the highest number added, and "KIND NAME RULE" the number of that rule. */
const struct rd_nb_table bgp_list_index_table = {0};

static const struct rd_nb_entry *entry_at(struct rd_nb_txn *txn, const struct bgp_place *list,
                                          uint32_t seq)
{
    struct bgp_place place = *list;
    place.seq = seq;
    return rd_nb_find(txn, &bgp_list_entry_table, bgp_place_key(&place, true));
}

static bool raise_last(struct rd_nb_txn *txn, const struct rd_nb_entry *entry, void *arg)
{
    uint32_t *last = arg, seq = place_of(entry).seq;
    *last = RD_MAX(*last, seq);
    return true;
}

/* The highest number in the list; 0 if it is empty. */
static uint32_t last_seq(struct rd_nb_txn *txn, const struct bgp_place *list)
{
    const char *key = bgp_place_key(list, false);
    const struct rd_nb_entry *note = rd_nb_find(txn, &bgp_list_index_table, key);
    uint32_t running = bgp_policy_last_seq(running_list(rd_nb_instance(txn), list));
    uint32_t last = note ? bgp_leaf_number(note, "seq") : running;
    if (last && !entry_at(txn, list, last)) {
        last = 0;
        rd_nb_each(txn, &bgp_list_entry_table, key, raise_last, &last);
    }
    return running > last && entry_at(txn, list, running) ? running : last;
}

static void format_rule(struct rd_buf *out, const struct bgp_place *list,
                        const struct bgp_list_entry *rule)
{
    rd_buf_puts(out, bgp_place_key(list, false));
    rd_buf_put8(out, ' ');
    bgp_list_entry_format(out, rule);
}

/* `wanted` is from format_rule(). */
static bool holds(struct rd_nb_txn *txn, const struct bgp_place *list, uint32_t seq,
                  const char *wanted)
{
    const struct rd_nb_entry *entry = entry_at(txn, list, seq);
    if (!entry)
        return false;
    struct bgp_list_entry rule = from_entry(entry, seq);
    struct rd_buf text = {0};
    format_rule(&text, list, &rule);
    bool same = !strcmp(rd_buf_text(&text), wanted);
    rd_buf_free(&text);
    return same;
}

static bool find_equal(struct rd_nb_txn *txn, const struct bgp_place *list,
                       const struct bgp_list_entry *rule, const char *text, uint32_t *seq)
{
    const struct bgp_list_entry *running =
        bgp_list_find_equal(running_list(rd_nb_instance(txn), list), rule);
    const struct rd_nb_entry *note = rd_nb_find(txn, &bgp_list_index_table, text);
    return (running && holds(txn, list, *seq = running->seq, text)) ||
           (note && holds(txn, list, *seq = bgp_leaf_number(note, "seq"), text));
}

static const char *add_rule(struct rd_nb_txn *txn, struct bgp_place *place,
                            const struct bgp_list_entry *rule, const char *text)
{
    uint32_t last = last_seq(txn, place), equal;
    const struct rd_nb_entry *other =
        place->kind >= BGP_COMMUNITY_LIST ? entry_at(txn, place, last) : NULL;
    if (other && bgp_leaf_is(other, "expanded", "true") != rule->expanded)
        return rd_nb_reason(txn, "Community name conflict, previously defined as %s community",
                            rule->expanded ? "standard" : "expanded");
    if (!place->has_seq) {
        if (find_equal(txn, place, rule, text, &equal))
            return NULL;
        /* FRR rounds down first for the lists that are BGP's own. */
        uint32_t from = place->kind >= BGP_AS_PATH_LIST ? last - last % 5 : last;
        if (from > UINT32_MAX - 5)
            return "No sequence number is left after the last entry";
        place->seq = from + 5;
    }
    rd_nb_delete(txn, &bgp_list_entry_table, bgp_place_key(place, true));
    to_entry(rule, rd_nb_edit(txn, &bgp_list_entry_table, bgp_place_key(place, true)));
    rd_nb_set_number(rd_nb_edit(txn, &bgp_list_index_table, text), "seq", place->seq);
    rd_nb_set_number(rd_nb_edit(txn, &bgp_list_index_table, bgp_place_key(place, false)), "seq",
                     RD_MAX(last, place->seq));
    return NULL;
}

static const char *remove_rule(struct rd_nb_txn *txn, struct bgp_place *place,
                               const struct bgp_list_entry *rule, const char *text)
{
    if (place->has_seq ? !holds(txn, place, place->seq, text)
                       : !find_equal(txn, place, rule, text, &place->seq))
        return rd_nb_reason(txn, "%s %s has no such entry", kinds[place->kind].command,
                            place->name);
    rd_nb_delete(txn, &bgp_list_entry_table, bgp_place_key(place, true));
    return NULL;
}

const char *bgp_list_edit(struct rd_nb_txn *txn, struct bgp_place *place,
                          struct bgp_list_entry rule, bool remove)
{
    struct rd_buf canonical = {0}, text = {0};
    const char *reason;
    if (bgp_list_entry_check(place->kind, &rule, &canonical)) {
        rule.text = rule.text ? rd_buf_text(&canonical) : NULL;
        format_rule(&text, place, &rule);
        reason = (remove ? remove_rule : add_rule)(txn, place, &rule, rd_buf_text(&text));
    } else {
        reason = rd_nb_reason(txn, "%s", rd_buf_text(&canonical));
    }
    rd_buf_free(&canonical);
    rd_buf_free(&text);
    return reason;
}

static bool stop(struct rd_nb_txn *txn, const struct rd_nb_entry *entry, void *arg)
{
    return false;
}

const char *bgp_list_delete(struct rd_nb_txn *txn, const struct bgp_place *list)
{
    const char *key = bgp_place_key(list, false);
    /* As in FRR. Generated prefix lists start by removing the old one, whether or not it exists. */
    if (list->kind >= BGP_AS_PATH_LIST && rd_nb_each(txn, &bgp_list_entry_table, key, stop, NULL))
        return rd_nb_reason(txn, "Can't find the list %s", list->name);
    bgp_delete_entries(txn, &bgp_list_entry_table, key);
    rd_nb_delete(txn, &bgp_list_description_table, key);
    rd_nb_set_number(rd_nb_edit(txn, &bgp_list_index_table, key), "seq", 0);
    return NULL;
}

void bgp_print_list_description(void *instance, const struct rd_nb_entry *entry, struct rd_buf *out)
{
    struct bgp_place place = place_of(entry);
    if (kinds[place.kind].description)
        rd_buf_printf(out, "%s %s %s %s\n", kinds[place.kind].command, place.name,
                      kinds[place.kind].description, rd_nb_get(entry, "text"));
}

/* Community lists 1 to 99 are standard and 100 to 500 expanded, without saying so. */
static const char *style_of(const struct bgp_place *place, bool expanded)
{
    char *end;
    unsigned long number = strtoul(place->name, &end, 10);
    bool numbered = !*end && *place->name > '0' && number <= 500 && (number >= 100) == expanded;
    if (place->kind < BGP_COMMUNITY_LIST || numbered)
        return "";
    return expanded ? "expanded " : "standard ";
}

void bgp_print_list_entry(void *instance, const struct rd_nb_entry *entry, struct rd_buf *out)
{
    struct bgp_place place = place_of(entry);
    struct bgp_list_entry rule = from_entry(entry, place.seq);
    rd_buf_printf(out, "%s %s%s seq %u ", kinds[place.kind].command,
                  style_of(&place, rule.expanded), place.name, place.seq);
    bgp_list_entry_format(out, &rule);
    rd_buf_put8(out, '\n');
}
