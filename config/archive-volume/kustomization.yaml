# Keeps the archive on the claim kubesweep-archive. The claim is not made here, so that no uninstall or prune takes it.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: Deployment, name: kubesweep}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--archive=file:///archive"}
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: kubesweep
        namespace: kubesweep-system
      spec:
        # A new Pod on another node cannot attach a ReadWriteOnce volume until the old one has gone.
        strategy:
          rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
        template:
          spec:
            securityContext:
              fsGroup: 65532
              # Otherwise each start opens every record to the group.
              fsGroupChangePolicy: OnRootMismatch
            containers:
              - name: kubesweep
                volumeMounts:
                  - {name: archive, mountPath: /archive}
            volumes:
              - name: archive
                persistentVolumeClaim: {claimName: kubesweep-archive}
