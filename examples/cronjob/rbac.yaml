# What the policy finished-jobs needs on its targets.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubesweep:ci:sweeper:policy:finished-jobs
  namespace: ci
rules:
  - apiGroups:
      - batch
    resources:
      - jobs
    verbs:
      - list
      - watch
      - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kubesweep:ci:sweeper:policy:finished-jobs
  namespace: ci
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kubesweep:ci:sweeper:policy:finished-jobs
subjects:
  - kind: ServiceAccount
    namespace: ci
    name: sweeper
---
# To see a mark on a Namespace, or on what a deletion takes along. Nothing is deleted without it.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubesweep:ci:sweeper:base:finished-jobs
  namespace: ci
rules:
  - apiGroups:
      - ''
    resources:
      - persistentvolumeclaims
      - pods
      - replicationcontrollers
    verbs:
      - list
      - watch
  - apiGroups:
      - apps
    resources:
      - daemonsets
      - deployments
      - replicasets
      - statefulsets
    verbs:
      - list
      - watch
  - apiGroups:
      - batch
    resources:
      - cronjobs
      - jobs
    verbs:
      - list
      - watch
  - apiGroups:
      - ''
    resources:
      - namespaces
    verbs:
      - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kubesweep:ci:sweeper:base:finished-jobs
  namespace: ci
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kubesweep:ci:sweeper:base:finished-jobs
subjects:
  - kind: ServiceAccount
    namespace: ci
    name: sweeper
