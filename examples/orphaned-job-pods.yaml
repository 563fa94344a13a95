# Deletes finished Pods whose Job is gone. A client that deletes a Job without a propagation policy
# leaves them behind: they lose their owner and keep the Job's label.
#
# A Pod that somebody made by hand has no such label, and stays. So does an orphan that still runs.
#
# Cost: their logs go, even if the Job was orphaned on purpose to keep them.
apiVersion: kubesweep.io/v1
kind: CleanupPolicy
metadata:
  name: orphaned-job-pods
spec:
  targets:
    - {apiVersion: v1, kind: Pod}
  namespaces: ["*"]
  ownerless: true
  where: |
    object.metadata.?labels[?'batch.kubernetes.io/job-name'].hasValue()
    // A Job that was made before Kubernetes 1.27 gives its Pods only these two.
    || (object.metadata.?labels[?'job-name'].hasValue() && object.metadata.?labels[?'controller-uid'].hasValue())
  since: completion
  ttl: 1h
