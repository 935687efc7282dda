#include <rondo/base/name.h>

#include <pthread.h>
#include <string.h>

#include <rondo/base/hash.h>
#include <rondo/base/mem.h>

struct name {
    struct rd_hash_node node; /* owner_data counts the references */
    char text[];
};

RD_MTYPE(name_memory, "librondo", "Name");

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct rd_hash *names; /* NULL while there are none */

static struct name *name_of(const char *text)
{
    return rd_container_of(text, struct name, text);
}

static struct name *find_or_add(const char *text)
{
    size_t size = strlen(text) + 1;
    uint32_t hash = rd_hash_bytes(names, text, size);
    struct name *name;

    for (struct rd_hash_node *node = rd_hash_first(names, hash); node; node = rd_hash_next(node)) {
        name = rd_container_of(node, struct name, node);
        if (!strcmp(name->text, text))
            return name;
    }
    name = rd_zalloc(&name_memory, sizeof(*name) + size);
    memcpy(name->text, text, size);
    rd_hash_insert(names, &name->node, hash);
    return name;
}

const char *rd_name_intern(const char *text)
{
    if (!text)
        return NULL;
    pthread_mutex_lock(&lock);
    if (!names)
        names = rd_hash_new("Names");

    struct name *name = find_or_add(text);

    name->node.owner_data++;
    pthread_mutex_unlock(&lock);
    return name->text;
}

const char *rd_name_ref(const char *name)
{
    if (name) {
        pthread_mutex_lock(&lock);
        name_of(name)->node.owner_data++;
        pthread_mutex_unlock(&lock);
    }
    return name;
}

void rd_name_unref(const char *name)
{
    if (!name)
        return;
    pthread_mutex_lock(&lock);
    if (!--name_of(name)->node.owner_data) {
        rd_hash_remove(names, &name_of(name)->node);
        rd_free(&name_memory, name_of(name));
    }
    if (!rd_hash_count(names)) {
        rd_hash_free(names);
        names = NULL;
    }
    pthread_mutex_unlock(&lock);
}

bool rd_name_set(const char **slot, const char *text)
{
    const char *old = *slot;

    *slot = rd_name_intern(text);

    bool changed = *slot != old;

    rd_name_unref(old);
    return changed;
}
