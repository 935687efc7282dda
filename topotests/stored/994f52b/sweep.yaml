scenario: scenario.yaml
trials: 3
parameters:
  defences.rov.adopt.share: [0, 1]
