# The operator and a first policy. Set repoURL to your copy of this repository, and the image to the one you pushed.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: kubesweep
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform/kubesweep.git
    targetRevision: main
    path: config/chart
    helm:
      valuesObject:
        image:
          repository: registry.example.com/platform/kubesweep
        replicas: 2
        policies:
          finished-jobs:
            targets: [{apiVersion: batch/v1, kind: Job}]
            namespaces: ["*"]
            # An operator that misses its Job would run it again.
            where: object.metadata.?ownerReferences.orValue([]).all(o, o.kind == 'CronJob')
            since: completion
            ttl: 7d
            dryRun: true
  destination:
    server: https://kubernetes.default.svc
    namespace: kubesweep-system
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [CreateNamespace=true, ServerSideApply=true]
    managedNamespaceMetadata:
      labels:
        pod-security.kubernetes.io/enforce: restricted
