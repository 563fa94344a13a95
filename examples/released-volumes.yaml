# Deletes a PersistentVolume that has been Released for 30 days: its claim has gone, and its reclaim
# policy kept it. Available and Bound volumes stay, and so does one that is still attached to a node.
#
# Cost: under the reclaim policy Retain the disk itself stays, and is still paid for. Only the
# PersistentVolume said which disk it was, so the archive keeps a copy of that for a year. To free the
# disk too, and destroy its data, add reclaimVolumes: true.
# The operator needs the right to list every claim and every custom resource.
apiVersion: kubesweep.io/v1
kind: CleanupPolicy
metadata:
  name: released-volumes
spec:
  targets:
    - {apiVersion: v1, kind: PersistentVolume}
  names: ["*"]
  # A Failed one could not be reclaimed, which somebody should look into.
  where: object.?status.?phase.orValue('') == 'Released'
  keepInUse: true
  ttl: 30d
  notice: 7d
  archive: {keepFor: 365d}
  limits:
    haltAbove: 50
