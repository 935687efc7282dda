description: >
  Four routers in a row, each in its own namespace, with their routes in the kernel.
  After "rondo-lab up", try "rondo-lab exec west ping -c1 -I 192.0.2.1 203.0.113.1".
topology:
  routers: {west: 65001, left: 65002, right: 65003, east: 65004}
  links: [[west, left], [left, right], [right, east]]
mode: netns
events:
  - {at: 0, announce: {router: west, prefix: 192.0.2.0/24}}
  - {at: 0, announce: {router: east, prefix: 203.0.113.0/24}}
