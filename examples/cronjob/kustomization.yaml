# Sweeps the namespace `ci` every night, with no operator and no CRD. See docs/guides/pipelines.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - rbac.yaml
  - cronjob.yaml
configMapGenerator:
  - name: kubesweep-policies
    namespace: ci
    files: [policies.yaml]
images:
  - {name: kubesweep, newName: registry.example.com/platform/kubesweep}
