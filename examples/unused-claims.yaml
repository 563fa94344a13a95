# Deletes a PersistentVolumeClaim that nothing has used for 30 days: no Pod, no template of one, no
# custom resource. A StatefulSet's claims stay for as long as it does, however far it is scaled down.
# One that an uninstalled Helm release left behind is unused.
#
# Cost: its volume is held for another 90 days, so you pay for the disk until then, and then the data
# is gone for good. A claim that is only mounted every few months looks unused in between.
# The operator needs the right to list every workload, role, ConfigMap and custom resource.
apiVersion: kubesweep.io/v1
kind: CleanupPolicy
metadata:
  name: unused-claims
spec:
  targets:
    - {apiVersion: v1, kind: PersistentVolumeClaim}
  # Platforms and managed clusters read objects in these by name, from elsewhere.
  namespaces: ["*", "!kube-*", "!gke-*", "!gmp-*", "!config-management-*", "!aks-*", "!azure-*", "!app-routing-system",
    "!amazon-*", "!aws-*", "!ibm-*", "!openshift*", "!cattle-*", "!fleet-*", "!c-?????", "!c-m-????????", "!p-?????",
    "!garden*", "!vmware-system-*", "!tkg-*", "!calico-*", "!tigera-*", "!istio-system", "!knative-*", "!tekton-*"]
  keepInUse: true
  # It counts from the last use or change. Its notice comes on day 23.
  ttl: 30d
  notice: 7d
  # For this long, `kubesweep restore` brings the claim back with its data.
  archive: {keepFor: 90d}
  limits:
    haltAbove: 50
