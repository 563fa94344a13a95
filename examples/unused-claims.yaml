# Deletes a PersistentVolumeClaim that nothing has used for 30 days: no Pod, no template of one, no
# custom resource. A StatefulSet's claims stay for as long as it does, however far it is scaled down.
#
# Cost: its volume is held for another 90 days, so you pay for the disk until then, and then the data
# is gone for good. A claim that is only mounted every few months looks unused in between.
# The operator needs the right to list every workload and every custom resource.
apiVersion: kubesweep.io/v1
kind: CleanupPolicy
metadata:
  name: unused-claims
spec:
  targets:
    - {apiVersion: v1, kind: PersistentVolumeClaim}
  namespaces: ["*"]
  keepInUse: true
  # The notice is the clock. It is placed when the last use ends, and the next use removes it.
  ttl: 0s
  notice: 30d
  # For this long, `kubesweep restore` brings the claim back with its data.
  archive: {keepFor: 90d}
  limits:
    haltAbove: 50
