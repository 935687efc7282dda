/* The entries of every kind of list: checking, compiling, storing and indexing them. */
#include "bgpd-sim/policy/object.h"

#include <limits.h>
#include <string.h>
#include <xxhash.h>

#include "bgpd-sim/policy/words.h"

/* With this many patterns under a key, a route that has it could not wait for their compiling. */
#define MANY_PATTERNS 16

RD_MTYPE(item_memory, "bgpd", "Policy list entry");

static bool refuse(struct rd_buf *out, const char *reason)
{
    rd_buf_puts(out, reason);
    return false;
}

static bool check_prefix(enum bgp_policy_kind kind, const struct bgp_list_entry *entry,
                         struct rd_buf *out)
{
    unsigned longest = 8 * rd_family_bytes(bgp_kind_family(kind));
    unsigned ge = entry->ge ? entry->ge : entry->prefix.length;
    unsigned le = entry->le ? entry->le : longest;

    if (entry->any)
        return (!entry->ge && !entry->le) || refuse(out, "'any' takes neither ge nor le");
    if (entry->prefix.addr.family != bgp_kind_family(kind))
        return refuse(out, "The prefix is not of the list's address family");
    if (entry->prefix.length <= ge && ge <= le && le <= longest)
        return true;
    rd_buf_printf(out, "Invalid prefix range for %s: Make sure that mask length <= ge <= le",
                  rd_prefix_text(&entry->prefix));
    return false;
}

static bool take_wildcard(struct bgp_words *words, struct bgp_wildcard *wildcard)
{
    struct rd_addr value, ignored = {0};

    if (bgp_words_keyword(words, "any"))
        return true;

    bool host = bgp_words_keyword(words, "host");

    if (!bgp_words_addr(words, AF_INET, &value))
        return false;
    if (!host)
        bgp_words_addr(words, AF_INET, &ignored);
    wildcard->ignored = rd_addr_number(&ignored);
    wildcard->value = rd_addr_number(&value) & ~wildcard->ignored;
    return true;
}

static bool compile_wildcards(struct bgp_list_item *item, struct rd_buf *out)
{
    struct bgp_words words;

    bgp_words_open(&words, item->entry.text, out);
    item->address = item->netmask = (struct bgp_wildcard){0, UINT32_MAX};

    bool extended = bgp_words_keyword(&words, "ip");
    bool parsed = take_wildcard(&words, &item->address) &&
                  (!extended || take_wildcard(&words, &item->netmask));

    if (!bgp_words_close(&words, parsed, "any, host A.B.C.D, or an address and a wildcard mask"))
        return false;
    if (!strncmp(rd_buf_text(out), "host ", strlen("host ")))
        rd_buf_consume(out, strlen("host "));
    return true;
}

static bool take_extended_values(struct bgp_words *words, struct rd_buf *values)
{
    uint32_t choice;

    while (bgp_words_choice(words, "rt|soo", &choice))
        if (!bgp_words_extended(words, BGP_ROUTE_TARGET + choice, values))
            return false;
    return values->size > 0;
}

static bool compile_values(enum bgp_policy_kind kind, struct bgp_list_item *item,
                           struct rd_buf *out)
{
    struct rd_buf values = {0};
    struct bgp_words words;
    bool good;

    bgp_words_open(&words, item->entry.text, out);
    if (kind == BGP_EXTENDED_COMMUNITY_LIST)
        good = bgp_words_close(&words, take_extended_values(&words, &values),
                               "rt or soo, then AS:NN or A.B.C.D:NN");
    else
        good = bgp_words_close(
            &words, bgp_words_communities(&words, bgp_kind_communities(kind), &values),
            kind == BGP_COMMUNITY_LIST ? "AA:NN or a well-known community" : "AA:BB:CC");
    if (good)
        item->values = (struct bgp_bytes){
            memcpy(rd_alloc(&bgp_policy_text_memory, values.size), values.data, values.size),
            values.size};
    rd_buf_free(&values);
    return good;
}

static bool compile(enum bgp_policy_kind kind, struct bgp_list_item *item, struct rd_buf *out)
{
    const struct bgp_list_entry *entry = &item->entry;

    rd_buf_clear(out);
    if (kind == BGP_ACCESS_LIST_IPV4 && entry->text)
        return compile_wildcards(item, out);
    if (bgp_kind_holds_prefixes(kind))
        return check_prefix(kind, entry, out);
    if (!entry->text)
        return refuse(out, "The entry has no value");
    if (!bgp_entry_has_pattern(kind, entry))
        return compile_values(kind, item, out);
    item->pattern = bgp_pattern_new(entry->text, out);
    if (item->pattern)
        rd_buf_puts(out, entry->text);
    return item->pattern != NULL;
}

