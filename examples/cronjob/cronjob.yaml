apiVersion: v1
kind: ServiceAccount
metadata:
  name: sweeper
  namespace: ci
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: kubesweep
  namespace: ci
spec:
  schedule: "0 3 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # Exit code 1 is a finding, which another attempt would only repeat.
      backoffLimit: 0
      template:
        spec:
          serviceAccountName: sweeper
          restartPolicy: Never
          securityContext:
            runAsNonRoot: true
            # On OpenShift, which assigns ids itself, take these two out.
            runAsUser: 65532
            runAsGroup: 65532
            seccompProfile: {type: RuntimeDefault}
          volumes:
            - name: policies
              configMap: {name: kubesweep-policies}
          containers:
            - name: kubesweep
              image: kubesweep:0.3.0
              args: [run, --once, -f, /policies, --timeout=10m]
              volumeMounts:
                - {name: policies, mountPath: /policies, readOnly: true}
              resources:
                requests: {cpu: 50m, memory: 128Mi}
                limits: {memory: 256Mi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
