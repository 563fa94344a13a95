{{- include "kubesweep.checkArchive" . }}
{{- $archive := .Values.archive -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kubesweep
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "kubesweep.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  {{- if $archive.existingClaim }}
  # A new Pod on another node cannot attach a ReadWriteOnce volume until the old one has gone.
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  {{- end }}
  selector:
    matchLabels: {{- include "kubesweep.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "kubesweep.selector" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: kubesweep
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" "priorityClassName" }}
      {{- with get $.Values $field }}
      {{ $field }}: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      {{- if and (gt (int .Values.replicas) 1) (not .Values.topologySpreadConstraints) }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "kubesweep.selector" . | nindent 14 }}
          # The Pods that a rollout is about to stop do not count.
          matchLabelKeys: [pod-template-hash]
      {{- end }}
      securityContext:
        runAsNonRoot: true
        {{- if not .Values.openshift }}
        # The kubelet takes only the user from an image, and the group would be 0.
        runAsUser: 65532
        runAsGroup: 65532
        {{- end }}
        seccompProfile:
          type: RuntimeDefault
        {{- if $archive.existingClaim }}
        {{- if not .Values.openshift }}
        fsGroup: 65532
        {{- end }}
        # Otherwise each start opens every record to the group.
        fsGroupChangePolicy: OnRootMismatch
        {{- end }}
      {{- with $archive.existingClaim }}
      volumes:
        - name: archive
          persistentVolumeClaim:
            claimName: {{ quote . }}
      {{- end }}
      containers:
        - name: kubesweep
          image: {{ include "kubesweep.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - run
            - --leader-elect
            - "--listen=:8080"
            {{- if .Values.dryRun }}
            - --dry-run
            {{- end }}
            {{- range .Values.protectNamespaces }}
            - {{ printf "--protect-namespace=%s" . | quote }}
            {{- end }}
            {{- if .Values.tenants.enabled }}
            - --tenants
            {{- range .Values.tenants.channelHosts }}
            - {{ printf "--tenant-channel-host=%s" . | quote }}
            {{- end }}
            {{- end }}
            {{- with $archive.url }}
            - {{ printf "--archive=%s" . | quote }}
            {{- end }}
            {{- with $archive.maxSize }}
            - {{ printf "--archive-max-size=%s" . | quote }}
            {{- end }}
            {{- range $archive.recipients }}
            - {{ printf "--archive-recipient=%s" . | quote }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- $memory := ((.Values.resources).limits).memory }}
          {{- if or $memory $archive.region $archive.endpoint }}
          env:
            {{- with $memory }}
            - name: NODE_OPTIONS
              value: {{ include "kubesweep.heap" . }}
            {{- end }}
            {{- with $archive.region }}
            - name: AWS_REGION
              value: {{ quote . }}
            {{- end }}
            {{- with $archive.endpoint }}
            - name: AWS_ENDPOINT_URL_S3
              value: {{ quote . }}
            {{- end }}
          {{- end }}
          {{- with $archive.credentialsSecret }}
          envFrom:
            - secretRef:
                name: {{ quote . }}
          {{- end }}
          {{- if $archive.existingClaim }}
          volumeMounts:
            - name: archive
              mountPath: {{ trimPrefix "file://" $archive.url | clean | quote }}
          {{- end }}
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
          {{- with .Values.resources }}
          resources: {{- toYaml . | nindent 12 }}
          {{- end }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
