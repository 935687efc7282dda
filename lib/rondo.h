/* The whole library. Apart are FRR's names (see rondo-frr.pc) and <rondo/agentx/agentx.h>. */
#ifndef RONDO_RONDO_H
#define RONDO_RONDO_H

#include <rondo/base/addr.h>
#include <rondo/base/ageing.h>
#include <rondo/base/api.h>
#include <rondo/base/btree.h>
#include <rondo/base/buf.h>
#include <rondo/base/clock.h>
#include <rondo/base/decimal.h>
#include <rondo/base/hash.h>
#include <rondo/base/hook.h>
#include <rondo/base/json.h>
#include <rondo/base/list.h>
#include <rondo/base/log.h>
#include <rondo/base/mem.h>
#include <rondo/base/name.h>
#include <rondo/base/random.h>
#include <rondo/base/reader.h>
#include <rondo/base/slab.h>
#include <rondo/base/tree.h>
#include <rondo/cli/command.h>
#include <rondo/cli/config.h>
#include <rondo/cli/session.h>
#include <rondo/cli/vty.h>
#include <rondo/daemon/daemon.h>
#include <rondo/event/job.h>
#include <rondo/event/listener.h>
#include <rondo/event/loop.h>
#include <rondo/event/signals.h>
#include <rondo/event/stats.h>
#include <rondo/event/task.h>
#include <rondo/event/timer.h>
#include <rondo/event/watch.h>
#include <rondo/event/work_queue.h>
#include <rondo/northbound/commands.h>
#include <rondo/northbound/model.h>
#include <rondo/northbound/store.h>

#endif
