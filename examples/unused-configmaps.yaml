# Deletes a ConfigMap that nothing has used for 30 days, and keeps a copy for 30 more. One stays if a
# workload at any scale or a custom resource names it, if a workload beside it may read every
# ConfigMap there, or if it has an owner or belongs to a Helm release.
#
# Cost: a program in another namespace may read one by a name that is only in its code. Give that one
# kubesweep.io/keep=true. The operator needs the right to list every workload, role and custom resource.
apiVersion: kubesweep.io/v1
kind: CleanupPolicy
metadata:
  name: unused-configmaps
spec:
  targets:
    - {apiVersion: v1, kind: ConfigMap}
  # Platforms and managed clusters read objects in these by name, from elsewhere.
  namespaces: ["*", "!kube-*", "!gke-*", "!gmp-*", "!config-management-*", "!aks-*", "!azure-*", "!app-routing-system",
    "!amazon-*", "!aws-*", "!ibm-*", "!openshift*", "!cattle-*", "!fleet-*", "!c-?????", "!c-m-????????", "!p-?????",
    "!garden*", "!vmware-system-*", "!tkg-*", "!calico-*", "!tigera-*", "!istio-system", "!knative-*", "!tekton-*"]
  keepInUse: true
  # It counts from the last use or change. Its notice comes on day 23.
  ttl: 30d
  notice: 7d
  archive: {keepFor: 30d}
  limits:
    haltAbove: 500
