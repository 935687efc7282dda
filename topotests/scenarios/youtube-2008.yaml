description: >
  On 24 February 2008 Pakistan Telecom (AS 17557) announced a /24 inside YouTube's /22, and PCCW
  (AS 3491) passed it on. YouTube (AS 36561) answered with the same /24, and then with two /25s.
# Put SNAP's as-caida20071105.txt.gz (CAIDA's AS relationships of November 2007) beside this file.
topology: {caida: as-caida20071105.txt.gz}
clock: virtual
start: 2008-02-24T18:46:57Z
collector: [701, 1239, 2914, 3356, 6939]
events:
  - {at: 0, announce: {as: 36561, prefix: 208.65.152.0/22}}
  # Of Pakistan Telecom's five providers, only PCCW passed the route on.
  - {at: 0, link_down: [17557, 701]}
  - {at: 0, link_down: [17557, 702]}
  - {at: 0, link_down: [17557, 5400]}
  - {at: 0, link_down: [17557, 6762]}
  - {at: 60, hijack: {as: 17557, prefix: 208.65.153.0/24}}
  - {at: 80min, announce: {as: 36561, prefix: 208.65.153.0/24}}
  - {at: 91min, announce: {as: 36561, prefix: [208.65.153.0/25, 208.65.153.128/25]}}
  - {at: 134min, withdraw: {as: 17557, prefix: 208.65.153.0/24}}
