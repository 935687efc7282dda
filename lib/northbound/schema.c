/*
 * All use of libyang. It never sees more than one entry: each is built as a small tree, validated
 * or printed, and freed. A compiled module never changes, so the stores of a pthread share it.
 */
#include <stdlib.h>
#include <string.h>

#include <libyang/libyang.h>

#include <rondo/base/log.h>
#include <rondo/base/mem.h>

#include "lib/base/mem_private.h"
#include "lib/northbound/private.h"

#define MAX_KEYS 4
/* libyang crashes when malloc() fails. These are ample for a module, and for one entry's tree. */
#define MODULE_ROOM (2 << 20)
#define ENTRY_ROOM (48 << 10)

RD_MTYPE(schema_memory, "libfrr", "YANG module");

struct nb_schema {
    struct nb_schema *next;
    const struct rd_nb_model *model;
    unsigned holders;
    struct ly_ctx *context;
    struct lys_module *module;
};

static _Thread_local struct nb_schema *schemas;

/* Between these two, libyang keeps its last message for us instead of printing it. */
static void silence(void)
{
    static uint32_t options = LY_LOSTORE_LAST;
    ly_temp_log_options(&options);
}

static void unsilence(void)
{
    ly_temp_log_options(NULL);
}

static const struct lysc_node *table_node(const struct nb_schema *schema,
                                          const struct rd_nb_table *table)
{
    return lys_find_child(NULL, schema->module, table->name, 0, LYS_CONTAINER | LYS_LIST, 0);
}

/* A model that does not match its module is the daemon's own bug, so this ends the process. */
static void compile(struct nb_schema *schema)
{
    uint16_t options = LY_CTX_NO_YANGLIBRARY | LY_CTX_DISABLE_SEARCHDIRS | LY_CTX_EXPLICIT_COMPILE;
    bool module_compiles =
        !ly_ctx_new(NULL, options, &schema->context) &&
        !lys_parse_mem(schema->context, schema->model->yang, LYS_IN_YANG, &schema->module) &&
        !ly_ctx_compile(schema->context);
    rd_assert(module_compiles);
    for (const struct rd_nb_table *const *table = schema->model->tables; *table; table++) {
        bool table_is_in_module = !(*table)->name || table_node(schema, *table);
        if (!table_is_in_module)
            rd_log_error("YANG module %s has no top-level container or list '%s'",
                         schema->module->name, (*table)->name);
        rd_assert(table_is_in_module);
    }
}

static struct nb_schema *held(const struct rd_nb_model *model)
{
    struct nb_schema *schema = schemas;
    while (schema && schema->model != model)
        schema = schema->next;
    return schema;
}

struct nb_schema *nb_schema_hold(const struct rd_nb_model *model)
{
    struct nb_schema *schema = held(model);
    if (!schema) {
        schema = rd_alloc(&schema_memory, sizeof(*schema));
        *schema = (struct nb_schema){.next = schemas, .model = model};
        schemas = schema;
        mem_make_room(&schema_memory, MODULE_ROOM);
        compile(schema);
    }
    schema->holders++;
    return schema;
}

void nb_schema_release(struct nb_schema *schema)
{
    if (!schema || --schema->holders)
        return;
    struct nb_schema **link = &schemas;
    while (*link != schema)
        link = &(*link)->next;
    *link = schema->next;
    ly_ctx_destroy(schema->context);
    rd_free(&schema_memory, schema);
}

bool nb_schema_is_list(const struct nb_schema *schema, const struct rd_nb_table *table)
{
    return table_node(schema, table)->nodetype == LYS_LIST;
}

bool nb_schema_is_implicit(const struct nb_schema *schema, const struct rd_nb_table *table)
{
    const struct lysc_node *node = table_node(schema, table);
    return lysc_is_np_cont(node);
}

const char *nb_schema_default(const struct rd_nb_entry *entry, const char *leaf)
{
    /* Transactions and dumps hold the schema for the tables whose leaves the library keeps. */
    const struct nb_schema *schema = held(entry->store->model);
    if (!schema || !entry->table->name)
        return NULL;
    const struct lysc_node *node = table_node(schema, entry->table);
    while (node && *leaf) {
        size_t length = strcspn(leaf, "/");
        node = lys_find_child(node, schema->module, leaf, length, 0, 0);
        leaf += length + (leaf[length] == '/');
    }
    if (!node || node->nodetype != LYS_LEAF)
        return NULL;
    const struct lyd_value *value = ((const struct lysc_node_leaf *)node)->dflt;
    return value ? lyd_value_get_canonical(schema->context, value) : NULL;
}

