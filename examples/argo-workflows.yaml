# Deletes an Argo Workflow, with its Pods, three days after it finished, however it ended.
# One that anything but a CronWorkflow owns stays, since its owner may run it again.
#
# Cost: it can no longer be retried, and logs that were not archived go. If its artifactGC strategy
# is OnWorkflowDeletion, Argo deletes its artifacts too.
apiVersion: kubesweep.io/v1
kind: CleanupPolicy
metadata:
  name: argo-workflows
spec:
  targets:
    - {apiVersion: argoproj.io/v1alpha1, kind: Workflow}
  namespaces: ["*"]
  selector:
    matchLabels:
      workflows.argoproj.io/completed: "true"
    matchExpressions:
      # Pending means that the archive has no copy yet. Without an archive the label is absent.
      - {key: workflows.argoproj.io/workflow-archiving-status, operator: NotIn, values: [Pending]}
  where: object.metadata.?ownerReferences.orValue([]).all(o, o.kind == 'CronWorkflow')
  # Beside Pods and claims, these are what a Workflow owns. Naming them spares the right to read Secrets.
  cascadeKinds:
    - {apiVersion: argoproj.io/v1alpha1, kind: WorkflowTaskResult}
    - {apiVersion: argoproj.io/v1alpha1, kind: WorkflowTaskSet}
  # Reads status.finishedAt.
  since: completion
  ttl: 3d
