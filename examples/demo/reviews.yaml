# Deletes review namespaces, and first saves a copy of each and holds its volumes.
apiVersion: kubesweep.io/v1
kind: CleanupPolicy
metadata:
  name: reviews
spec:
  targets:
    - { apiVersion: v1, kind: Namespace }
  namespaces: ["review-*"]
  # Short, for the demo. Think of 2d.
  ttl: 1s
  archive:
    keepFor: 7d
