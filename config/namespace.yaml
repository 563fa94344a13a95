apiVersion: v1
kind: Namespace
metadata:
  name: kubesweep-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
  annotations:
    # The default archive and the channels are Secrets in here.
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
