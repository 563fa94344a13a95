# Deletes Jobs once they have completed or failed. Their Pods follow, since propagation is Background by default.
apiVersion: kubesweep.io/v1
kind: CleanupPolicy
metadata:
  name: backup-jobs
spec:
  targets:
    - { apiVersion: batch/v1, kind: Job }
  namespaces: [ci]
  # A running Job has no clock yet, however old it is.
  since: completion
  # Short, for the demo. Leave time to read the logs, such as 1h.
  ttl: 2s
---
# Deletes the finished Pods that were left behind by Jobs that somebody else deleted.
apiVersion: kubesweep.io/v1
kind: CleanupPolicy
metadata:
  name: orphaned-pods
spec:
  targets:
    - { apiVersion: v1, kind: Pod }
  namespaces: [ci]
  # An orphan loses its ownerReferences, but keeps this label.
  ownerless: true
  selector:
    matchExpressions:
      - { key: batch.kubernetes.io/job-name, operator: Exists }
  since: completion
  ttl: 2s
