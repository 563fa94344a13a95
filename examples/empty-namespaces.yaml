# Deletes a namespace that has been empty for 14 days. Events, the ServiceAccount `default` and the
# ConfigMap kube-root-ca.crt do not count. Anything else does, a quota or a RoleBinding included.
# One that a custom resource names, such as an Argo CD Application, stays.
#
# Cost: its labels go, and a pipeline that expects it and does not create it fails. The operator
# needs the right to list every namespaced kind, Secrets included, and every custom resource.
apiVersion: kubesweep.io/v1
kind: CleanupPolicy
metadata:
  name: empty-namespaces
spec:
  targets:
    - {apiVersion: v1, kind: Namespace}
  # Platforms and managed clusters expect these to exist.
  namespaces: ["*", "!kube-*", "!gke-*", "!gmp-*", "!config-management-*", "!aks-*", "!azure-*", "!app-routing-system",
    "!amazon-*", "!aws-*", "!ibm-*", "!openshift*", "!cattle-*", "!fleet-*", "!c-?????", "!c-m-????????", "!p-?????",
    "!garden*", "!vmware-system-*", "!tkg-*", "!calico-*", "!tigera-*", "!istio-system", "!knative-*", "!tekton-*"]
  keepInUse: true
  # It counts from when it became empty, or was last changed. Its notice comes on day 7.
  ttl: 14d
  notice: 7d
  archive: {keepFor: 30d}
  limits:
    haltAbove: 50
