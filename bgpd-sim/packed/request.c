/* The routers that a request names. */
#include "bgpd-sim/packed/network.h"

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
