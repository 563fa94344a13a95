# Deletes a pull request's namespace two days after its last deployment.
#
# Have the pipeline restart the clock each time that it deploys:
#   kubectl annotate namespace pr-123 --overwrite kubesweep.io/renewed="$(date -u +%FT%TZ)"
# kubesweep.io/keep=true, on the namespace or on anything inside it, keeps it.
#
# A namespace that holds anything that Argo CD or Flux manages is kept as GitOpsManaged, since they
# would put it back empty. It goes once its Application or Kustomization has gone with its contents.
#
# Cost: everything inside goes too, PersistentVolumeClaims and their data included. To be able to bring
# it all back for a week, add archive: {keepFor: 7d}.
apiVersion: kubesweep.io/v1
kind: CleanupPolicy
metadata:
  name: preview-namespaces
spec:
  targets:
    - {apiVersion: v1, kind: Namespace}
  namespaces: ["pr-*", "!pr-demo"]
  ttl: 2d
  # A namespace may ask for less time, with kubesweep.io/ttl or kubesweep.io/expires.
  trustMarks: [kubesweep]
  # Deleted all at once, a custom resource may lose the Secret that its finalizer needs, and never finish.
  # So whatever has a third-party finalizer goes first, and the namespace only once that has gone.
  # Cost: a step with no targets needs the right to delete every namespaced kind, in every namespace.
  # If you know the kinds, name them in the step's targets, and `kubesweep rbac` asks for those alone.
  teardown:
    steps:
      - withFinalizers: true
  limits:
    # More than this at once is more likely a mistake than a busy week.
    haltAbove: 20
  finalizers:
    stuckAfter: 10m
    # If status.stuckObjects keeps naming a finalizer whose controller cannot finish, list it here.
    # Cost: whatever that controller would have cleaned up, such as a cloud account, is leaked.
    # remove:
    #   - {name: finalizer.aws.managed.openshift.io, after: 30m}
