# Deletes an APIService a day after its Service has gone, and keeps a copy. Until then no Namespace finishes
# terminating. One stays if the API server serves it itself, or if its Service exists, with or without endpoints.
#
# Cost: a Namespace that waited for that API is then removed without it. The operator needs the right to
# patch APIServices, which amounts to every right in the cluster.
apiVersion: kubesweep.io/v1
kind: CleanupPolicy
metadata:
  name: leftover-apiservices
spec:
  targets:
    - {apiVersion: apiregistration.k8s.io/v1, kind: APIService}
  names: ["*"]
  keepInUse: true
  # It counts from when the Service went, so a reinstall has a day to bring that back.
  ttl: 1d
  notice: 12h
  archive: {keepFor: 30d}
  limits:
    haltAbove: 10
