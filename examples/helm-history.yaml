# Keeps the last three superseded revisions of each Helm release, and deletes the others once they
# are 30 days old. The deployed revision is never matched, nor is a failed or pending one.
# With HELM_DRIVER=configmap, change the target to ConfigMap.
#
# Cost: `helm rollback` cannot reach a deleted revision. The operator needs the right to list and
# delete Secrets, and whoever can list Secrets can read them. This policy fetches only metadata.
apiVersion: kubesweep.io/v1
kind: CleanupPolicy
metadata:
  name: helm-history
spec:
  targets:
    - {apiVersion: v1, kind: Secret}
  namespaces: ["*"]
  names: ["sh.helm.release.v1.*"]
  selector:
    matchLabels:
      owner: helm
      status: superseded
  ttl: 30d
  keepLast:
    count: 3
    # Helm puts the release's name in the label `name`.
    by: label:name
    # The revision. A restore from backup makes Secrets in the order of their names, v10 before v2.
    rankBy: label:version
