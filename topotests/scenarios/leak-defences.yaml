# A sweep: the same leaks with no defence, and with each one adopted by all but the leaker.
scenario: leak.yaml
trials: 20
parameters:
  defences:
    - {}
    - {rov: {adopt: {share: 1}}}
    - {aspa: {adopt: {share: 1}}}
    - {otc: {adopt: {share: 1}}}
