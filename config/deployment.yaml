apiVersion: apps/v1
kind: Deployment
metadata:
  name: kubesweep
  namespace: kubesweep-system
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: kubesweep
  template:
    metadata:
      labels:
        app.kubernetes.io/name: kubesweep
    spec:
      serviceAccountName: kubesweep
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsNonRoot: true
        # The kubelet takes only the user from an image, and the group would be 0.
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: kubesweep
          image: kubesweep:0.3.0
          imagePullPolicy: IfNotPresent
          args: [run, --leader-elect, "--listen=:8080"]
          env:
            # Change this with the memory limit. The old space is three quarters of the limit, less 64 MiB.
            - name: NODE_OPTIONS
              value: --max-old-space-size=320 --max-semi-space-size=16
          ports:
            - name: metrics
              containerPort: 8080
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
            periodSeconds: 5
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {memory: 512Mi}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
