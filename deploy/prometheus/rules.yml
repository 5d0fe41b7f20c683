# Each alert's description says what to do, and `make monitoring` copies it to docs/monitoring.md.
# The tests are in rules.test.yml.
groups:
  - name: vffm-workers
    rules:
      - alert: VffmWorkerDown
        expr: up{job=~".*vffm.*"} == 0 or absent(up{job=~".*vffm.*"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Prometheus cannot reach {{ or $labels.instance "any vffm worker" }}.
          description: >-
            Prometheus has not reached a worker for 5 minutes, or knows of none. If no other is
            left, input waits and nobody is paged for it. Read its last log line: status 2 is a bad
            setting, and with status 1 the line names the remedy. If it ran out of memory, raise the
            container's limit or lower `limits.memory_mb`. Workers that die in turn and log
            `died_at_work` are closing in on a record, so let them restart. If it runs, check that
            Prometheus can reach `http.host`.

      - alert: VffmWorkerStalled
        expr: |
          max by (job, instance) (
            vffm_loop_age_seconds > 60
            or (
              (vffm_lag_records > 0 or increase(vffm_aborts_total[2m]) > 0)
              and on (job, instance) increase(vffm_commits_total[2m]) == 0
            )
          )
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is up but makes no progress."
          description: >-
            For 5 minutes the loop has hung, or has committed nothing although it has work. If
            `/healthz` fails, restart the worker, which loses nothing. Otherwise `aborted` in the
            log gives Kafka's reason: often too few in-sync replicas, or workers that keep joining
            and leaving.

      - alert: VffmBrokerUnreachable
        expr: vffm_lag_age_seconds > 60 or vffm_group_member == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} gets no answer from Kafka, or cannot join its group."
          description: >-
            For 10 minutes the worker has not learned its lag, or has been outside its group. It
            keeps trying, and reports no stream as silent. Run `vffm check` with its settings, from
            its network. Then check the brokers, the addresses that they advertise, and whether
            credentials have expired.

      # Critical only if none of the worker's Alertmanagers gets its pages.
      - alert: VffmPagesUndelivered
        expr: min by (job, instance) (vffm_alertmanager_lag_seconds) > 60
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot deliver its pages to any Alertmanager."
          description: >-
            For 2 minutes no Alertmanager has had this worker's pages. What is still open is sent
            once one answers; until then, run `vffm alerts list`. In the log, `alertmanager_failed`
            gives the address and the cause. With no such line, Alertmanager is too slow, so look at
            its load.

      - alert: VffmAlertmanagerBehind
        expr: |
          max by (job, alertmanager) (
            vffm_alertmanager_lag_seconds > 60
            and on (job, instance) vffm_alertmanager_lag_seconds <= 60
          )
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.alertmanager }} is dead or slow; another one gets the pages."
          description: >-
            One of several Alertmanagers has been dead or slow for over 5 minutes. In the log,
            `alertmanager_failed` gives the cause; with no such line, look at its load. If it is
            gone, remove it from `alertmanager.urls`.

      - alert: VffmRestoreStuck
        expr: vffm_restore_ratio < 1 and changes(vffm_restore_ratio[5m]) == 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: The restore of partition {{ $labels.partition }} does not advance.
          description: >-
            A restore has not advanced for 15 minutes, so its streams get no predictions. In the
            log, `restore_retried` gives Kafka's reason. Check that this partition of the state
            topic has a leader. A restore also waits for open transactions there, which
            `kafka-transactions.sh find-hanging` finds.

      - alert: VffmPartitionStuck
        expr: max by (job, partition) (vffm_partition_stuck) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Partition {{ $labels.partition }} has records to read, and does not advance.
          description: >-
            A partition with records to read has stood still for over 6 minutes. Its streams get no
            predictions and no `silent` alerts; for other streams those paused only for the first 90
            seconds. In the log, `registry_unavailable` means that it waits for the Schema Registry,
            and `consume_failed` gives Kafka's reason. Otherwise a producer may have left a
            transaction open for over 15 minutes, which `kafka-transactions.sh find-hanging` finds.

      # Troughs are compared, so that bursts and the backlog after a restore stay quiet. Lag also
      # rises with healthy traffic, but then predictions are still prompt.
      - alert: VffmLagGrowing
        expr: |
          max by (job, instance) (
            min_over_time(vffm_lag_records[5m]) > min_over_time(vffm_lag_records[5m] offset 5m)
          )
          unless on (job, instance)
            rate(vffm_latency_seconds_sum[5m]) / rate(vffm_latency_seconds_count[5m]) < 10
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is falling behind its input."
          description: >-
            Lag has grown for 15 minutes, and predictions are over 10 seconds late. Input is lost if
            it outgrows the retention. On the Workers dashboard, if Cores is near 1, add workers, up
            to the number of partitions. If one partition lags, it has a busy key or too many
            streams. If Cores is low and Transaction time is high, the broker is slow or the CPU is
            throttled.

  # `increase` cannot see what was counted before a worker's first scrape, hence each second clause.
  - name: vffm-losses
    rules:
      - record: vffm:recently_started:info
        expr: vffm_build_info and on (job, instance) time() - process_start_time_seconds < 900

      - alert: VffmDeadLetters
        expr: |
          sum by (job, reason) (
            increase(vffm_dead_letters_total[15m]) > 0
            or (vffm_dead_letters_total > 0 and on (job, instance) vffm:recently_started:info)
          )
        labels: {severity: warning}
        annotations:
          summary: Input is going to the dead-letter topic ({{ $labels.reason }}).
          description: >-
            Input was rejected in the last 15 minutes, and changed no model. `vffm dead-letters
            list` says why. Mend the producer or the input settings, confirm that with `vffm check`,
            and run `vffm dead-letters replay`. For `too_many_streams`, see VffmWorkerFull.

      - alert: VffmInputMissed
        expr: |
          sum by (job, cause) (
            increase(vffm_missed_records_total[15m]) > 0
            or (vffm_missed_records_total > 0 and on (job, instance) vffm:recently_started:info)
          )
        labels: {severity: warning}
        annotations:
          summary: Some input was never read ({{ $labels.cause }}).
          description: >-
            Some records have no prediction, and the models go on after the gap. If the cause is
            `retention`, Kafka deleted them first: lengthen it, or find out why the workers were so
            far behind. `input_missed` in the log gives the offset. If it is `moved`, someone moved
            the group's offsets forward.

      - alert: VffmStateDamaged
        expr: |
          sum by (job) (
            increase(vffm_damaged_state_records_total[15m]) > 0
            or (vffm_damaged_state_records_total > 0 and on (job, instance) vffm:recently_started:info)
          )
        labels: {severity: warning}
        annotations:
          summary: A restore met state that it could not read.
          description: >-
            A restore logged `state_damaged` or `state_missing`, so some streams may warm up again.
            Check that nothing else writes to the state topic, and look at the brokers' disks. `vffm
            state import` brings the models back from an export.

      - alert: VffmWorkerFull
        expr: |
          max by (job, instance) (
            increase(vffm_dead_letters_total{reason="too_many_streams"}[15m]) > 0
            or increase(vffm_left_out_samples_total[15m]) > 0
          )
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has no room for new streams or features."
          description: >-
            The worker has reached `limits.streams` or `limits.memory_mb`, or an asset has 128
            features. Its streams go on, but new ones become dead letters, and new features and
            targets are left out. If Warming is high on the Fleet dashboard, run `vffm state list`:
            your keys may hold something unique, such as a request id. Otherwise add workers, raise
            the limit, or set `limits.expire_after`.

      # While it catches up, its lag falls. Until it has reached Kafka, it has none.
      - alert: VffmFeederBehind
        expr: |
          (vffm_feeder_lag_seconds > 300 and deriv(vffm_feeder_lag_seconds[5m]) > 0)
          or (vffm_feeder_series unless vffm_feeder_lag_seconds)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The feeder at {{ $labels.instance }} is not keeping up with Prometheus.
          description: >-
            The feeder is over 5 minutes behind and losing ground, or has not reached Kafka. Nothing
            is lost while Prometheus keeps the samples. The `waiting` lines in its log name the
            cause. If there are none, divide its queries among several feeders.

  # A model stands still between samples, so these rules count samples as well as minutes.
  - name: vffm-streams
    interval: 1m
    rules:
      - alert: VffmForgettingPinned
        expr: |
          max by (job, stream) (
            avg_over_time(vffm_forgetting_factor[1h]) < on (job, instance) group_left () (
              0.9 * vffm_forgetting_factor_bound{bound="floor"}
              + ignoring (bound) 0.1 * vffm_forgetting_factor_bound{bound="ceiling"}
              and ignoring (bound) (
                vffm_forgetting_factor_bound{bound="floor"}
                < ignoring (bound) vffm_forgetting_factor_bound{bound="ceiling"}
              )
            )
            and increase(vffm_stream_samples_total[1h]) >= 50
            and increase(vffm_stream_samples_total[15m]) > 0
          )
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The model of {{ $labels.stream }} keeps forgetting as fast as it may.
          description: >-
            For an hour and at least 50 samples, λ has averaged in the lowest tenth of its range, so
            predictions and bands are unsteady. Check that several sources do not share a key, which
            shows as out-of-order samples on the Workers dashboard. Add the feature that explains
            the stream's changes. With the profile `paper`, a target near zero causes this, so use
            the default.

      # An idle or flat stream keeps its last ratio for ever, so the MAE must still rise at times.
      - alert: VffmWorseThanLastValue
        expr: |
          max by (job, stream) (
            vffm_error_ratio > 1.5
            and changes(vffm_error_mae[20m]) > resets(vffm_error_mae[20m])
            and (
              min_over_time(vffm_error_ratio[15m]) > 1.5 and increase(vffm_stream_samples_total[15m]) >= 300
              or
              min_over_time(vffm_error_ratio[6h]) > 1.5 and increase(vffm_stream_samples_total[6h]) >= 300
            )
          )
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The last value forecasts {{ $labels.stream }} better than its model does.
          description: >-
            For half an hour and at least 300 samples, the model's error has been over 1.5 times
            that of repeating the last value, so it may miss small faults. Look at the stream with
            `vffm backtest`: a set point or a state code makes a better feature than a target. Check
            the features for a wrong unit or a joined series that lags. If it was once fed wrong
            data, run `vffm state reset STREAM`.

  # The worker decides which episodes page; see docs/paging.md. These rules pass them on, unless
  # that worker sends them to Alertmanager itself.
  - name: vffm-episodes
    rules:
      # Without the labels that name the worker, so that a page stays the same in a rebalance. A
      # `pod` label that `up` lacks is the stream's own.
      - record: vffm:page_reading:of_any_worker
        expr: |
          max without (instance, pod) (
            vffm_page_reading and on (job, instance, pod) up
            unless on (job, instance) vffm_alertmanager_up
          )
          or max without (instance) (
            vffm_page_reading unless on (job, instance, pod) up
            unless on (job, instance) vffm_alertmanager_up
          )

      # With `honor_labels`, a stream's labels arrive as they are, but for `job` and `instance`.
      # Without it, Prometheus renames those that the worker's target has too: undo the usual ones.
      - record: vffm:page_reading:renamed_back
        expr: |
          label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(
            vffm:page_reading:of_any_worker,
            "vffm_application", "$1", "job", "(.+)"),
            "job", "$1", "exported_job", "(.+)"),
            "instance", "$1", "exported_instance", "(.+)"),
            "namespace", "$1", "exported_namespace", "(.+)"),
            "pod", "$1", "exported_pod", "(.+)"),
            "container", "$1", "exported_container", "(.+)"),
            "service", "$1", "exported_service", "(.+)"),
            "endpoint", "$1", "exported_endpoint", "(.+)")

      # The worker has moved a stream's own `exported_job` and the like out of the way.
      - record: vffm:page_reading:own_labels
        expr: |
          max without (
            exported_exported_job, exported_exported_instance, exported_exported_namespace,
            exported_exported_pod, exported_exported_container, exported_exported_service,
            exported_exported_endpoint
          ) (
            label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(
              vffm:page_reading:renamed_back,
              "exported_job", "$1", "exported_exported_job", "(.*)"),
              "exported_instance", "$1", "exported_exported_instance", "(.*)"),
              "exported_namespace", "$1", "exported_exported_namespace", "(.*)"),
              "exported_pod", "$1", "exported_exported_pod", "(.*)"),
              "exported_container", "$1", "exported_exported_container", "(.*)"),
              "exported_service", "$1", "exported_exported_service", "(.*)"),
              "exported_endpoint", "$1", "exported_exported_endpoint", "(.*)")
          )

      # A stream's last pages are held for 3 minutes, in case its partition is only moving to
      # another worker. A page that has a successor, as when a warning grows, ends at once.
      - record: vffm:page_reading:held
        expr: |
          vffm:page_reading:own_labels
          or (
            vffm:page_reading:held
            unless on (vffm_application, stream) vffm:page_reading:own_labels
            and on (vffm_application, stream) count_over_time(vffm:page_reading:own_labels[3m])
          )

      - alert: VffmCriticalEpisode
        expr: vffm:page_reading:held{severity="critical"}
        annotations: &episode
          summary: >-
            {{ $labels.stream }} has a {{ $labels.severity }} {{ $labels.kind }} episode
            {{- if eq $labels.kind "asset" }}
            {{- $ranks := printf "vffm_page_stream_rank{job=%q,asset=%q}" $labels.vffm_application $labels.stream }}
            {{- range $n, $lead := printf "sort(min by (stream) (last_over_time(%s[3m])))" $ranks | query }}
            {{- if $n }};{{ else }}, led by{{ end }} {{ $lead.Labels.stream }}{{ end }}
            {{- else if ne $labels.kind "silent" }}, and read {{ printf "%.6g" $value }}{{ end }}.
          description: >-
            {{- if eq $labels.kind "outlier" -}}
            The stream has jumped away from what its inputs and its past explain, and is still away.
            Look for what happened when it began. Its record in the alerts topic lists unusual
            inputs under `causes`.
            {{- else if eq $labels.kind "change" -}}
            The stream has moved to another level and stays there. If that was intended, as after a
            deployment or a new set point, run `vffm alerts accept STREAM`. Otherwise it pages until
            it recovers, or has been steady for `alerts.accept_after`.
            {{- else if eq $labels.kind "drift" -}}
            The stream has been leaving its normal slowly, as with wear, a leak or a peak that did
            not come. If the gap still grows, plan a repair before it reaches a limit.
            {{- else if eq $labels.kind "stuck" -}}
            The stream has stayed in one state far longer than usual. Check the sensor, whether its
            collector repeats a cached value, and whether the machine has stopped switching.
            {{- else if eq $labels.kind "silent" -}}
            A regular stream has stopped, or all of an asset's have. Check the source. If many
            stopped together, look for what they share: a collector, a network or a power supply.
            {{- else if eq $labels.kind "asset" -}}
            Many streams of a host or machine are off together, or a few stay far off. Start with
            the first that the page names, and look for what happened when it began. `vffm state
            show ASSET` shows the evidence now. If it was intended, run `vffm alerts accept ASSET`.
            {{- else if eq $labels.kind "limit" -}}
            The stream has reached a limit that you set, or soon will. Free some room, or stop what
            uses it up; the page then resolves by itself. `vffm forecast STREAM` shows its course.
            {{- else if eq $labels.kind "peer" -}}
            The stream differs from its peers, and may have from the start. Look for what it does
            not share with them: its version, settings, hardware or part of the load. If the gap is
            meant, run `vffm alerts accept STREAM`.
            {{- else if eq $labels.kind "invalid" -}}
            The stream keeps reading outside its valid range, so its readings count as missing.
            Check the sensor, its wiring and its unit. If the readings are right, widen `valid`.
            {{- end }}
            `vffm alerts list` shows what else is open. During work, run `vffm alerts mute ASSET
            --for 2h`. If it was no fault, `vffm alerts dismiss` stops the like of it from paging.

      - alert: VffmWarningEpisode
        expr: vffm:page_reading:held{severity="warning"}
        annotations: *episode

      - alert: VffmUnlistedPages
        expr: |
          sum by (job, severity) (
            vffm_unlisted_pages > 0 unless on (job, instance) vffm_alertmanager_up
          )
        annotations:
          summary: "{{ $value }} more {{ $labels.severity }} episodes are open than can be listed."
          description: >-
            A worker has more pages than `metrics.max_pages`, and the rest have no alert of their
            own. `vffm alerts list` shows all. Raise the setting, or set `alertmanager.urls`, which
            has no such limit.