/* Keeps only what the kind uses, so that equal entries look alike. */
static struct bgp_list_entry normalise(enum bgp_policy_kind kind, const struct bgp_list_entry *from)
{
    struct bgp_list_entry entry = {.seq = from->seq, .permit = from->permit};

    if (!bgp_kind_holds_prefixes(kind) || (kind == BGP_ACCESS_LIST_IPV4 && from->text)) {
        entry.text = from->text;
        entry.expanded = from->expanded && kind >= BGP_COMMUNITY_LIST;
        return entry;
    }
    entry.any = from->any;
    if (!from->any)
        entry.prefix = rd_prefix_of(&from->prefix.addr, from->prefix.length);
    if (kind <= BGP_PREFIX_LIST_IPV6) {
        entry.ge = from->ge;
        entry.le = from->le;
    } else {
        entry.exact = from->exact && !from->any;
    }
    return entry;
}

/* NULL if the entry is bad. `out` is left as by bgp_list_entry_check(). */
static struct bgp_list_item *new_item(enum bgp_policy_kind kind, const struct bgp_list_entry *entry,
                                      struct rd_buf *out)
{
    struct bgp_list_item item = {.entry = normalise(kind, entry)};

    if (!compile(kind, &item, out))
        return NULL;
    if (item.entry.text)
        item.entry.text = rd_strdup(&bgp_policy_text_memory, rd_buf_text(out));

    size_t size = item.entry.text ? sizeof(item) : sizeof(item.entry);

    return memcpy(rd_alloc(&item_memory, size), &item, size);
}

static void free_item(enum bgp_policy_kind kind, struct bgp_list_item *item)
{
    if (!item)
        return;
    if (bgp_entry_has_pattern(kind, &item->entry))
        bgp_pattern_free(item->pattern);
    else if (!bgp_kind_holds_prefixes(kind))
        rd_free(&bgp_policy_text_memory, (void *)item->values.data);
    if (item->entry.text)
        rd_buf_free(&item->keys);
    rd_free(&bgp_policy_text_memory, (void *)item->entry.text);
    rd_free(&item_memory, item);
}

struct content {
    struct rd_prefix prefix;
    uint8_t options[6];
};

static struct content content_of(const struct bgp_list_entry *entry)
{
    return (struct content){
        entry->prefix,
        {entry->permit, entry->any, entry->ge, entry->le, entry->exact, entry->expanded}};
}

static uint64_t content_key(const struct bgp_list_entry *entry, uint32_t seq)
{
    struct content content = content_of(entry);
    uint64_t hash = XXH3_64bits(&content, sizeof(content));

    if (entry->text)
        hash = XXH3_64bits_withSeed(entry->text, strlen(entry->text), hash);
    return hash << 32 | seq;
}

static bool same_content(const struct bgp_list_entry *a, const struct bgp_list_entry *b)
{
    struct content first = content_of(a), second = content_of(b);

    return !memcmp(&first, &second, sizeof(first)) &&
           !strcmp(a->text ? a->text : "", b->text ? b->text : "");
}

/* A wildcard entry does if it ignores just the end of the address, and all of the netmask. */
static bool stands_for_prefix(enum bgp_policy_kind kind, const struct bgp_list_item *item)
{
    return bgp_kind_holds_prefixes(kind) &&
           (!item->entry.text || (item->netmask.ignored == UINT32_MAX &&
                                  !(item->address.ignored & (item->address.ignored + 1))));
}

static struct rd_prefix filed_under(const struct bgp_list_item *item)
{
    if (!item->entry.text)
        return item->entry.prefix;

    struct rd_addr addr = rd_addr_ipv4(item->address.value);

    return rd_prefix_of(&addr, item->address.ignored ? __builtin_clz(item->address.ignored) : 32);
}

