description: >
  A transit AS leaks the routes of its providers and peers to each other, while the victim
  announces 10 prefixes. leak-defences.yaml repeats this under each defence.
topology: {generate: 2000}
clock: virtual
victim: stubs
attacker: {of: transit, except: [1, 2, 3, 4, 5, 6, 7]}  # the first seven have no provider
events:
  - at: 0
    announce:
      as: victim
      prefix: [198.18.0.0/24, 198.18.1.0/24, 198.18.2.0/24, 198.18.3.0/24, 198.18.4.0/24,
               198.18.5.0/24, 198.18.6.0/24, 198.18.7.0/24, 198.18.8.0/24, 198.18.9.0/24]
  - {at: 60, leak: attacker}
