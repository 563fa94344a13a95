# Leaves out the Pod's ids. OpenShift assigns them from the namespace's range, and refuses others.
# List it after archive-volume, which sets fsGroup.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: kubesweep
        namespace: kubesweep-system
      spec:
        template:
          spec:
            securityContext: {runAsUser: null, runAsGroup: null, fsGroup: null}
