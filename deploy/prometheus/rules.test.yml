# promtool test rules rules.test.yml
#
# A case asks for ALERTS as a whole, so it also shows that no other rule fires.
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: a healthy worker restarts, restores slowly, catches up, rebalances and then idles
    interval: 1m
    input_series:
      - {series: 'up{job="vffm",instance="a"}', values: 1x9 0x2 1x110}
      - {series: 'vffm_build_info{job="vffm",instance="a"}', values: 1x9 stale _x2 1x110}
      - {series: 'process_start_time_seconds{job="vffm",instance="a"}', values: 0x9 stale _x2 750x110}
      - {series: 'vffm_loop_age_seconds{job="vffm",instance="a"}', values: 0.1x9 stale _x2 0.1x110}
      - {series: 'vffm_group_member{job="vffm",instance="a"}', values: 1x9 stale _x2 0x1 1x108}
      - {series: 'vffm_lag_age_seconds{job="vffm",instance="a"}', values: 1x9 stale _x2 0x25 1x84}
      - {series: 'vffm_restore_ratio{job="vffm",instance="a",partition="0"}', values: 1x9 stale _x4 0+0.04x24 1x83}
      - {series: 'vffm_lag_records{job="vffm",instance="a",partition="0"}', values: 50x9 stale _x29 900000-30000x30 0x52}
      - {series: 'vffm_commits_total{job="vffm",instance="a"}', values: 0+60x9 stale _x2 0x26 0+60x30 1800x52}
      - {series: 'vffm_aborts_total{job="vffm",instance="a"}', values: 0x9 stale _x2 0x55 3x54}
      - {series: 'vffm_dead_letters_total{job="vffm",instance="a",reason="malformed"}', values: 0x9 stale _x2 0x110}
    promql_expr_test:
      - &quiet
        expr: count_over_time(ALERTS{alertstate="firing"}[1d])
        eval_time: 2h
        exp_samples: []

  - name: a worker is down
    interval: 1m
    input_series:
      - {series: 'up{job="vffm",instance="a"}', values: 1 0x10}
      - {series: 'up{job="node",instance="b"}', values: 0x11}
    alert_rule_test:
      - alertname: VffmWorkerDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: {job: vffm, instance: a, severity: critical}
            exp_annotations:
              summary: Prometheus cannot reach a.
              description: &down_steps >-
                Prometheus has not reached a worker for 5 minutes, or knows of none. If no other is
                left, input waits and nobody is paged for it. Read its last log line: status 2 is a
                bad setting, and with status 1 the line names the remedy. If it ran out of memory,
                raise the container's limit or lower `limits.memory_mb`. Workers that die in turn
                and log `died_at_work` are closing in on a record, so let them restart. If it runs,
                check that Prometheus can reach `http.host`.

  - name: there is no worker at all
    interval: 1m
    input_series:
      - {series: 'up{job="node",instance="b"}', values: 1x10}
    alert_rule_test:
      - alertname: VffmWorkerDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Prometheus cannot reach any vffm worker.
              description: *down_steps

  - name: a loop hangs, input waits, and every transaction aborts
    interval: 1m
    input_series:
      - &up {series: 'up{job="vffm",instance="a"}', values: 1x600}
      - {series: 'vffm_loop_age_seconds{job="vffm",instance="a"}', values: 0+60x10}
      - {series: 'vffm_lag_records{job="vffm",instance="b",partition="0"}', values: 7x10}
      - {series: 'vffm_commits_total{job="vffm",instance="b"}', values: 9x10}
      - {series: 'vffm_aborts_total{job="vffm",instance="c"}', values: 0+5x10}
      - {series: 'vffm_commits_total{job="vffm",instance="c"}', values: 9x10}
    promql_expr_test:
      - expr: &firing count without (alertstate, severity, job) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="VffmWorkerStalled",instance="a"}', value: 1}
          - {labels: '{alertname="VffmWorkerStalled",instance="b"}', value: 1}
          - {labels: '{alertname="VffmWorkerStalled",instance="c"}', value: 1}

  - name: one partition is stuck while its worker commits the others, and another is for a moment
    interval: 1m
    input_series:
      - *up
      - {series: 'vffm_commits_total{job="vffm",instance="a"}', values: 0+60x10}
      - {series: 'vffm_lag_records{job="vffm",instance="a",partition="0"}', values: 7x10}
      - {series: 'vffm_partition_stuck{job="vffm",instance="a",partition="0"}', values: 0 1x10}
      - {series: 'vffm_partition_stuck{job="vffm",instance="a",partition="1"}', values: 0x7 1x3}
    promql_expr_test:
      - expr: count without (alertstate, severity, job) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="VffmPartitionStuck",partition="0"}', value: 1}

  - name: the broker is gone while the input is idle
    interval: 1m
    input_series:
      - *up
      - {series: 'vffm_lag_age_seconds{job="vffm",instance="a"}', values: 0+60x15}
      - {series: 'vffm_group_member{job="vffm",instance="b"}', values: 0x15}
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="VffmBrokerUnreachable",instance="a"}', value: 1}
          - {labels: '{alertname="VffmBrokerUnreachable",instance="b"}', value: 1}

  - name: a restore stops halfway
    interval: 1m
    input_series:
      - *up
      - {series: 'vffm_restore_ratio{job="vffm",instance="a",partition="3"}', values: 0 0.5x25}
    promql_expr_test:
      - expr: *firing
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="VffmRestoreStuck",instance="a",partition="3"}', value: 1}

  - name: lag grows on a slow worker, and on a prompt one with rising traffic
    interval: 1m
    input_series:
      - *up
      - {series: 'vffm_lag_records{job="vffm",instance="slow",partition="0"}', values: 0+5000x30}
      - {series: 'vffm_latency_seconds_sum{job="vffm",instance="slow"}', values: 0+6000x30}
      - {series: 'vffm_latency_seconds_count{job="vffm",instance="slow"}', values: 0+100x30}
      - {series: 'vffm_lag_records{job="vffm",instance="prompt",partition="1"}', values: 0+50x30}
      - {series: 'vffm_latency_seconds_sum{job="vffm",instance="prompt"}', values: 0+20x30}
      - {series: 'vffm_latency_seconds_count{job="vffm",instance="prompt"}', values: 0+100x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="VffmLagGrowing",instance="slow"}', value: 1}

  - name: a feeder stands still, one never begins, and one sends its history
    interval: 1m
    input_series:
      - *up
      - {series: 'vffm_feeder_lag_seconds{job="vffm",instance="still"}', values: 40+60x20}
      - {series: 'vffm_feeder_series{job="vffm",instance="never"}', values: 0x20}
      - {series: 'vffm_feeder_lag_seconds{job="vffm",instance="busy"}', values: 90000-3000x20}
      - {series: 'vffm_feeder_series{job="vffm",instance="busy"}', values: 500x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="VffmFeederBehind",instance="still"}', value: 1}
          - {labels: '{alertname="VffmFeederBehind",instance="never"}', value: 1}

  - name: losses before the first scrape and after it are each reported for a while
    interval: 1m
    input_series:
      - *up
      - {series: 'vffm_build_info{job="vffm",instance="a"}', values: 1x70}
      - {series: 'process_start_time_seconds{job="vffm",instance="a"}', values: 0x70}
      - {series: 'vffm_dead_letters_total{job="vffm",instance="a",reason="malformed"}', values: 4x40 5x30}
      - {series: 'vffm_missed_records_total{job="vffm",instance="a",cause="retention"}', values: 9x40 20x30}
      - {series: 'vffm_damaged_state_records_total{job="vffm",instance="a"}', values: 1x40 2x30}
      - {series: 'vffm_left_out_samples_total{job="vffm",instance="a"}', values: 0 8x39 9x30}
    promql_expr_test:
      - &losses
        expr: *firing
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="VffmDeadLetters",reason="malformed"}', value: 1}
          - {labels: '{alertname="VffmInputMissed",cause="retention"}', value: 1}
          - {labels: '{alertname="VffmStateDamaged"}', value: 1}
          - {labels: '{alertname="VffmWorkerFull",instance="a"}', value: 1}
      - {expr: *firing, eval_time: 30m, exp_samples: []}
      - {<<: *losses, eval_time: 45m}
      - {expr: *firing, eval_time: 70m, exp_samples: []}

  - name: one worker refuses new streams, and another only replaces dead ones
    interval: 1m
    input_series:
      - *up
      - {series: 'vffm_dead_letters_total{job="vffm",instance="a",reason="too_many_streams"}', values: 0+5x5}
      - {series: 'vffm_evicted_streams_total{job="vffm",instance="b"}', values: 0+5x5}
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="VffmDeadLetters",reason="too_many_streams"}', value: 1}
          - {labels: '{alertname="VffmWorkerFull",instance="a"}', value: 1}

  - name: λ stays at its floor, dips, is left low by idle input, or is fixed
    interval: 1m
    input_series:
      - *up
      - {series: 'vffm_forgetting_factor_bound{job="vffm",instance="a",bound="floor"}', values: 0.9x120}
      - {series: 'vffm_forgetting_factor_bound{job="vffm",instance="a",bound="ceiling"}', values: 0.999x120}
      - {series: 'vffm_forgetting_factor{job="vffm",instance="a",stream="pinned"}', values: 0.9x120}
      - {series: 'vffm_stream_samples_total{job="vffm",instance="a",stream="pinned"}', values: 0+1x120}
      - {series: 'vffm_forgetting_factor{job="vffm",instance="a",stream="dips"}', values: 0.999x30 0.9x20 0.999x70}
      - {series: 'vffm_stream_samples_total{job="vffm",instance="a",stream="dips"}', values: 0+60x120}
      - {series: 'vffm_forgetting_factor{job="vffm",instance="a",stream="idle"}', values: 0.9x120}
      - {series: 'vffm_stream_samples_total{job="vffm",instance="a",stream="idle"}', values: 0 600x120}
      - {series: 'vffm_forgetting_factor_bound{job="vffm",instance="b",bound="floor"}', values: 0.98x120}
      - {series: 'vffm_forgetting_factor_bound{job="vffm",instance="b",bound="ceiling"}', values: 0.98x120}
      - {series: 'vffm_forgetting_factor{job="vffm",instance="b",stream="fixed"}', values: 0.979999999999x120}
      - {series: 'vffm_stream_samples_total{job="vffm",instance="b",stream="fixed"}', values: 0+60x120}
    promql_expr_test:
      - expr: &ever count by (alertname, stream, kind) (count_over_time(ALERTS{alertstate="firing"}[1d]))
        eval_time: 2h
        exp_samples:
          - {labels: '{alertname="VffmForgettingPinned",stream="pinned"}', value: 1}

  - name: a model stays worse than the last value, recovers within 300 samples, or goes idle or flat
    interval: 1m
    input_series:
      - *up
      - {series: 'vffm_error_ratio{job="vffm",instance="a",stream="fast"}', values: 0.5x350 3x50}
      - {series: 'vffm_stream_samples_total{job="vffm",instance="a",stream="fast"}', values: 0+60x400}
      - {series: 'vffm_error_ratio{job="vffm",instance="a",stream="slow"}', values: 3x400}
      - {series: 'vffm_stream_samples_total{job="vffm",instance="a",stream="slow"}', values: 0+1x400}
      - {series: 'vffm_error_ratio{job="vffm",instance="a",stream="recovers"}', values: 0.5x100 3x200 0.5x100}
      - {series: 'vffm_stream_samples_total{job="vffm",instance="a",stream="recovers"}', values: 0+1x400}
      - {series: 'vffm_error_ratio{job="vffm",instance="a",stream="idle"}', values: 3x400}
      - {series: 'vffm_stream_samples_total{job="vffm",instance="a",stream="idle"}', values: 0 900x400}
      - {series: 'vffm_error_ratio{job="vffm",instance="a",stream="flat"}', values: 3x400}
      - {series: 'vffm_stream_samples_total{job="vffm",instance="a",stream="flat"}', values: 0+60x400}
      - {series: 'vffm_error_mae{job="vffm",instance="a",stream="fast"}', values: 1+1x400}
      - {series: 'vffm_error_mae{job="vffm",instance="a",stream="slow"}', values: 1+1x400}
      - {series: 'vffm_error_mae{job="vffm",instance="a",stream="recovers"}', values: 1+1x400}
      - {series: 'vffm_error_mae{job="vffm",instance="a",stream="idle"}', values: 1 2x400}
      - {series: 'vffm_error_mae{job="vffm",instance="a",stream="flat"}', values: 500-1x400}
    promql_expr_test:
      - expr: *ever
        eval_time: 400m
        exp_samples:
          - {labels: '{alertname="VffmWorseThanLastValue",stream="fast"}', value: 1}
          - {labels: '{alertname="VffmWorseThanLastValue",stream="slow"}', value: 1}

  - name: a page has the stream's labels and reading, outlasts a rebalance, and ends
    interval: 1m
    input_series:
      - {series: 'up{job="vffm",instance="a",pod="vffm-0"}', values: 1x20}
      - {series: 'up{job="vffm",instance="b",pod="vffm-1"}', values: 1x20}
      - {series: 'vffm_page_reading{job="vffm",instance="a",pod="vffm-0",exported_instance="db-1",exported_job="node",team="red",stream="load",kind="drift",severity="critical"}', values: _ 500.5x4 stale}
      - {series: 'vffm_page_reading{job="vffm",instance="b",pod="vffm-1",exported_instance="db-1",exported_job="node",team="red",stream="load",kind="drift",severity="critical"}', values: _x8 500.5x3 stale}
    alert_rule_test:
      - &page
        alertname: VffmCriticalEpisode
        eval_time: 1m
        exp_alerts:
          - exp_labels: {vffm_application: vffm, job: node, instance: db-1, team: red, stream: load, kind: drift, severity: critical}
            exp_annotations:
              summary: load has a critical drift episode, and read 500.5.
              description: &drift_steps >-
                The stream has been leaving its normal slowly, as with wear, a leak or a peak that
                did not come. If the gap still grows, plan a repair before it reaches a limit. `vffm
                alerts list` shows what else is open. During work, run `vffm alerts mute ASSET --for
                2h`. If it was no fault, `vffm alerts dismiss` stops the like of it from paging.
      - {<<: *page, eval_time: 7m}
      - {<<: *page, eval_time: 9m}
      - {<<: *page, eval_time: 15m, exp_alerts: []}

  - name: an asset's page names its own leading streams in order, also while its partition moves
    interval: 1m
    input_series:
      - *up
      - {series: 'vffm_page_reading{job="vffm",instance="a",stream="web\"3",target="*",kind="asset",severity="critical"}', values: NaN NaN NaN stale}
      - {series: 'vffm_page_stream_rank{job="vffm",instance="a",asset="web\"3",stream="load"}', values: 2x2 stale}
      - {series: 'vffm_page_stream_rank{job="vffm",instance="a",asset="web\"3",stream="sockets"}', values: 1x2 stale}
      - {series: 'vffm_page_stream_rank{job="vffm",instance="a",asset="web-4",stream="disk"}', values: 1x5}
      - {series: 'vffm_page_stream_rank{job="other",instance="c",asset="web\"3",stream="fan"}', values: 1x5}
    alert_rule_test:
      - &asset
        alertname: VffmCriticalEpisode
        eval_time: 2m
        exp_alerts:
          - exp_labels: {vffm_application: vffm, job: vffm, stream: web"3, target: "*", kind: asset, severity: critical}
            exp_annotations:
              summary: web"3 has a critical asset episode, led by sockets; load.
              description: &asset_steps >-
                Many streams of a host or machine are off together, or a few stay far off. Start
                with the first that the page names, and look for what happened when it began. `vffm
                state show ASSET` shows the evidence now. If it was intended, run `vffm alerts
                accept ASSET`. `vffm alerts list` shows what else is open. During work, run `vffm
                alerts mute ASSET --for 2h`. If it was no fault, `vffm alerts dismiss` stops the
                like of it from paging.
      - {<<: *asset, eval_time: 4m}

  - name: a silent pod keeps its own pod label, whether or not the worker's target has one
    interval: 1m
    input_series:
      - *up
      - {series: 'up{job="vffm",instance="b",pod="vffm-1"}', values: 1x5}
      - {series: 'vffm_page_reading{job="vffm",instance="a",pod="web-1",stream="one",kind="silent",severity="critical"}', values: NaN NaN NaN}
      - {series: 'vffm_page_reading{job="vffm",instance="b",pod="vffm-1",exported_pod="web-2",stream="two",kind="silent",severity="critical"}', values: NaN NaN NaN}
    alert_rule_test:
      - alertname: VffmCriticalEpisode
        eval_time: 2m
        exp_alerts:
          - exp_labels: {vffm_application: vffm, job: vffm, pod: web-1, stream: one, kind: silent, severity: critical}
            exp_annotations:
              summary: one has a critical silent episode.
              description: &silent_steps >-
                A regular stream has stopped, or all of an asset's have. Check the source. If many
                stopped together, look for what they share: a collector, a network or a power
                supply. `vffm alerts list` shows what else is open. During work, run `vffm alerts
                mute ASSET --for 2h`. If it was no fault, `vffm alerts dismiss` stops the like of it
                from paging.
          - exp_labels: {vffm_application: vffm, job: vffm, pod: web-2, stream: two, kind: silent, severity: critical}
            exp_annotations:
              summary: two has a critical silent episode.
              description: *silent_steps

  - name: without honor_labels, a page gets back each label that a ServiceMonitor's target displaces
    interval: 1m
    input_series:
      - {series: 'up{job="vffm",instance="a",namespace="ops",pod="vffm-0",container="worker",service="vffm",endpoint="http"}', values: 1x5}
      - {series: 'vffm_page_reading{job="vffm",instance="a",namespace="ops",pod="vffm-0",container="worker",service="vffm",endpoint="http",exported_namespace="shop",exported_exported_namespace="inner",exported_pod="web-1",exported_container="web",exported_service="cart",exported_endpoint="/pay",stream="one",kind="silent",severity="critical"}', values: NaN NaN NaN}
    alert_rule_test:
      - alertname: VffmCriticalEpisode
        eval_time: 2m
        exp_alerts:
          - exp_labels: {vffm_application: vffm, job: vffm, namespace: shop, exported_namespace: inner, pod: web-1, container: web, service: cart, endpoint: /pay, stream: one, kind: silent, severity: critical}
            exp_annotations:
              summary: one has a critical silent episode.
              description: *silent_steps

  - name: a warning that grows to critical leaves no twin, and pages beyond the cap are counted
    interval: 1m
    input_series:
      - *up
      - {series: 'vffm_page_reading{job="vffm",instance="a",stream="fan",kind="outlier",severity="warning"}', values: 7x3 stale}
      - {series: 'vffm_page_reading{job="vffm",instance="a",stream="fan",kind="change",severity="critical"}', values: _x4 9x3}
      - {series: 'vffm_unlisted_pages{job="vffm",instance="a",severity="critical"}', values: 0x3 66x3}
    promql_expr_test:
      - expr: *ever
        eval_time: 3m
        exp_samples:
          - {labels: '{alertname="VffmWarningEpisode",stream="fan",kind="outlier"}', value: 1}
      - expr: *firing
        eval_time: 4m
        exp_samples:
          - {labels: '{alertname="VffmCriticalEpisode",vffm_application="vffm",stream="fan",kind="change"}', value: 1}
          - {labels: '{alertname="VffmUnlistedPages"}', value: 1}

  - name: an episode that the worker does not page for, or sends itself, fires no rule
    interval: 1m
    input_series:
      - *up
      - {series: 'up{job="vffm",instance="b"}', values: 1x120}
      - {series: 'vffm_stream_episode_open{job="vffm",instance="a",stream="pump",kind="outlier",severity="critical"}', values: 1x120}
      - {series: 'vffm_open_episodes{job="vffm",instance="a",kind="outlier",severity="critical"}', values: 1x120}
      - {series: 'vffm_page_reading{job="vffm",instance="b",stream="fan",kind="change",severity="critical"}', values: 9x120}
      - {series: 'vffm_unlisted_pages{job="vffm",instance="b",severity="critical"}', values: 5x120}
      - {series: 'vffm_alertmanager_up{job="vffm",instance="b",alertmanager="x"}', values: 1x50 0 1x70}
      - {series: 'vffm_alertmanager_lag_seconds{job="vffm",instance="b",alertmanager="x"}', values: 20x50 80 20x70}
    promql_expr_test:
      - *quiet

  - name: one worker reaches no Alertmanager, and another reaches one of two
    interval: 1m
    input_series:
      - *up
      - {series: 'vffm_alertmanager_lag_seconds{job="vffm",instance="a",alertmanager="x"}', values: 0+60x10}
      - {series: 'vffm_alertmanager_lag_seconds{job="vffm",instance="b",alertmanager="y"}', values: 0+60x10}
      - {series: 'vffm_alertmanager_lag_seconds{job="vffm",instance="b",alertmanager="z"}', values: 20x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="VffmPagesUndelivered",instance="a"}', value: 1}
          - {labels: '{alertname="VffmAlertmanagerBehind",alertmanager="y"}', value: 1}
