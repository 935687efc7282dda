# A sweep: damping saves UPDATEs, and delays the route's return until its penalty has decayed.
scenario: flap.yaml
trials: 5
parameters:
  settings.damping: [false, true]
