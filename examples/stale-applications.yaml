# Deletes a preview's Argo CD Application a week after it last synced a new revision. Self-heal does not
# count. Argo CD then deletes what it deployed, and preview-namespaces takes the namespace that is left.
# `kubesweep extend applications.argoproj.io/NAME -n argocd --by 2d` gives it more time.
#
# It keeps an Application that an ApplicationSet or another Application would make again: the way out is
# then in Git. It also keeps one without the finalizer resources-finalizer.argocd.argoproj.io.
#
# Cost: all that it deployed goes too. `kubesweep restore` brings that back for a week, with its volumes.
apiVersion: kubesweep.io/v1
kind: CleanupPolicy
metadata:
  name: stale-applications
spec:
  targets:
    - {apiVersion: argoproj.io/v1alpha1, kind: Application}
  namespaces: [argocd]
  names: ["pr-*", "*-pr-*", "preview-*"]
  since: lastDeploy
  ttl: 7d
  # It carries a notice for this long first. To have its owner told, add notify.
  notice: 1d
  archive: {keepFor: 7d}
  limits:
    haltAbove: 20
