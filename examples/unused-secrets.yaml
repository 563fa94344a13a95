# Deletes a Secret that nothing has used for 30 days, and keeps a copy for 30 more. One stays if a
# workload at any scale, an Ingress, a ServiceAccount, a volume or a custom resource names it, if a
# workload beside it may read every Secret there, or if it has an owner or belongs to a Helm release.
#
# Cost: a person or a pipeline outside the cluster may read one by its name, and a key cannot be made
# again. Give that one kubesweep.io/keep=true. The operator needs the right to list every Secret,
# workload, role, ConfigMap and custom resource, and whoever can list Secrets can read them.
apiVersion: kubesweep.io/v1
kind: CleanupPolicy
metadata:
  name: unused-secrets
spec:
  targets:
    - {apiVersion: v1, kind: Secret}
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
