# Keeps the last five finished PipelineRuns of each Tekton pipeline, and deletes the rest.
# A run in progress is not one of the five. Runs are grouped by Tekton's own label, so one with an
# inline pipelineSpec can be alone in its group, and then stays. So does a run that has an owner.
#
# Cost: a run's TaskRuns, Pods, logs and volumeClaimTemplate volumes go with it. Five failures in a
# row push out the last success.
apiVersion: kubesweep.io/v1
kind: CleanupPolicy
metadata:
  name: tekton-pipelineruns
spec:
  targets:
    - {apiVersion: tekton.dev/v1, kind: PipelineRun}
  namespaces: ["*"]
  # An owner that misses its run may start it again.
  ownerless: true
  # Beside Pods and claims, these are what a run owns. Naming them spares the right to read Secrets.
  cascadeKinds:
    - {apiVersion: tekton.dev/v1, kind: TaskRun}
    - {apiVersion: tekton.dev/v1beta1, kind: CustomRun}
  # Reads status.completionTime.
  since: completion
  # However busy the pipeline, there is an hour in which to read, sign or archive a run.
  ttl: 1h
  keepLast:
    count: 5
    by: label:tekton.dev/pipeline
