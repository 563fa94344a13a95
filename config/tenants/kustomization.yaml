# Lets teams write policies of their own. docs/guides/teams.md says what that grants.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rbac.yaml
patches:
  - target: {kind: Deployment, name: kubesweep}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --tenants}
