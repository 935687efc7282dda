description: >
  A multihomed customer leaks one provider's full table to the other, which is a real FRR and
  prefers customer routes.
topology:
  routers:
    upstream: 64500
    isp: {as: 64501, daemon: frr}
    leaker: 64502
    bystander: 64503
  links:
    - {peers: [upstream, isp]}
    - {provider: upstream, customer: leaker}
    - {provider: isp, customer: leaker}
    - {provider: isp, customer: bystander}
mode: packed
settings: {keepalive: 3, hold: 9}
events:
  # Put any RIS or RouteViews table dump beside this file, under this name.
  - {inject: {router: upstream, file: table.mrt.gz}, watch: 12.0.0.0/8}
  - leak: leaker
