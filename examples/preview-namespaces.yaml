# Deletes a pull request's namespace two days after its last deploy, whether Helm, Argo CD or kubectl made that.
# The pipeline need not annotate anything. `kubesweep extend ns/pr-123 --by 2d` gives it more time, and
# kubesweep.io/keep=true, on the namespace or on anything inside it, keeps it.
#
# A namespace that holds anything that Argo CD or Flux manages is kept as GitOpsManaged, since they
# would put it back empty. It goes once its Application or Kustomization has gone with its contents.
#
# Cost: everything inside goes too. `kubesweep restore` brings it back for a week, with the data in its
# volumes, and you pay for those disks that long. The operator needs the right to delete every namespaced
# kind, and the kinds in helm.outsideKinds.
apiVersion: kubesweep.io/v1
kind: CleanupPolicy
metadata:
  name: preview-namespaces
spec:
  targets:
    - {apiVersion: v1, kind: Namespace}
  namespaces: ["pr-*", "!pr-demo"]
  since: lastDeploy
  ttl: 2d
  # It carries a notice for this long first. To have its owner told, add notify.
  notice: 12h
  archive: {keepFor: 7d}
  # A namespace may ask for less time, with kubesweep.io/ttl or kubesweep.io/expires.
  trustMarks: [kubesweep]
  # Deleted all at once, a custom resource may lose the Secret that its finalizer needs, and never finish.
  # So Helm releases go first, then whatever else has a third-party finalizer, and only then the namespace.
  teardown:
    steps:
      - targets: [{apiVersion: helm.sh/v1, kind: Release}]
      - withFinalizers: true
  helm:
    # What a release installed outside its namespace would otherwise stay behind.
    outsideKinds:
      - {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration}
      - {apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration}
      - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole}
      - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding}
  limits:
    # More than this at once is more likely a mistake than a busy week.
    haltAbove: 20
  finalizers:
    stuckAfter: 10m
    # If status.stuckObjects keeps naming a finalizer whose controller cannot finish, list it here.
    # Cost: whatever that controller would have cleaned up, such as a cloud account, is leaked.
    # remove:
    #   - {name: finalizer.aws.managed.openshift.io, after: 30m}
