# Deletes a ClusterRoleBinding 30 days after the last of its ServiceAccounts has gone, and keeps a copy.
# Until then whoever makes an account of that name gets its rights. One stays if it names a user or a group,
# or is one of Kubernetes' own.
#
# Cost: a binding may have been made ahead of an account that a pipeline creates only now and then. The
# operator needs the rights to patch ClusterRoleBindings and to bind roles, which amount to every right.
apiVersion: kubesweep.io/v1
kind: CleanupPolicy
metadata:
  name: leftover-clusterrolebindings
spec:
  targets:
    - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding}
  names: ["*"]
  keepInUse: true
  # It counts from when the last ServiceAccount went. Its notice comes on day 23.
  ttl: 30d
  notice: 7d
  archive: {keepFor: 30d}
  limits:
    haltAbove: 50
