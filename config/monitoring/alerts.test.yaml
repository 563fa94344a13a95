# promtool test rules alerts.test.yaml
rule_files: [alerts.yaml]
tests:
  - name: a handover is no outage, but a shard with only standbys is
    interval: 1m
    input_series:
      - {series: 'kubesweep_leader{job="a", pod="1"}', values: 1x5 stale}
      - {series: 'kubesweep_leader{job="a", pod="2"}', values: 0x7 1x22}
      - {series: 'kubesweep_leader{job="b", pod="3"}', values: 1x4 0x25}
    alert_rule_test:
      - {eval_time: 14m, alertname: KubesweepNotRunning}
      - eval_time: 20m
        alertname: KubesweepNotRunning
        exp_alerts:
          - exp_labels: {job: b, severity: warning}
            exp_annotations: &not-running
              summary: No kubesweep process is running policies.
              description: Nothing is being deleted, and the policies' status is stale. Check the Pods, their log and the Lease.

  - name: having no process to scrape is an outage
    interval: 1m
    input_series:
      - {series: 'kubesweep_leader{job="a"}', values: 1x5 stale}
    alert_rule_test:
      - eval_time: 20m
        alertname: KubesweepNotRunning
        exp_alerts:
          - {exp_labels: {severity: warning}, exp_annotations: *not-running}

  - name: a policy that stays unready fires through a change of Pod, and one that heals does not
    interval: 1m
    input_series:
      - {series: 'kubesweep_policy_ready{job="a", pod="1", policy="broken"}', values: 0x9 stale}
      - {series: 'kubesweep_policy_ready{job="a", pod="2", policy="broken"}', values: _x10 0x10}
      - {series: 'kubesweep_policy_ready{job="a", pod="2", policy="healed"}', values: 0x10 1x10}
    alert_rule_test:
      - {eval_time: 14m, alertname: KubesweepPolicyNotReady}
      - eval_time: 16m
        alertname: KubesweepPolicyNotReady
        exp_alerts:
          - exp_labels: {job: a, policy: broken, severity: warning}
            exp_annotations:
              summary: The policy broken is not ready.
              description: "Its Ready condition says what to do: kubectl describe sweep broken"

  - name: an object that is stuck for over an hour fires, and one that is released sooner does not
    interval: 1m
    input_series:
      - {series: 'kubesweep_oldest_stuck_age_seconds{job="a", policy="held"}', values: 0+60x90}
      - {series: 'kubesweep_oldest_stuck_age_seconds{job="a", policy="released"}', values: 0+60x30 0x60}
    alert_rule_test:
      - {eval_time: 60m, alertname: KubesweepObjectsStuck}
      - eval_time: 90m
        alertname: KubesweepObjectsStuck
        exp_alerts:
          - exp_labels: {job: a, policy: held, severity: warning}
            exp_annotations:
              summary: An object of the policy held has been terminating for 1h 30m 0s.
              description: "status.stuckObjects names what holds it: kubectl describe sweep held"

  - name: a backlog that grows while it is swept fires, and a dry run or a shrinking one does not
    interval: 1m
    input_series:
      - {series: 'kubesweep_objects{job="a", policy="slow", state="due"}', values: 0+10x120}
      - {series: 'kubesweep_deleted_total{job="a", policy="slow", kind="Job"}', values: 0+60x120}
      - {series: 'kubesweep_objects{job="a", policy="dry", state="due"}', values: 0+10x120}
      - {series: 'kubesweep_deleted_total{job="a", policy="dry", kind="Job"}', values: 0x120}
      - {series: 'kubesweep_objects{job="a", policy="draining", state="due"}', values: 9000-60x120}
      - {series: 'kubesweep_deleted_total{job="a", policy="draining", kind="Job"}', values: 0+60x120}
    alert_rule_test:
      - eval_time: 100m
        alertname: KubesweepFallingBehind
        exp_alerts:
          - exp_labels: {job: a, policy: slow, severity: warning}
            exp_annotations:
              summary: Objects of the policy slow expire faster than they are deleted.
              description: Raise its limits.deletesPerMinute, or the operator's --max-deletes-per-second.

  - name: an object that a freeze leaves stuck fires only once the freeze is over
    interval: 1m
    input_series:
      - {series: 'kubesweep_oldest_stuck_age_seconds{job="a", policy="held"}', values: 0+60x120}
      - {series: 'kubesweep_policy_frozen{job="a", policy="held"}', values: 1x100 0x20}
    alert_rule_test:
      - {eval_time: 100m, alertname: KubesweepObjectsStuck}
      - {eval_time: 103m, alertname: KubesweepObjectsStuck}
      - eval_time: 120m
        alertname: KubesweepObjectsStuck
        exp_alerts:
          - exp_labels: {job: a, policy: held, severity: warning}
            exp_annotations:
              summary: An object of the policy held has been terminating for 2h 0m 0s.
              description: "status.stuckObjects names what holds it: kubectl describe sweep held"

  - name: a backlog does not fire under a freeze, whole or partial, nor as it drains afterwards
    interval: 1m
    input_series:
      - {series: 'kubesweep_objects{job="a", policy="whole", state="due"}', values: 0+10x180 1790-10x120}
      - {series: 'kubesweep_deleted_total{job="a", policy="whole", kind="Job"}', values: 0x180 20+20x120}
      - {series: 'kubesweep_policy_frozen{job="a", policy="whole"}', values: 1x180 0x120}
      - {series: 'kubesweep_objects{job="a", policy="partial", state="due"}', values: 0+10x180 1790-10x120}
      - {series: 'kubesweep_deleted_total{job="a", policy="partial", kind="Job"}', values: 0+60x301}
      - {series: 'kubesweep_policy_frozen{job="a", policy="partial"}', values: 1x180 0x120}
    alert_rule_test:
      - {eval_time: 170m, alertname: KubesweepFallingBehind}
      - {eval_time: 185m, alertname: KubesweepFallingBehind}
      - {eval_time: 250m, alertname: KubesweepFallingBehind}

  - name: a backlog does not fire before a window, in it, or when some is left at its end
    interval: 1m
    input_series:
      - {series: 'kubesweep_objects{job="a", policy="nightly", state="due"}', values: 0+10x180 1790-10x119 610+10x120}
      - {series: 'kubesweep_deleted_total{job="a", policy="nightly", kind="Job"}', values: 0x180 20+20x119 2400x120}
      - {series: 'kubesweep_policy_frozen{job="a", policy="nightly"}', values: 0x420}
    alert_rule_test:
      - {eval_time: 170m, alertname: KubesweepFallingBehind}
      - {eval_time: 185m, alertname: KubesweepFallingBehind}
      - {eval_time: 290m, alertname: KubesweepFallingBehind}
      - {eval_time: 400m, alertname: KubesweepFallingBehind}

  - name: a channel that stays down fires once for all its policies, and one that recovers does not
    interval: 1m
    input_series:
      - {series: 'kubesweep_channel_up{job="a", policy="previews", channel="chat"}', values: 0x20}
      - {series: 'kubesweep_channel_up{job="a", policy="builds", channel="chat"}', values: 0x20}
      - {series: 'kubesweep_channel_up{job="a", policy="with-nothing-to-send", channel="chat"}', values: 1x20}
      - {series: 'kubesweep_channel_up{job="a", policy="previews", channel="mail"}', values: 0x8 1x12}
    alert_rule_test:
      - {eval_time: 8m, alertname: KubesweepChannelDown}
      - eval_time: 12m
        alertname: KubesweepChannelDown
        exp_alerts:
          - exp_labels: {job: a, channel: chat, severity: warning}
            exp_annotations:
              summary: kubesweep cannot send to the channel chat.
              description: "Objects whose notice it must take are not deleted. The Ready condition of its policies has the cause: kubectl describe sweep"

  - name: a team's policy is named with its namespace, and its commands ask for its own kind there
    interval: 1m
    input_series:
      - {series: 'kubesweep_policy_ready{job="a", policy="shop/jobs"}', values: 0x20}
      - {series: 'kubesweep_policy_ready{job="a", policy="jobs"}', values: 1x20}
      - {series: 'kubesweep_oldest_stuck_age_seconds{job="a", policy="shop/jobs"}', values: 6000+60x20}
    alert_rule_test:
      - eval_time: 20m
        alertname: KubesweepPolicyNotReady
        exp_alerts:
          - exp_labels: {job: a, policy: shop/jobs, severity: warning}
            exp_annotations:
              summary: The policy shop/jobs is not ready.
              description: "Its Ready condition says what to do: kubectl describe nssweep jobs -n shop"
      - eval_time: 20m
        alertname: KubesweepObjectsStuck
        exp_alerts:
          - exp_labels: {job: a, policy: shop/jobs, severity: warning}
            exp_annotations:
              summary: An object of the policy shop/jobs has been terminating for 2h 0m 0s.
              description: "status.stuckObjects names what holds it: kubectl describe nssweep jobs -n shop"

  - name: a team's channel fires once for that team, and not for others of its name
    interval: 1m
    input_series:
      - {series: 'kubesweep_channel_up{job="a", policy="shop/jobs", channel="chat"}', values: 0x20}
      - {series: 'kubesweep_channel_up{job="a", policy="shop/pods", channel="chat"}', values: 0x20}
      - {series: 'kubesweep_channel_up{job="a", policy="books/jobs", channel="chat"}', values: 1x20}
      - {series: 'kubesweep_channel_up{job="a", policy="jobs", channel="chat"}', values: 1x20}
    alert_rule_test:
      - eval_time: 12m
        alertname: KubesweepChannelDown
        exp_alerts:
          - exp_labels: {job: a, tenant: shop, channel: chat, severity: warning}
            exp_annotations:
              summary: kubesweep cannot send to the channel shop/chat.
              description: "Objects whose notice it must take are not deleted. The Ready condition of its policies has the cause: kubectl describe nssweep -n shop"

  - name: one burst of dropped objects fires for an hour
    interval: 1m
    input_series:
      - {series: 'kubesweep_messages_dropped_objects_total{job="a", policy="builds", channel="chat"}', values: 0x10 500x80}
      - {series: 'kubesweep_messages_dropped_objects_total{job="a", policy="builds", channel="mail"}', values: 0x90}
    alert_rule_test:
      - eval_time: 12m
        alertname: KubesweepMessagesDropped
        exp_alerts:
          - exp_labels: {job: a, policy: builds, channel: chat, severity: warning}
            exp_annotations:
              summary: The policy builds has left objects out of its messages to chat.
              description: The channel is down, or too slow. No notice is lost, and the log names every deletion.
      - {eval_time: 80m, alertname: KubesweepMessagesDropped}

  - name: a freeze that lasts a day fires once, through a restart, and a shorter one does not
    interval: 1m
    input_series:
      - {series: 'kubesweep_policy_frozen{job="a", pod="1", policy="previews"}', values: 1x600 stale}
      - {series: 'kubesweep_policy_frozen{job="a", pod="2", policy="previews"}', values: _x605 1x900}
      - {series: 'kubesweep_policy_frozen{job="a", pod="2", policy="builds"}', values: _x605 1x900}
      - {series: 'kubesweep_policy_frozen{job="b", pod="3", policy="jobs"}', values: 1x1200 0x300}
    alert_rule_test:
      - {eval_time: 23h, alertname: KubesweepFrozenTooLong}
      - eval_time: 25h
        alertname: KubesweepFrozenTooLong
        exp_alerts:
          - exp_labels: {job: a, severity: warning}
            exp_annotations:
              summary: A CleanupFreeze has held up deletion for over a day.
              description: "Delete it if it has been forgotten: kubectl get cleanupfreezes"

  - name: writes to the archive that keep failing fire until they succeed, and a short outage does not
    interval: 1m
    input_series:
      - {series: 'kubesweep_archive_writes_total{job="a", policy="full", result="failed"}', values: 0+4x20 80x10}
      - {series: 'kubesweep_archive_writes_total{job="a", policy="blip", result="failed"}', values: 0+4x5 20x25}
      - {series: 'kubesweep_archive_writes_total{job="a", policy="blip", result="stored"}', values: 0+60x30}
    alert_rule_test:
      - {eval_time: 9m, alertname: KubesweepArchiveFailing}
      - eval_time: 12m
        alertname: KubesweepArchiveFailing
        exp_alerts:
          - exp_labels: {job: a, policy: full, severity: warning}
            exp_annotations:
              summary: The policy full cannot store copies in the archive.
              description: "An object with no copy is not deleted. The Ready condition has the cause: kubectl describe sweep full"
      - {eval_time: 25m, alertname: KubesweepArchiveFailing}

  - name: an archive that is 80% full fires, and so does a hold that cannot end
    interval: 1m
    input_series:
      - {series: 'kubesweep_archive_usage_ratio{job="a", policy="busy"}', values: 0.8x40}
      - {series: 'kubesweep_archive_usage_ratio{job="a", policy="calm"}', values: 0.79x40}
      - {series: 'kubesweep_held_volume_problems{job="a"}', values: 1x40}
      - {series: 'kubesweep_held_volume_problems{job="b"}', values: 1x10 0x30}
    alert_rule_test:
      - eval_time: 16m
        alertname: KubesweepArchiveNearlyFull
        exp_alerts:
          - exp_labels: {job: a, policy: busy, severity: warning}
            exp_annotations:
              summary: The default archive is 80% full for the policy busy.
              description: Once it is full, the policy deletes nothing. Shorten its archive.keepFor, or give the operator another store.
      - eval_time: 31m
        alertname: KubesweepHeldVolumeNeedsAttention
        exp_alerts:
          - exp_labels: {job: a, severity: warning}
            exp_annotations:
              summary: kubesweep cannot end the hold on a volume.
              description: Its disk is still paid for. The operator's log names the volume and the cause.

  - name: unanswered requests fire, and conflicts do not
    interval: 1m
    input_series:
      - {series: 'kubesweep_api_requests_total{job="a", verb="get", code="200"}', values: 0+30x30}
      - {series: 'kubesweep_api_requests_total{job="a", verb="get", code="0"}', values: 0+15x30}
      - {series: 'kubesweep_api_requests_total{job="a", verb="delete", code="503"}', values: 0+15x30}
      - {series: 'kubesweep_api_requests_total{job="b", verb="delete", code="409"}', values: 0+60x30}
    alert_rule_test:
      - eval_time: 30m
        alertname: KubesweepApiErrors
        exp_alerts:
          - exp_labels: {job: a, severity: warning}
            exp_annotations:
              summary: 50% of kubesweep's API requests fail.
              description: The API server is unreachable or overloaded, or refuses the operator's credentials. The log has the cause.
