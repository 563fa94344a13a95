# A Prometheus rule file. The description of each alert says what to do.
# The label `policy` is NAME for a CleanupPolicy, and NAMESPACE/NAME for a NamespacedCleanupPolicy.
groups:
  - name: kubesweep
    rules:
      - alert: KubesweepNotRunning
        # Scrape each shard as a job of its own, or one shard's leader hides the loss of another's.
        expr: max by (job) (kubesweep_leader) == 0 or absent(kubesweep_leader)
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: No kubesweep process is running policies.
          description: Nothing is being deleted, and the policies' status is stale. Check the Pods, their log and the Lease.

      - alert: KubesweepPolicyNotReady
        expr: max by (job, policy) (kubesweep_policy_ready) == 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The policy {{ $labels.policy }} is not ready.
          description: >-
            Its Ready condition says what to do:
            kubectl describe {{ if match "/" $labels.policy }}ns{{ end }}sweep {{ reReplaceAll "(.*)/(.*)" "$2 -n $1" $labels.policy }}

      - alert: KubesweepObjectsStuck
        # A freeze holds up finalizer removal and teardowns by design.
        expr: |
          max by (job, policy) (kubesweep_oldest_stuck_age_seconds) > 3600
          unless max by (job, policy) (kubesweep_policy_frozen) == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: An object of the policy {{ $labels.policy }} has been terminating for {{ $value | humanizeDuration }}.
          description: >-
            status.stuckObjects names what holds it:
            kubectl describe {{ if match "/" $labels.policy }}ns{{ end }}sweep {{ reReplaceAll "(.*)/(.*)" "$2 -n $1" $labels.policy }}

      - alert: KubesweepFallingBehind
        # Objects are due by design under a dry run and between scheduled sweeps, so the policy must be deleting too.
        # Under a freeze of some of its namespaces it does both.
        expr: |
          max by (job, policy) (kubesweep_objects{state="due"})
            > max by (job, policy) (kubesweep_objects{state="due"} offset 30m)
          and sum by (job, policy) (rate(kubesweep_deleted_total[10m])) > 0
          unless max by (job, policy) (kubesweep_policy_frozen) == 1
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: Objects of the policy {{ $labels.policy }} expire faster than they are deleted.
          description: Raise its limits.deletesPerMinute, or the operator's --max-deletes-per-second.

      - alert: KubesweepChannelDown
        # One alert for the cause, ahead of KubesweepPolicyNotReady for each policy that uses the channel.
        # A team's channel is a Secret of its own namespace, so it is not the operator's channel of that name.
        expr: min by (job, tenant, channel) (label_replace(kubesweep_channel_up, "tenant", "$1", "policy", "(.*)/.*")) == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: kubesweep cannot send to the channel {{ with $labels.tenant }}{{ . }}/{{ end }}{{ $labels.channel }}.
          description: >-
            Objects whose notice it must take are not deleted. The Ready condition of its policies has the cause:
            kubectl describe {{ with $labels.tenant }}nssweep -n {{ . }}{{ else }}sweep{{ end }}

      - alert: KubesweepMessagesDropped
        expr: sum by (job, policy, channel) (increase(kubesweep_messages_dropped_objects_total[1h])) > 0
        labels:
          severity: warning
        annotations:
          summary: The policy {{ $labels.policy }} has left objects out of its messages to {{ $labels.channel }}.
          description: The channel is down, or too slow. No notice is lost, and the log names every deletion.

      - alert: KubesweepArchiveFailing
        # A failed write is tried again within 15 s, so the range has no gaps while the cause lasts.
        expr: sum by (job, policy) (rate(kubesweep_archive_writes_total{result="failed"}[3m])) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The policy {{ $labels.policy }} cannot store copies in the archive.
          description: "An object with no copy is not deleted. The Ready condition has the cause: kubectl describe sweep {{ $labels.policy }}"

      - alert: KubesweepArchiveNearlyFull
        expr: max by (job, policy) (kubesweep_archive_usage_ratio) >= 0.8
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The default archive is {{ $value | humanizePercentage }} full for the policy {{ $labels.policy }}.
          description: Once it is full, the policy deletes nothing. Shorten its archive.keepFor, or give the operator another store.

      - alert: KubesweepHeldVolumeNeedsAttention
        expr: max by (job) (kubesweep_held_volume_problems) > 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: kubesweep cannot end the hold on a volume.
          description: Its disk is still paid for. The operator's log names the volume and the cause.

      - alert: KubesweepFrozenTooLong
        # The range bridges a restart, which would start the day afresh.
        expr: max by (job) (max_over_time(kubesweep_policy_frozen[10m])) == 1
        for: 1d
        labels:
          severity: warning
        annotations:
          summary: A CleanupFreeze has held up deletion for over a day.
          description: "Delete it if it has been forgotten: kubectl get cleanupfreezes"

      - alert: KubesweepApiErrors
        # 404 and 409 are normal answers to a guarded write. A 403 shows in the policy's Ready condition.
        expr: |
          sum by (job) (rate(kubesweep_api_requests_total{code=~"0|401|429|5.."}[10m]))
            / sum by (job) (rate(kubesweep_api_requests_total[10m])) > 0.1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanizePercentage }} of kubesweep's API requests fail."
          description: The API server is unreachable or overloaded, or refuses the operator's credentials. The log has the cause.
