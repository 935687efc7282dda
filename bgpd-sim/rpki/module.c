/* `-M rpki`, which FRR needs and its service files pass. The client itself is built in. */
#include <rondo/daemon/daemon.h>

RD_MODULE(.name = "rpki", .summary = "RPKI-to-router client");
