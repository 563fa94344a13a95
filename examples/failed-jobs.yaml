# Deletes a Job, with its Pods, a week after it failed for good. One that is still retrying stays.
# So does one that would run again: part of a Helm release, or owned by anything but a CronJob.
#
# Cost: the logs of the failure go, and an alert on the failed Job clears by itself.
apiVersion: kubesweep.io/v1
kind: CleanupPolicy
metadata:
  name: failed-jobs
spec:
  targets:
    - {apiVersion: batch/v1, kind: Job}
  namespaces: ["*"]
  where: |
    // An operator that misses its Job makes it again. A CronJob does not.
    object.metadata.?ownerReferences.orValue([]).all(o, o.kind == 'CronJob' && o.apiVersion.startsWith('batch/'))
    // Helm would make it again at the next upgrade. A hook does not have this annotation.
    && !object.metadata.?annotations[?'meta.helm.sh/release-name'].hasValue()
  since: condition:Failed=True
  ttl: 7d