static struct bgp_prefix_rule rule_for(enum bgp_policy_kind kind,
                                       const struct bgp_list_entry *entry)
{
    bool is_prefix_list = kind <= BGP_PREFIX_LIST_IPV6;
    bool exact = is_prefix_list ? !entry->any && !entry->ge && !entry->le : entry->exact;
    uint8_t longest = exact ? entry->prefix.length : UINT8_MAX;

    return (struct bgp_prefix_rule){
        .seq = entry->seq,
        .min_length = entry->ge ? entry->ge : entry->prefix.length,
        .max_length = entry->le ? entry->le : longest,
        .permit = entry->permit,
    };
}

static uint64_t shape_of(const struct bgp_list_item *item)
{
    return (uint64_t)item->address.ignored << 32 | item->netmask.ignored;
}

uint32_t bgp_wildcard_key(uint64_t shape, uint32_t address, uint32_t netmask)
{
    uint64_t words[] = {shape, ((uint64_t)address << 32 | netmask) & ~shape};

    return bgp_rule_key(BGP_KEYS_REQUIRED, words, sizeof(words));
}

bool bgp_list_item_keys(struct bgp_rule_index *index, unsigned domain, enum bgp_policy_kind kind,
                        const struct bgp_list_item *item, bool each_value, struct rd_buf *keys)
{
    size_t width = bgp_kind_communities(kind);
    unsigned lightest = UINT_MAX;
    uint32_t chosen = 0;

    if (bgp_entry_has_pattern(kind, &item->entry))
        return bgp_rule_index_pattern_keys(index, domain, item->entry.text, keys);
    if (kind == BGP_COMMUNITY_LIST && !rd_load32(item->values.data)) /* `internet` */
        return false;
    for (size_t at = 0; at < item->values.size; at += width) {
        uint32_t key = bgp_rule_key(domain, item->values.data + at, width);
        unsigned load = each_value ? 0 : bgp_rule_index_load(index, key);

        if (each_value)
            rd_buf_append(keys, &key, sizeof(key));
        chosen = load < lightest ? key : chosen;
        lightest = RD_MIN(lightest, load);
    }
    if (!each_value)
        rd_buf_append(keys, &chosen, sizeof(chosen));
    return true;
}

static void file_by_keys(struct bgp_policy_object *list, struct bgp_list_item *item)
{
    bool is_pattern = bgp_entry_has_pattern(list->kind, &item->entry);
    uint32_t key = BGP_ANY_KEY;

    if (bgp_kind_holds_prefixes(list->kind)) {
        key = bgp_wildcard_key(shape_of(item), item->address.value, item->netmask.value);
        rd_btree_insert(&list->shapes, &(uint64_t){shape_of(item)})->number++;
    } else if (bgp_list_item_keys(&list->rules, BGP_KEYS_REQUIRED, list->kind, item, false,
                                  &item->keys) &&
               !is_pattern && item->values.size > bgp_kind_communities(list->kind)) {
        bgp_list_item_keys(&list->rules, BGP_KEYS_OF_ANY_VALUE, list->kind, item, true,
                           &item->keys);
    }
    if (!item->keys.size)
        rd_buf_append(&item->keys, &key, sizeof(key));
    for (size_t i = 0; is_pattern && i < item->keys.size / sizeof(key); i++)
        if (bgp_rule_index_load(&list->rules, ((uint32_t *)item->keys.data)[i]) >= MANY_PATTERNS)
            bgp_pattern_prepare(item->pattern);
    list->patterns += is_pattern;
    bgp_rule_index_add(&list->rules, &item->keys, item->entry.seq, item);
}

static void unfile_by_keys(struct bgp_policy_object *list, const struct bgp_list_item *item)
{
    if (bgp_kind_holds_prefixes(list->kind) &&
        !--rd_btree_find(&list->shapes, &(uint64_t){shape_of(item)})->number)
        rd_btree_remove(&list->shapes, &(uint64_t){shape_of(item)}, NULL);
    list->patterns -= bgp_entry_has_pattern(list->kind, &item->entry);
    bgp_rule_index_remove(&list->rules, &item->keys, item->entry.seq);
}

void bgp_list_item_free(struct bgp_policy_object *list, struct bgp_list_item *item)
{
    if (list->by_content.count) {
        uint64_t key = content_key(&item->entry, item->entry.seq);

        rd_btree_remove(&list->by_content, &key, NULL);
        if (stands_for_prefix(list->kind, item)) {
            struct rd_prefix prefix = filed_under(item);

            bgp_prefix_index_remove(&list->index, &prefix, item->entry.seq);
        } else {
            unfile_by_keys(list, item);
        }
    }
    free_item(list->kind, item);
}

