/* What a neighbor is to a router. relations.def has the rules. */
#ifndef BGP_LAB_RELATIONS_H
#define BGP_LAB_RELATIONS_H

enum relation {
#define RELATION(name, ...) name,
#include "bgpd-sim/lab/relations.def"
#undef RELATION
    RELATIONS
};

#endif
