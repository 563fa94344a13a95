{{- if .Values.tenants.enabled }}
# The operator reads teams' policies, and acts as the ServiceAccount of that one name in their namespaces.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubesweep:tenants
  labels:
    {{- include "kubesweep.labels" . | nindent 4 }}
    kubesweep.io/aggregate-to-operator: "true"
rules:
  - apiGroups: [kubesweep.io]
    resources: [namespacedcleanuppolicies]
    verbs: [get, list, watch]
  - apiGroups: [kubesweep.io]
    resources: [namespacedcleanuppolicies/status]
    verbs: [update]
  - apiGroups: [""]
    resources: [serviceaccounts]
    resourceNames: [kubesweep-tenant]
    verbs: [impersonate]
---
# These two roles may already act as any ServiceAccount of their namespace, so a policy lends them nothing.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubesweep:edit-policies
  labels:
    {{- include "kubesweep.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [kubesweep.io]
    resources: [namespacedcleanuppolicies]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
{{- end }}
