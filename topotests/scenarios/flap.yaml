description: >
  A prefix is withdrawn and announced again ten times, a minute apart.
  flap-damping.yaml repeats this with and without damping.
topology: {generate: 500}
clock: virtual
victim: stubs
events:
  - announce: {as: victim, prefix: 198.51.100.0/24}
  - flap: {as: victim, prefix: 198.51.100.0/24, count: 10, interval: 1min}
