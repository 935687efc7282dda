topology: {caida: graph.txt}
clock: virtual
settings: {<<: [{mrai: 1, hold: 9}, {keepalive: 3, mrai: 2}], link_delay: 5ms}
defences: {rov: {adopt: {share: 0}}}
events:
  - announce: {as: victim, prefix: 198.51.100.0/24}
  - hijack: {as: attacker, prefix: 198.51.100.0/24}
