# Deletes a webhook configuration a day after the last of its Services has gone, and keeps a copy. Until
# then it may refuse every Pod. One stays if it calls a URL, or a Service that exists, with or without endpoints.
#
# Cost: a webhook that guards the cluster refuses everything while its Service is missing, and nothing
# once it has gone. Give that one kubesweep.io/keep=true. The operator needs the right to patch webhook
# configurations, which amounts to every right in the cluster.
apiVersion: kubesweep.io/v1
kind: CleanupPolicy
metadata:
  name: leftover-webhooks
spec:
  targets:
    - {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration}
    - {apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration}
  names: ["*"]
  keepInUse: true
  # It counts from when the Service went, so a reinstall has a day to bring that back.
  ttl: 1d
  notice: 12h
  archive: {keepFor: 30d}
  limits:
    haltAbove: 10