static struct lyd_node *new_root(const struct nb_schema *schema, const struct rd_nb_entry *entry)
{
    const struct lysc_node *node = table_node(schema, entry->table);
    struct lyd_node *root = NULL;
    if (node->nodetype == LYS_CONTAINER) {
        lyd_new_inner(NULL, schema->module, node->name, 0, &root);
        return root;
    }
    char *text = rd_strdup(&schema_memory, entry->key), *rest = text;
    const char *keys[MAX_KEYS] = {0};
    unsigned count = 0;
    for (const struct lysc_node *key = lysc_node_child(node); lysc_is_key(key); key = key->next) {
        rd_assert(count < MAX_KEYS);
        keys[count++] = !rest ? "" : lysc_is_key(key->next) ? strsep(&rest, " ") : rest;
    }
    lyd_new_list(NULL, schema->module, node->name, 0, &root, keys[0], keys[1], keys[2], keys[3]);
    rd_free(&schema_memory, text);
    return root;
}

static struct lyd_node *container_in(struct lyd_node *parent, const char *name, size_t length)
{
    struct lyd_node *child = lyd_child(parent);
    for (; child; child = child->next)
        if (!strncmp(child->schema->name, name, length) && !child->schema->name[length])
            return child;
    const struct lysc_node *node =
        lys_find_child(parent->schema, parent->schema->module, name, length, LYS_CONTAINER, 0);
    if (node)
        lyd_new_inner(parent, NULL, node->name, 0, &child);
    return child;
}

static bool add_leaf(struct lyd_node *parent, const char *name, const char *value)
{
    for (const char *slash; parent && (slash = strchr(name, '/')); name = slash + 1)
        parent = container_in(parent, name, slash - name);
    return parent && !lyd_new_term(parent, NULL, name, value, 0, NULL);
}

static void take_error(struct nb_schema *schema, struct rd_buf *error)
{
    const struct ly_err_item *item = ly_err_last(schema->context);
    rd_buf_puts(error, item ? item->msg : "not in the YANG module");
    ly_err_clean(schema->context, NULL);
}

/* The length of the character at `text` if YANG allows it in a string (RFC 7950 9.4), or 0. */
static unsigned character_size(const unsigned char *text)
{
    if (*text < 0x80)
        return *text >= ' ' || *text == '\t' || *text == '\n' || *text == '\r';
    unsigned size = *text < 0xc2 ? 0 : *text < 0xe0 ? 2 : *text < 0xf0 ? 3 : *text < 0xf5 ? 4 : 0;
    uint32_t code = *text & (0x7f >> size);
    for (unsigned i = 1; i < size; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3f);
    }
    bool overlong = (size == 3 && code < 0x800) || (size == 4 && code < 0x10000);
    bool is_character = code <= 0x10ffff && code >> 11 != 0x1b && (code & 0xfffe) != 0xfffe;
    return !overlong && is_character ? size : 0;
}

/* libyang 2.1 does not check this, and would print such bytes into JSON and XML as they are. */
static bool is_text(const char *text)
{
    for (unsigned size; *text; text += size)
        if (!(size = character_size((const unsigned char *)text)))
            return false;
    return true;
}

static struct lyd_node *build(struct nb_schema *schema, const struct rd_nb_entry *entry,
                              struct rd_buf *error)
{
    static const char not_text[] = "it holds a control character, or is not UTF-8";
    mem_make_room(&schema_memory, ENTRY_ROOM);
    struct lyd_node *root = is_text(entry->key) ? new_root(schema, entry) : NULL;
    if (!root) {
        rd_buf_printf(error, "Invalid %s: ", entry->table->name);
        is_text(entry->key) ? take_error(schema, error) : rd_buf_puts(error, not_text);
        return NULL;
    }
    for (struct rd_nb_leaf leaf = {0}; rd_nb_next_leaf(entry, &leaf);) {
        if (is_text(leaf.value) && add_leaf(root, leaf.name, leaf.value))
            continue;
        rd_buf_printf(error, "Invalid %s: ", leaf.name);
        is_text(leaf.value) ? take_error(schema, error) : rd_buf_puts(error, not_text);
        lyd_free_tree(root);
        return NULL;
    }
    return root;
}

bool nb_schema_validate(struct nb_schema *schema, const struct rd_nb_entry *entry,
                        struct rd_buf *error)
{
    silence();
    struct lyd_node *tree = build(schema, entry, error);
    bool valid = tree;
    if (tree && lyd_validate_module(&tree, schema->module, LYD_VALIDATE_NO_STATE, NULL)) {
        take_error(schema, error);
        valid = false;
    }
    lyd_free_all(tree);
    unsilence();
    return valid;
}

bool nb_schema_print(struct nb_schema *schema, const struct rd_nb_entry *entry,
                     enum rd_nb_format format, struct rd_buf *out, struct rd_buf *error)
{
    silence();
    struct lyd_node *tree = build(schema, entry, error);
    char *text = NULL;
    if (tree && lyd_print_mem(&text, tree, format == RD_NB_JSON ? LYD_JSON : LYD_XML,
                              LYD_PRINT_KEEPEMPTYCONT))
        take_error(schema, error);
    bool printed = text;
    if (printed)
        rd_buf_puts(out, text);
    free(text);
    lyd_free_all(tree);
    unsilence();
    return printed;
}
