/*
 * Typed hooks, by which a program tells its modules of events without knowing them.
 *
 *     RD_HOOK(peer_hook, struct peer *peer);             declares struct peer_hook
 *     struct peer_hook *on_peer_up;                      a hook; NULL has no listeners
 *     static struct peer_hook mine = {.call = peer_up};  a listener, which may be embedded
 *     rd_hook_add(&on_peer_up, &mine);
 *     rd_hook_call(on_peer_up, peer);                    calls peer_up(&mine, peer)
 *
 * Listeners run in the order they were added. While it runs, a listener may remove itself but no
 * other. Nothing is allocated. A hook belongs to one pthread.
 */
#ifndef RONDO_BASE_HOOK_H
#define RONDO_BASE_HOOK_H

#include <rondo/base/api.h>

/* Declares the listener type for hooks with these parameters. */
#define RD_HOOK(type, ...)                          \
    struct type {                                   \
        void (*call)(struct type *, ##__VA_ARGS__); \
        struct type *next;                          \
    }

/* Adds a listener that is on no hook. */
#define rd_hook_add(hook, listener)         \
    do {                                    \
        __typeof__(hook) rd_link_ = (hook); \
        while (*rd_link_)                   \
            rd_link_ = &(*rd_link_)->next;  \
        *rd_link_ = (listener);             \
        (*rd_link_)->next = NULL;           \
    } while (0)

/* Removes a listener. Doing so twice is harmless. */
#define rd_hook_remove(hook, listener)               \
    do {                                             \
        __typeof__(hook) rd_link_ = (hook);          \
        while (*rd_link_ && *rd_link_ != (listener)) \
            rd_link_ = &(*rd_link_)->next;           \
        if (*rd_link_)                               \
            *rd_link_ = (*rd_link_)->next;           \
    } while (0)

/* Calls every listener. The arguments are evaluated once for each. */
#define rd_hook_call(first, ...)                                                            \
    do {                                                                                    \
        for (__typeof__(&*(first)) rd_at_ = (first), rd_next_; rd_at_; rd_at_ = rd_next_) { \
            rd_next_ = rd_at_->next;                                                        \
            rd_at_->call(rd_at_, ##__VA_ARGS__);                                            \
        }                                                                                   \
    } while (0)

#endif
