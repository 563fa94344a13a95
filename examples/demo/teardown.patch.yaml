# A merge patch for previews.yaml. Whatever has a finalizer goes first, while all that its controller needs is still there.
spec:
  teardown:
    steps:
      - withFinalizers: true
