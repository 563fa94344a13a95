# Uninstalls a Helm release in a shared namespace, a week after its last install, upgrade or rollback.
# `kubesweep extend releases.helm.sh/NAME -n dev --by 2d` gives it more time, and kubesweep.io/keep=true
# on any of its objects keeps it.
#
# It keeps a release that has delete hooks, that installed something outside its namespace, or that Flux
# manages. As after helm uninstall, a StatefulSet's claims stay.
#
# Cost: what the others in the namespace depend on, such as a shared database, is seldom deployed. Leave it
# out with names: ["*", "!postgres"]. `kubesweep restore` brings a release back for a week.
apiVersion: kubesweep.io/v1
kind: CleanupPolicy
metadata:
  name: stale-releases
spec:
  targets:
    - {apiVersion: helm.sh/v1, kind: Release}
  namespaces: [dev, "dev-*", previews]
  ttl: 7d
  # It carries a notice for this long first. To have its owner told, add notify.
  notice: 1d
  archive: {keepFor: 7d}
  limits:
    haltAbove: 20
