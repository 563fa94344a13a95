{{- /*
Helm installs crds/ before it reads any template, which lets a first install hold policies, but it never upgrades what
is there. So once a CRD exists, the release that it names takes it over here. Where there is no cluster to look at,
as under Argo CD, this renders nothing, and crds/ is applied like any other manifest.
*/}}
{{- $owner := dict "meta.helm.sh/release-name" .Release.Name "meta.helm.sh/release-namespace" .Release.Namespace }}
{{- range $path, $_ := .Files.Glob "crds/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- with lookup $crd.apiVersion $crd.kind "" $crd.metadata.name }}
  {{- $named := pick (.metadata.annotations | default dict) "meta.helm.sh/release-name" "meta.helm.sh/release-namespace" }}
  {{- if deepEqual $owner $named }}
    {{- $_ := mergeOverwrite $crd.metadata.annotations $owner }}
---
{{ toYaml $crd }}
  {{- else if ne (toJson .spec.versions) (toJson $crd.spec.versions) }}
    {{- fail (printf "the CRD %s is of another version, and this release does not own it. Apply it first: helm show crds CHART | kubectl apply --server-side --force-conflicts -f -" $crd.metadata.name) }}
  {{- end }}
{{- else }}
  {{- /* An upgrade from a version that lacked this CRD. */}}
  {{- if and $.Release.IsUpgrade (lookup $crd.apiVersion $crd.kind "" "cleanuppolicies.kubesweep.io") }}
    {{- $_ := mergeOverwrite $crd.metadata.annotations $owner }}
---
{{ toYaml $crd }}
  {{- end }}
{{- end }}
{{- end }}
