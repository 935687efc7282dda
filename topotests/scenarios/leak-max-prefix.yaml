description: >
  A stub leaks one provider's routes to its other provider, whose prefix limit ends the session.
  Remove the defence to see the leak spread instead.
topology:
  links:
    - {peers: [10, 20]}
    - {provider: 10, customer: 100}
    - {provider: 20, customer: 200}
    - {provider: 10, customer: 666}
    - {provider: 20, customer: 666}
clock: virtual
prefixes: 2
defences:
  max_prefix: {adopt: [20], limit: 4}
events:
  - {at: 60, leak: 666, watch: 16.0.4.0/24}  # AS 100's first prefix
