/* Reading a request's arguments. */
#include "bgpd-sim/packed/network.h"

bool request_fail(struct request *request, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    if (!request->error.size)
        rd_buf_vprintf(&request->error, format, arguments);
    va_end(arguments);
    return false;
}

bool request_unpack(struct request *request, const char *format, ...)
{
    json_error_t error;
    va_list arguments;

    va_start(arguments, format);
    int failed = json_vunpack_ex(request->json, &error, 0, format, arguments);

    va_end(arguments);
    return !failed || request_fail(request, "%s", error.text);
}

struct node *request_node(struct request *request, const json_t *index, bool packed)
{
    json_int_t number = json_integer_value(index);

    if (!json_is_integer(index) || number < 0 || number >= request->network->count)
        request_fail(request, "a router is an index below %u", request->network->count);
    else if (packed && !request->network->nodes[number].router)
        request_fail(request, "router %d is another process", (int)number);
    else
        return &request->network->nodes[number];
    return NULL;
}

struct node *request_router(struct request *request, const char *key)
{
    return request_node(request, json_object_get(request->json, key), true);
}

bool request_prefix(struct request *request, const json_t *text, struct rd_prefix *prefix)
{
    const char *word = json_string_value(text) ?: "";

    return rd_prefix_parse(word, prefix) || request_fail(request, "\"%s\" is not a prefix", word);
}

bool request_address(struct request *request, const json_t *text, struct rd_addr *address)
{
    const char *word = json_string_value(text) ?: "";

    return rd_addr_parse(word, address) || request_fail(request, "\"%s\" is not an address", word);
}
