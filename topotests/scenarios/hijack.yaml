description: >
  Three kinds of hijack against one prefix, on a generated Internet of 2,000 ASes.
  The victim and the attacker are stubs, drawn from the seed.
topology: {generate: 2000}
clock: virtual
victim: stubs
attacker: stubs
collector: {top: 3}
events:
  - {at: 0, announce: {as: victim, prefix: 198.51.100.0/24}}
  - {at: 60, label: exact hijack, hijack: {as: attacker, prefix: 198.51.100.0/24}}
  - {at: 120, withdraw: {as: attacker, prefix: 198.51.100.0/24}}
  - at: 180
    label: forged-origin hijack
    hijack: {as: attacker, prefix: 198.51.100.0/24, type: forged-origin}
  - {at: 240, withdraw: {as: attacker, prefix: 198.51.100.0/24}}
  - at: 300
    label: more-specific hijack
    hijack: {as: attacker, prefix: 198.51.100.0/24, type: more-specific}
