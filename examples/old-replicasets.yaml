# Keeps the three scaled-down ReplicaSets of each Deployment that have the highest revisions, and
# deletes the others once they are 14 days old. If the Deployment is at zero replicas, its current
# ReplicaSet is one of the three. Where you can edit the Deployments, revisionHistoryLimit is simpler.
#
# Cost: `kubectl rollout undo --to-revision` cannot reach a deleted ReplicaSet.
apiVersion: kubesweep.io/v1
kind: CleanupPolicy
metadata:
  name: old-replicasets
spec:
  targets:
    - {apiVersion: apps/v1, kind: ReplicaSet}
  namespaces: ["*"]
  where: |
    object.spec.replicas == 0 && object.status.replicas == 0
    && object.metadata.?ownerReferences.orValue([]).exists(o, o.kind == 'Deployment')
  ttl: 14d
  keepLast:
    count: 3
    by: owner
    # Age says nothing about the revision after a rollback, which reuses a ReplicaSet, or a restore.
    rankBy: annotation:deployment.kubernetes.io/revision
