# Keeps the last two issued CertificateRequests of each cert-manager Certificate, and deletes older
# ones 30 days after they were issued. Pending, denied and failed requests stay, as do those that
# have no owner or no revision. Where you can edit the Certificates, their revisionHistoryLimit does
# a like job.
#
# Cost: the record of who asked for each certificate, and who approved it. No Secret is touched.
apiVersion: kubesweep.io/v1
kind: CleanupPolicy
metadata:
  name: certificate-requests
spec:
  targets:
    - {apiVersion: cert-manager.io/v1, kind: CertificateRequest}
  namespaces: ["*"]
  # What a request to an ACME issuer owns. Naming them spares the right to read Secrets.
  cascadeKinds:
    - {apiVersion: acme.cert-manager.io/v1, kind: Order}
    - {apiVersion: acme.cert-manager.io/v1, kind: Challenge}
  since: condition:Ready=True
  ttl: 30d
  keepLast:
    count: 2
    by: owner
    # A restore from backup has requests issued again, in no useful order.
    rankBy: annotation:cert-manager.io/certificate-revision
