apiVersion: v1
kind: ServiceAccount
metadata:
  name: kubesweep
  namespace: kubesweep-system
---
# All of the operator's cluster-wide rights. To add to them, apply what `kubesweep rbac` prints.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubesweep
aggregationRule:
  clusterRoleSelectors:
    - matchLabels:
        kubesweep.io/aggregate-to-operator: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubesweep:base
  labels:
    kubesweep.io/aggregate-to-operator: "true"
rules:
  # Nothing is deleted while freezes cannot be read, and some clusters refuse the binding kubesweep:read-freezes.
  - apiGroups: [kubesweep.io]
    resources: [cleanuppolicies, cleanupfreezes]
    verbs: [get, list, watch]
  - apiGroups: [kubesweep.io]
    resources: [cleanuppolicies/status]
    verbs: [update]
  # A search inside a Namespace meets this kind too, with or without tenants.
  - apiGroups: [kubesweep.io]
    resources: [namespacedcleanuppolicies]
    verbs: [list]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubesweep:jobs-and-pods
  labels:
    kubesweep.io/aggregate-to-operator: "true"
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch, delete]
---
# To keep what a workload refers to, and to see the marks on what a deletion takes along.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubesweep:read-workloads
  labels:
    kubesweep.io/aggregate-to-operator: "true"
rules:
  - apiGroups: [""]
    resources: [pods, replicationcontrollers, persistentvolumeclaims, persistentvolumes]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kubesweep
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kubesweep
subjects:
  - kind: ServiceAccount
    name: kubesweep
    namespace: kubesweep-system
---
# Whoever predicts what a policy will do must see the freezes.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kubesweep:read-freezes
rules:
  - apiGroups: [kubesweep.io]
    resources: [cleanupfreezes]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kubesweep:read-freezes
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kubesweep:read-freezes
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: system:authenticated
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubesweep:leader-election
  namespace: kubesweep-system
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kubesweep:leader-election
  namespace: kubesweep-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kubesweep:leader-election
subjects:
  - kind: ServiceAccount
    name: kubesweep
    namespace: kubesweep-system
---
# To read the Secrets that policies name as channels. It reaches no other namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubesweep:channels
  namespace: kubesweep-system
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kubesweep:channels
  namespace: kubesweep-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kubesweep:channels
subjects:
  - kind: ServiceAccount
    name: kubesweep
    namespace: kubesweep-system
---
# To keep the default archive: a Secret for each record.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kubesweep:archive
  namespace: kubesweep-system
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, create, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kubesweep:archive
  namespace: kubesweep-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kubesweep:archive
subjects:
  - kind: ServiceAccount
    name: kubesweep
    namespace: kubesweep-system
