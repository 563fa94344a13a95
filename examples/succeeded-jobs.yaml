# Deletes a Job, with its Pods, an hour after it succeeded. Running and failed Jobs stay.
# So does one that would run again: part of a Helm release, or owned by anything but a CronJob.
#
# Cost: the Pods' logs go with them. If a script applies the same Job again, it runs again.
apiVersion: kubesweep.io/v1
kind: CleanupPolicy
metadata:
  name: succeeded-jobs
spec:
  targets:
    - {apiVersion: batch/v1, kind: Job}
  namespaces: ["*"]
  where: |
    // An operator that misses its Job makes it again. A CronJob does not.
    object.metadata.?ownerReferences.orValue([]).all(o, o.kind == 'CronJob' && o.apiVersion.startsWith('batch/'))
    // Helm would make it again at the next upgrade. A hook does not have this annotation.
    && !object.metadata.?annotations[?'meta.helm.sh/release-name'].hasValue()
  # A Job without this condition has no clock, and shows as waiting.
  since: condition:Complete=True
  ttl: 1h
