# Deletes a RoleBinding 30 days after the last of its ServiceAccounts has gone, and keeps a copy. Until then
# whoever makes an account of that name gets its rights. One stays if it names a user or a group.
#
# Cost: a binding may have been made ahead of an account that a pipeline creates only now and then. The
# operator needs the rights to patch RoleBindings and to bind roles, which amount to every right.
apiVersion: kubesweep.io/v1
kind: CleanupPolicy
metadata:
  name: leftover-rolebindings
spec:
  targets:
    - {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding}
  # Platforms and managed clusters bind accounts in these before they exist.
  namespaces: ["*", "!kube-*", "!gke-*", "!gmp-*", "!config-management-*", "!aks-*", "!azure-*", "!app-routing-system",
    "!amazon-*", "!aws-*", "!ibm-*", "!openshift*", "!cattle-*", "!fleet-*", "!c-?????", "!c-m-????????", "!p-?????",
    "!garden*", "!vmware-system-*", "!tkg-*", "!calico-*", "!tigera-*", "!istio-system", "!knative-*", "!tekton-*"]
  keepInUse: true
  # It counts from when the last ServiceAccount went. Its notice comes on day 23.
  ttl: 30d
  notice: 7d
  archive: {keepFor: 30d}
  limits:
    haltAbove: 100
