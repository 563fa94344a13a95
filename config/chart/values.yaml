image:
  # No image is published. Build and push one with: make image IMAGE=REPOSITORY
  repository: kubesweep
  # By default, the chart's appVersion.
  tag: ""
  # sha256:…, in place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# One replica leads, and the others stand by. More than one get a PodDisruptionBudget.
replicas: 1

# Node's heap is sized from limits.memory, which is in Mi or Gi, and at least 256Mi.
resources:
  requests: {cpu: 50m, memory: 128Mi}
  limits: {memory: 512Mi}

# Treat every policy as if it had dryRun.
dryRun: false
# Globs of further namespaces that no policy reaches into, except by exact name.
protectNamespaces: []
# More flags for `kubesweep run`, such as --max-deletes-per-second=20.
extraArgs: []

# Lets teams write NamespacedCleanupPolicies, which act with the team's own rights.
tenants:
  enabled: false
  # Globs of the hosts that their channels may name, such as hooks.slack.com.
  channelHosts: []

# Where policies with `archive` store their copies.
archive:
  # s3://BUCKET/PREFIX or file:///PATH. By default, Secrets in the release's namespace.
  url: ""
  # Of the default store only. By default, 256Mi.
  maxSize: ""
  # age public keys to encrypt to. Without one, no Secret is written to a bucket or a folder.
  recipients: []
  # For a bucket. The endpoint is for a server other than Amazon's.
  region: ""
  endpoint: ""
  # For a bucket: the name of a Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. IRSA needs none.
  credentialsSecret: ""
  # For a folder: the name of a PersistentVolumeClaim, which is mounted at PATH.
  existingClaim: ""

serviceAccount:
  # Such as eks.amazonaws.com/role-arn, for IRSA.
  annotations: {}

# Whoever may write a policy wields these rights.
rights:
  # List, watch and delete Jobs and Pods.
  jobsAndPods: true
  # More rules, as `kubesweep rbac` prints them.
  extra: []
  #  - {apiGroups: [""], resources: [configmaps], verbs: [list, watch, delete]}

# The spec of each CleanupPolicy, by name. An upgrade deletes one that is taken out of here. Uninstalling leaves them.
policies: {}
#  finished-jobs:
#    targets: [{apiVersion: batch/v1, kind: Job}]
#    namespaces: [ci]
#    since: completion
#    ttl: 1d

# For the Prometheus Operator.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

# Leaves out the Pod's user, group and fsGroup, which OpenShift assigns itself.
openshift: false

nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
# By default, replicas prefer different nodes.
topologySpreadConstraints: []
priorityClassName: ""
podAnnotations: {}
podLabels: {}
