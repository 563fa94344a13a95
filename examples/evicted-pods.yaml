# Deletes a Pod a day after it was evicted, preempted, or stopped by its node's shutdown. Pods that
# ended in any other way stay. So does one that outgrew its own storage limit and then exited with 0,
# since nothing in its status says that it was evicted.
#
# Cost: the Pod's status says which resource the node ran out of, and that record goes.
apiVersion: kubesweep.io/v1
kind: CleanupPolicy
metadata:
  name: evicted-pods
spec:
  targets:
    - {apiVersion: v1, kind: Pod}
  namespaces: ["*"]
  where: |
    // Most Pods have no reason. A plain object.status.reason would fail on each of them.
    object.status.?reason.orValue('') == 'Evicted'
    // One that exits with 0 when it is evicted shows as Completed, and has only this condition.
    || object.status.?conditions.orValue([]).exists(c, c.type == 'DisruptionTarget' && c.status == 'True')
  # A Pod that still runs has no clock.
  since: completion
  ttl: 1d