bool bgp_list_entry_check(enum bgp_policy_kind kind, const struct bgp_list_entry *entry,
                          struct rd_buf *out)
{
    struct bgp_list_item *item = new_item(kind, entry, out);
    bool good = item != NULL;

    free_item(kind, item);
    return good;
}

static struct bgp_list_item *new_item_quietly(enum bgp_policy_kind kind,
                                              const struct bgp_list_entry *entry)
{
    struct rd_buf text = {0};
    struct bgp_list_item *item = new_item(kind, entry, &text);

    rd_buf_free(&text);
    return item;
}

bool bgp_list_set(struct bgp_policy *policy, enum bgp_policy_kind kind, const char *name,
                  const struct bgp_list_entry *entry)
{
    struct bgp_list_item *item = new_item_quietly(kind, entry);

    if (!item)
        return false;
    entry = &item->entry;

    struct bgp_policy_object *list = bgp_policy_change(policy, kind, name);
    uint64_t key = content_key(entry, entry->seq);

    bgp_policy_put_entry(list, entry->seq, item);
    rd_btree_insert(&list->by_content, &key)->pointer = item;
    if (stands_for_prefix(kind, item)) {
        struct rd_prefix prefix = filed_under(item);

        bgp_prefix_index_add(&list->index, &prefix, rule_for(kind, entry));
    } else {
        file_by_keys(list, item);
    }
    return true;
}

const struct bgp_list_entry *bgp_list_get(const struct bgp_policy_object *list, uint32_t seq)
{
    const struct bgp_list_item *item = bgp_policy_entry(list, seq);

    return item ? &item->entry : NULL;
}

static const struct bgp_list_entry *find_content(const struct bgp_policy_object *list,
                                                 const struct bgp_list_entry *wanted)
{
    uint64_t first = content_key(wanted, 0);
    struct rd_btree_cursor at;

    for (bool more = rd_btree_seek(&list->by_content, &first, &at);
         more && *at.key >> 32 == first >> 32; more = rd_btree_next(&list->by_content, &at)) {
        const struct bgp_list_item *item = at.value->pointer;

        if (same_content(&item->entry, wanted))
            return &item->entry;
    }
    return NULL;
}

const struct bgp_list_entry *bgp_list_find_equal(const struct bgp_policy_object *list,
                                                 const struct bgp_list_entry *entry)
{
    struct bgp_list_item *wanted = list ? new_item_quietly(list->kind, entry) : NULL;

    if (!wanted)
        return NULL;

    const struct bgp_list_entry *found = find_content(list, &wanted->entry);

    free_item(list->kind, wanted);
    return found;
}

/* NULL if there is no such entry, or it counts none. */
static uint32_t *hits_of(const struct bgp_policy_object *list, uint32_t seq)
{
    struct bgp_list_item *item = bgp_policy_entry(list, seq);

    if (!item || !bgp_kind_holds_prefixes(list->kind))
        return NULL;
    if (!stands_for_prefix(list->kind, item))
        return &item->hits;

    struct rd_prefix prefix = filed_under(item);

    return &bgp_prefix_index_find(&list->index, &prefix, seq)->hits;
}

uint32_t bgp_list_hits(const struct bgp_policy_object *list, uint32_t seq)
{
    const uint32_t *hits = hits_of(list, seq);

    return hits ? *hits : 0;
}

void bgp_list_clear_hits(const struct bgp_policy_object *list, uint32_t seq)
{
    uint32_t *hits = hits_of(list, seq);

    if (hits)
        *hits = 0;
}

void bgp_list_entry_format(struct rd_buf *out, const struct bgp_list_entry *entry)
{
    rd_buf_puts(out, entry->permit ? "permit " : "deny ");
    bgp_list_entry_format_rule(out, entry);
}

void bgp_list_entry_format_rule(struct rd_buf *out, const struct bgp_list_entry *entry)
{
    if (entry->text)
        rd_buf_puts(out, entry->text);
    else
        rd_buf_puts(out, entry->any ? "any" : rd_prefix_text(&entry->prefix));
    if (entry->ge)
        rd_buf_printf(out, " ge %u", entry->ge);
    if (entry->le)
        rd_buf_printf(out, " le %u", entry->le);
    if (entry->exact)
        rd_buf_puts(out, " exact-match");
}
