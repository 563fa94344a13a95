{{/* Refuses what cannot work. A value that may hold a secret by mistake is checked here, as the schema would print it. */}}
{{- define "kubesweep.checkArchive" -}}
{{- $archive := .Values.archive }}
{{- $url := $archive.url | default "" }}
{{- $isFolder := hasPrefix "file://" $url }}
{{- if and $url (not (regexMatch "^(s3://[a-z0-9][a-z0-9.-]*(/[^?#\\s]*)?|file://(/[\\w-][\\w.-]*)+/?)$" $url)) }}
  {{- fail "archive.url must be s3://BUCKET/PREFIX, or file:///PATH with letters, digits, dots, dashes and underscores" }}
{{- end }}
{{- if regexMatch "^file:///(app|bin|dev|etc|lib|proc|sbin|sys|usr)(/|$)|^file:///(var/?$|(var/)?run(/|$))" $url }}
  {{- fail "archive.url is where the claim is mounted, and the Pod needs that path. Give another, such as file:///archive" }}
{{- end }}
{{- if and $url $archive.maxSize }}
  {{- fail "archive.maxSize limits only the default store, in Secrets. Take out either it or archive.url" }}
{{- end }}
{{- if and $isFolder (not $archive.existingClaim) }}
  {{- fail "archive.url is a folder, which needs a volume. Name a PersistentVolumeClaim in archive.existingClaim" }}
{{- end }}
{{- if and $archive.existingClaim (not $isFolder) }}
  {{- fail "archive.existingClaim is only for a folder. Take it out, or set archive.url to file:///archive" }}
{{- end }}
{{- range $key := list "region" "endpoint" "credentialsSecret" }}
  {{- if and (get $archive $key) (not (hasPrefix "s3://" $url)) }}
    {{- fail (printf "archive.%s is only for a bucket. Take it out, or set archive.url to s3://BUCKET/PREFIX" $key) }}
  {{- end }}
{{- end }}
{{- if and $archive.endpoint (not (regexMatch "^https?://[^@?#\\s]+$" $archive.endpoint)) }}
  {{- fail "archive.endpoint must be an http:// or https:// URL with no credentials. Those go in the Secret that archive.credentialsSecret names" }}
{{- end }}
{{- range $archive.recipients }}
  {{- if not (regexMatch "^age1[a-z0-9]{58,}$" .) }}
    {{- fail "archive.recipients takes age public keys, age1…, as age-keygen -y KEY_FILE prints them. Keep the secret key out of the cluster" }}
  {{- end }}
{{- end }}
{{- range .Values.extraArgs }}
  {{- if hasPrefix "--archive" . }}
    {{- fail "extraArgs has a flag of the archive. Use archive.url, archive.maxSize or archive.recipients" }}
  {{- end }}
{{- end }}
{{- end }}
