# A sweep: how much traffic a hijack takes as more ASes validate origins.
scenario:
  topology: {generate: 2000}
  clock: virtual
  defences:
    rov: {adopt: {share: 0}}
  events:
    - announce: {as: victim, prefix: 198.51.100.0/24}
    - hijack: {as: attacker, prefix: 198.51.100.0/24}
victim: stubs
attacker: stubs
trials: 20
parameters:
  defences.rov.adopt.share: [0, 0.1, 0.25, 0.5, 0.75, 1]
  events.1.hijack.type: [exact, more-specific, forged-origin]
