# Run with: promtool test rules rules.test.yml
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: names with no region left
    interval: 1m
    input_series:
      - series: spillway_names_giving_way{job="spillway",instance="ns1",overruled="health"}
        values: 0x4 2x5
      - series: spillway_names_giving_way{job="spillway",instance="ns2",overruled="health"}
        values: 0x4 2x5
      - series: spillway_names_giving_way{job="spillway",instance="ns1",overruled="drain"}
        values: 0x4 1x5
      - series: spillway_names_giving_way{job="spillway",instance="ns2",overruled="drain"}
        values: 0x4 1x5
    alert_rule_test:
      - { alertname: SpillwayFailingOpen, eval_time: 5m }
      - alertname: SpillwayFailingOpen
        eval_time: 6m
        exp_alerts:
          - exp_labels: { job: spillway, severity: critical }
            exp_annotations:
              summary: 'Names that are answered with unhealthy regions: 2.'
              runbook_url: docs/runbooks.md#spillwayfailingopen
      - { alertname: SpillwayDrainOrDrillOverruled, eval_time: 4m }
      - alertname: SpillwayDrainOrDrillOverruled
        eval_time: 6m
        exp_alerts:
          - exp_labels: { job: spillway, severity: critical, overruled: drain }
            exp_annotations:
              summary: 'A drain is overruled: some clients have no other region.'
              runbook_url: docs/runbooks.md#spillwaydrainordrilloverruled

  - name: a node has no vote on a check
    interval: 1m
    input_series:
      - series: spillway_region_checks_unknown{job="spillway",instance="ns1",region="a"}
        values: 0 1x5
      - series: spillway_region_checks_unknown{job="spillway",instance="ns1",region="b"}
        values: 0 1 0x4
    alert_rule_test:
      - { alertname: SpillwayHealthUnknown, eval_time: 2m }
      - alertname: SpillwayHealthUnknown
        eval_time: 3m
        exp_alerts:
          - exp_labels: { job: spillway, severity: warning, region: a }
            exp_annotations:
              summary: 'Nobody can vote on health checks of a, so a failure would go unseen.'
              runbook_url: docs/runbooks.md#spillwayhealthunknown

  - name: one region of three fails, then another; one node alone doubts the third
    interval: 1m
    input_series:
      - series: spillway_region_healthy{job="spillway",instance="ns1",region="a"}
        values: 1 0x19
      - series: spillway_region_healthy{job="spillway",instance="ns2",region="a"}
        values: 1 0x19
      - series: spillway_region_healthy{job="spillway",instance="ns3",region="a"}
        values: 1 0x19
      - series: spillway_region_healthy{job="spillway",instance="ns1",region="b"}
        values: 1x9 0x10
      - series: spillway_region_healthy{job="spillway",instance="ns2",region="b"}
        values: 1x9 0x10
      - series: spillway_region_healthy{job="spillway",instance="ns3",region="b"}
        values: 1x9 0x10
      - series: spillway_region_healthy{job="spillway",instance="ns1",region="c"}
        values: 1x20
      - series: spillway_region_healthy{job="spillway",instance="ns2",region="c"}
        values: 1x20
      - series: spillway_region_healthy{job="spillway",instance="ns3",region="c"}
        values: 0x20
    alert_rule_test:
      - alertname: SpillwayRegionDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: { job: spillway, severity: warning, region: a }
            exp_annotations:
              summary: 'a is down or ejected.'
              runbook_url: docs/runbooks.md#spillwayregiondown
      - { alertname: SpillwayFewHealthyRegions, eval_time: 9m }
      - alertname: SpillwayFewHealthyRegions
        eval_time: 11m
        exp_alerts:
          - exp_labels: { job: spillway, severity: critical }
            exp_annotations:
              summary: 'Half the regions or more are down. Still healthy: 1.'
              runbook_url: docs/runbooks.md#spillwayfewhealthyregions

  - name: a region or one of its checks flaps; one outage is no flap
    interval: 1m
    input_series:
      - series: spillway_region_healthy{job="spillway",instance="ns1",region="a"}
        values: 1 0 1 0 1
      - series: spillway_region_healthy{job="spillway",instance="ns2",region="a"}
        values: 1 0 1 0 1
      - series: spillway_health_check_up{job="spillway",instance="ns1",region="a"}
        values: 1 0 1 0 1
      - series: spillway_health_check_up{job="spillway",instance="ns1",region="b"}
        values: 1 0 1 0 1
      - series: spillway_health_check_up{job="spillway",instance="ns2",region="b"}
        values: 1 0 1 0 1
      - series: spillway_region_healthy{job="spillway",instance="ns1",region="c"}
        values: 1 0 0 1 1
    alert_rule_test:
      - alertname: SpillwayRegionFlapping
        eval_time: 4m
        exp_alerts:
          - exp_labels: { job: spillway, severity: warning, region: a }
            exp_annotations:
              summary: 'The health of a keeps changing.'
              runbook_url: docs/runbooks.md#spillwayregionflapping
          - exp_labels: { job: spillway, severity: warning, region: b }
            exp_annotations:
              summary: 'The health of b keeps changing.'
              runbook_url: docs/runbooks.md#spillwayregionflapping

  - name: reports stop for the fleet, and not just for one node
    interval: 1m
    input_series:
      - series: spillway_region_load_stale{job="spillway",instance="ns1",region="a"}
        values: 1x6
      - series: spillway_region_load_stale{job="spillway",instance="ns2",region="a"}
        values: 1x6
      - series: spillway_region_load_stale{job="spillway",instance="ns1",region="b"}
        values: 1x6
      - series: spillway_region_load_stale{job="spillway",instance="ns2",region="b"}
        values: 0x6
    alert_rule_test:
      - { alertname: SpillwayLoadReportStale, eval_time: 4m }
      - alertname: SpillwayLoadReportStale
        eval_time: 5m
        exp_alerts:
          - exp_labels: { job: spillway, severity: warning, region: a }
            exp_annotations:
              summary: 'a has stopped reporting load.'
              runbook_url: docs/runbooks.md#spillwayloadreportstale

  - name: a reporter is silent to the fleet, and not just to one node
    interval: 1m
    input_series:
      - series: spillway_region_silent_reporters{job="spillway",instance="ns1",region="a",pool="shop"}
        values: 2x3 0
      - series: spillway_region_silent_reporters{job="spillway",instance="ns1",region="b"}
        values: 1x4
      - series: spillway_region_silent_reporters{job="spillway",instance="ns2",region="b"}
        values: 0x4
    alert_rule_test:
      - { alertname: SpillwayLoadReporterSilent, eval_time: 1m }
      - alertname: SpillwayLoadReporterSilent
        eval_time: 2m
        exp_alerts:
          - exp_labels: { job: spillway, severity: warning, region: a, pool: shop }
            exp_annotations:
              summary: 'Silent load reporters of shop in a: 2.'
              runbook_url: docs/runbooks.md#spillwayloadreportersilent
      - { alertname: SpillwayLoadReporterSilent, eval_time: 4m }

  - name: a loss is not survivable, and proxies shed
    interval: 1m
    input_series:
      - series: spillway_region_loss_survivable{job="spillway",instance="ns1",region="a"}
        values: 0x15
      - series: spillway_region_loss_survivable{job="spillway",instance="ns2",region="a"}
        values: 0x15
      - series: spillway_region_loss_survivable{job="spillway",instance="ns1",region="b"}
        values: 1x15
      - series: spillway_region_shed_ratio{job="spillway",instance="ns1",region="a"}
        values: 0x4 0.1x5
      - series: spillway_region_shed_ratio{job="spillway",instance="ns2",region="a"}
        values: 0x4 0.1x5
    alert_rule_test:
      - { alertname: SpillwayLossNotSurvivable, eval_time: 14m }
      - alertname: SpillwayLossNotSurvivable
        eval_time: 15m
        exp_alerts:
          - exp_labels: { job: spillway, severity: warning, region: a }
            exp_annotations:
              summary: 'The other regions could not carry the loss of a.'
              runbook_url: docs/runbooks.md#spillwaylossnotsurvivable
      - { alertname: SpillwayShedding, eval_time: 4m }
      - alertname: SpillwayShedding
        eval_time: 7m
        exp_alerts:
          - exp_labels: { job: spillway, severity: critical, region: a }
            exp_annotations:
              summary: 'The proxies of a are told to refuse requests.'
              runbook_url: docs/runbooks.md#spillwayshedding

  - name: uneven load matters once a region is busy
    interval: 1m
    input_series:
      - series: spillway_load_threshold{job="spillway",instance="ns1",threshold="high"}
        values: 0.7x60
      - series: spillway_load_threshold{job="spillway",instance="ns2",threshold="high"}
        values: 0.7x60
      - series: spillway_load_threshold{job="spillway",instance="ns1",threshold="ceiling"}
        values: 0.9x60
      - series: spillway_load_threshold{job="spillway",instance="ns2",threshold="ceiling"}
        values: 0.9x60
      - series: spillway_region_load_ratio{job="spillway",instance="ns1",region="a"}
        values: 0.5x19 1x40
      - series: spillway_region_load_ratio{job="spillway",instance="ns2",region="a"}
        values: 0.5x19 1x40
      - series: spillway_region_load_stale{job="spillway",instance="ns1",region="a"}
        values: 0x60
      - series: spillway_region_load_stale{job="spillway",instance="ns2",region="a"}
        values: 0x60
      - series: spillway_region_effective_weight{job="spillway",instance="ns1",region="a"}
        values: 10x60
      - series: spillway_region_effective_weight{job="spillway",instance="ns2",region="a"}
        values: 10x60
      - series: spillway_region_drain_progress{job="spillway",instance="ns1",region="a"}
        values: 0x60
      - series: spillway_region_drain_progress{job="spillway",instance="ns2",region="a"}
        values: 0x60
      - series: spillway_region_load_ratio{job="spillway",instance="ns1",region="b"}
        values: 0.125x19 0.25x40
      - series: spillway_region_load_stale{job="spillway",instance="ns1",region="b"}
        values: 0x60
      - series: spillway_region_effective_weight{job="spillway",instance="ns1",region="b"}
        values: 10x60
      - series: spillway_region_drain_progress{job="spillway",instance="ns1",region="b"}
        values: 0x60
    alert_rule_test:
      - { alertname: SpillwayUnevenLoad, eval_time: 19m }
      - alertname: SpillwayUnevenLoad
        eval_time: 35m
        exp_alerts:
          - exp_labels: { job: spillway, severity: warning }
            exp_annotations:
              summary: 'A region stays above the high watermark while others have room.'
              runbook_url: docs/runbooks.md#spillwayunevenload
      - { alertname: SpillwayRegionOverloaded, eval_time: 19m }
      - alertname: SpillwayRegionOverloaded
        eval_time: 25m
        exp_alerts:
          - exp_labels: { job: spillway, severity: critical, region: a }
            exp_annotations:
              summary: 'a stays above the ceiling, at 1.00.'
              runbook_url: docs/runbooks.md#spillwayregionoverloaded
    promql_expr_test:
      - expr: sum(job:spillway_load:coefficient_of_variation)
        eval_time: 30m
        exp_samples: [{ labels: '{}', value: 0.6 }]
      - expr: sum(job:spillway_load:hottest_over_coldest)
        eval_time: 30m
        exp_samples: [{ labels: '{}', value: 4 }]

  - name: draining, failed and silent regions do not make load uneven
    interval: 1m
    input_series:
      - series: spillway_load_threshold{job="spillway",instance="ns1",threshold="high"}
        values: 0.7x60
      - series: spillway_load_threshold{job="spillway",instance="ns2",threshold="high"}
        values: 0.7x60
      - series: spillway_load_threshold{job="spillway",instance="ns1",threshold="ceiling"}
        values: 0.9x60
      - series: spillway_load_threshold{job="spillway",instance="ns2",threshold="ceiling"}
        values: 0.9x60
      - series: spillway_region_load_ratio{job="spillway",instance="ns1",region="a"}
        values: 0.8x60
      - series: spillway_region_load_stale{job="spillway",instance="ns1",region="a"}
        values: 0x60
      - series: spillway_region_effective_weight{job="spillway",instance="ns1",region="a"}
        values: 10x60
      - series: spillway_region_drain_progress{job="spillway",instance="ns1",region="a"}
        values: 0x60
      - series: spillway_region_load_ratio{job="spillway",instance="ns1",region="draining"}
        values: 0.1x60
      - series: spillway_region_load_stale{job="spillway",instance="ns1",region="draining"}
        values: 0x60
      - series: spillway_region_effective_weight{job="spillway",instance="ns1",region="draining"}
        values: 10x60
      - series: spillway_region_drain_progress{job="spillway",instance="ns1",region="draining"}
        values: 0.9x60
      - series: spillway_region_load_ratio{job="spillway",instance="ns1",region="failed"}
        values: 0x60
      - series: spillway_region_load_stale{job="spillway",instance="ns1",region="failed"}
        values: 0x60
      - series: spillway_region_effective_weight{job="spillway",instance="ns1",region="failed"}
        values: 0x60
      - series: spillway_region_drain_progress{job="spillway",instance="ns1",region="failed"}
        values: 0x60
      - series: spillway_region_load_ratio{job="spillway",instance="ns1",region="silent"}
        values: 0.1x60
      - series: spillway_region_load_stale{job="spillway",instance="ns1",region="silent"}
        values: 1x60
      - series: spillway_region_effective_weight{job="spillway",instance="ns1",region="silent"}
        values: 10x60
      - series: spillway_region_drain_progress{job="spillway",instance="ns1",region="silent"}
        values: 0x60
    alert_rule_test:
      - { alertname: SpillwayUnevenLoad, eval_time: 30m }

  - name: one node dies, then the other
    interval: 1m
    input_series:
      - series: up{job="spillway",instance="ns1"}
        values: 1 0x19
      - series: spillway_ready{job="spillway",instance="ns1"}
        values: 1 stale
      - series: up{job="spillway",instance="ns2"}
        values: 1x9 0x10
      - series: spillway_ready{job="spillway",instance="ns2"}
        values: 1x9 stale
      - series: up{job="other",instance="web"}
        values: 0x20
    alert_rule_test:
      - alertname: SpillwayNodeDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: { job: spillway, severity: warning, instance: ns1 }
            exp_annotations:
              summary: 'ns1 cannot be scraped, or is not answering DNS.'
              runbook_url: docs/runbooks.md#spillwaynodedown
      - { alertname: SpillwayNoNodeAnswering, eval_time: 5m }
      - { alertname: SpillwayNodeDown, eval_time: 15m }
      - alertname: SpillwayNoNodeAnswering
        eval_time: 15m
        exp_alerts:
          - exp_labels: { job: spillway, severity: critical }
            exp_annotations:
              summary: 'No node is known to be answering DNS.'
              runbook_url: docs/runbooks.md#spillwaynonodeanswering

  - name: nothing is scraped
    interval: 1m
    input_series: []
    alert_rule_test:
      - alertname: SpillwayNoNodeAnswering
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: 'No node is known to be answering DNS.'
              runbook_url: docs/runbooks.md#spillwaynonodeanswering

  - name: a probe falls silent, and then Redis fails
    interval: 1m
    input_series:
      - series: spillway_node_info{job="spillway",instance="ns1",node="oslo",role="probe"}
        values: 0x20
      - series: spillway_node_info{job="spillway",instance="ns2",node="oslo",role="probe"}
        values: 0x20
      - series: spillway_redis_state{job="spillway",instance="ns1",state="connected"}
        values: 1x9 0x10
      - series: spillway_redis_state{job="spillway",instance="ns2",state="connected"}
        values: 1x9 0x10
      - series: spillway_redis_state{job="spillway",instance="ns1",state="unreachable"}
        values: 0x9 1x10
      - series: spillway_redis_state{job="spillway",instance="ns2",state="unreachable"}
        values: 0x9 1x10
      - series: spillway_store_unshared{job="spillway",instance="ns1"}
        values: 0x9 1x10
      - series: spillway_store_unshared{job="spillway",instance="ns2"}
        values: 0x9 1x10
    alert_rule_test:
      - alertname: SpillwayProbeSilent
        eval_time: 5m
        exp_alerts:
          - exp_labels: { job: spillway, severity: warning, node: oslo }
            exp_annotations:
              summary: 'The probe oslo has stopped voting.'
              runbook_url: docs/runbooks.md#spillwayprobesilent
      - { alertname: SpillwayRedisUnavailable, eval_time: 9m }
      - { alertname: SpillwayDecisionNotShared, eval_time: 9m }
      - { alertname: SpillwayProbeSilent, eval_time: 15m }
      - alertname: SpillwayRedisUnavailable
        eval_time: 15m
        exp_alerts:
          - exp_labels: { job: spillway, severity: warning, state: unreachable }
            exp_annotations:
              summary: 'Nodes that find Redis unreachable: 2.'
              runbook_url: docs/runbooks.md#spillwayredisunavailable
      - alertname: SpillwayDecisionNotShared
        eval_time: 15m
        exp_alerts:
          - exp_labels: { job: spillway, severity: warning }
            exp_annotations:
              {
                summary: 'A drain, drill or other decision has not reached Redis, so nodes may answer differently.',
                runbook_url: docs/runbooks.md#spillwaydecisionnotshared,
              }

  - name: nodes differ for longer than a rollout
    interval: 1m
    input_series:
      - series: spillway_nodes_disagreeing{job="spillway",instance="ns1",about="config"}
        values: 1x15
      - series: spillway_nodes_disagreeing{job="spillway",instance="ns2",about="config"}
        values: 1x15
      - series: spillway_nodes_disagreeing{job="spillway",instance="ns1",about="version"}
        values: 1x9 0x5
      - series: spillway_nodes_disagreeing{job="spillway",instance="ns2",about="version"}
        values: 1x9 0x5
      - series: spillway_vantages_set_aside{job="spillway",instance="ns1"}
        values: 0x4 1x10
      - series: spillway_vantages_set_aside{job="spillway",instance="ns2"}
        values: 0x4 1x10
    alert_rule_test:
      - { alertname: SpillwayNodesDisagree, eval_time: 9m }
      - alertname: SpillwayNodesDisagree
        eval_time: 15m
        exp_alerts:
          - exp_labels: { job: spillway, severity: warning, about: config }
            exp_annotations:
              summary: 'Members of the fleet disagree: config.'
              runbook_url: docs/runbooks.md#spillwaynodesdisagree
      - { alertname: SpillwayVantageSetAside, eval_time: 9m }
      - alertname: SpillwayVantageSetAside
        eval_time: 10m
        exp_alerts:
          - exp_labels: { job: spillway, severity: warning }
            exp_annotations:
              summary: 'A vantage sees every region down while others do not.'
              runbook_url: docs/runbooks.md#spillwayvantagesetaside

  - name: members and host names in trouble
    interval: 1m
    input_series:
      - series: spillway_host_names{job="spillway",instance="ns1",state="stale"}
        values: 1x10
      - series: spillway_pool_members_overdue{job="spillway",instance="ns1",pool="shop"}
        values: 1x10
      - series: spillway_rules_unmet{job="spillway",instance="ns1"}
        values: 1x10
    alert_rule_test:
      - { alertname: SpillwayHostNameFailing, eval_time: 4m }
      - alertname: SpillwayHostNameFailing
        eval_time: 6m
        exp_alerts:
          - exp_labels: { job: spillway, severity: warning, state: stale }
            exp_annotations:
              summary: 'Host names that do not resolve: 1.'
              runbook_url: docs/runbooks.md#spillwayhostnamefailing
      - { alertname: SpillwayMembersOverdue, eval_time: 4m }
      - alertname: SpillwayMembersOverdue
        eval_time: 6m
        exp_alerts:
          - exp_labels: { job: spillway, severity: warning, pool: shop }
            exp_annotations:
              summary: 'Members kept past their leases: 1.'
              runbook_url: docs/runbooks.md#spillwaymembersoverdue
      - { alertname: SpillwayRuleUnmet, eval_time: 0m }
      - alertname: SpillwayRuleUnmet
        eval_time: 6m
        exp_alerts:
          - exp_labels: { job: spillway, severity: critical }
            exp_annotations:
              summary: 'Rules with no address in their regions: 1.'
              runbook_url: docs/runbooks.md#spillwayruleunmet

  - name: a Kubernetes agent in trouble
    interval: 1m
    input_series:
      - series: spillway_kubernetes_failing{job="kubernetes-agent",instance="a",part="Service"}
        values: 1x20
      - series: spillway_kubernetes_warnings{job="kubernetes-agent",instance="a"}
        values: 2x20
      - series: up{job="kubernetes-agent",instance="a"}
        values: 1x9 0x10
      - series: up{job="kubernetes-agent",instance="b"}
        values: 0x20
    alert_rule_test:
      - { alertname: SpillwayAgentFailing, eval_time: 4m }
      - alertname: SpillwayAgentFailing
        eval_time: 6m
        exp_alerts:
          - exp_labels: { job: kubernetes-agent, severity: warning, part: Service }
            exp_annotations:
              summary: 'A Kubernetes agent fails in its calls for Service.'
              runbook_url: docs/runbooks.md#spillwayagentfailing
      - { alertname: SpillwayAgentDown, eval_time: 9m }
      - alertname: SpillwayAgentDown
        eval_time: 16m
        exp_alerts:
          - exp_labels: { job: kubernetes-agent, severity: warning }
            exp_annotations:
              summary: 'No Kubernetes agent answers, so members do not follow the cluster.'
              runbook_url: docs/runbooks.md#spillwayagentdown
      - { alertname: SpillwayObjectsUnregistered, eval_time: 14m }
      - alertname: SpillwayObjectsUnregistered
        eval_time: 16m
        exp_alerts:
          - exp_labels: { job: kubernetes-agent, severity: warning }
            exp_annotations:
              summary: 'Kubernetes objects that are not registered as they ask: 2.'
              runbook_url: docs/runbooks.md#spillwayobjectsunregistered

  - name: a refused manifest
    interval: 1m
    input_series:
      - series: spillway_manifests{job="spillway",instance="ns1",serving="latest"}
        values: 9x12
      - series: spillway_manifests{job="spillway",instance="ns1",serving="earlier"}
        values: 1x12
    alert_rule_test:
      - { alertname: SpillwayManifestRefused, eval_time: 4m }
      - alertname: SpillwayManifestRefused
        eval_time: 5m
        exp_alerts:
          - exp_labels: { job: spillway, serving: earlier, severity: warning }
            exp_annotations:
              summary: 'Refused manifests: 1.'
              runbook_url: docs/runbooks.md#spillwaymanifestrefused

  - name: a node on its last good files, with no room for a copy and no receiver
    interval: 1m
    input_series:
      - series: spillway_config_last_good{job="spillway",instance="ns1"}
        values: 1x12
      - series: spillway_config_copy_unsaved{job="spillway",instance="ns1"}
        values: 1x12
      - series: spillway_webhook_events_overdue{job="spillway",instance="ns1"}
        values: 1x12
    alert_rule_test:
      - { alertname: SpillwayOnLastGoodFiles, eval_time: 0m }
      - alertname: SpillwayOnLastGoodFiles
        eval_time: 1m
        exp_alerts:
          - exp_labels: { job: spillway, severity: critical }
            exp_annotations:
              summary: 'Nodes that started from their last good files: 1.'
              runbook_url: docs/runbooks.md#spillwayonlastgoodfiles
      - { alertname: SpillwayFilesNotCopied, eval_time: 4m }
      - alertname: SpillwayFilesNotCopied
        eval_time: 5m
        exp_alerts:
          - exp_labels: { job: spillway, severity: warning }
            exp_annotations:
              summary: 'Nodes that could not save a copy of their files: 1.'
              runbook_url: docs/runbooks.md#spillwayfilesnotcopied
      - { alertname: SpillwayWebhookFailing, eval_time: 9m }
      - alertname: SpillwayWebhookFailing
        eval_time: 10m
        exp_alerts:
          - exp_labels: { job: spillway, severity: warning }
            exp_annotations:
              summary: 'Events that wait for a webhook: 1.'
              runbook_url: docs/runbooks.md#spillwaywebhookfailing

  - name: bad files reach every node
    interval: 1m
    input_series:
      - series: spillway_config_reload_failed{job="spillway",instance="ns1"}
        values: 0x4 1x9
      - series: spillway_config_reload_failed{job="spillway",instance="ns2"}
        values: 0x4 1x9
      - series: spillway_map_rebuild_failed{job="spillway",instance="ns1"}
        values: 0x4 1x9
      - series: spillway_map_rebuild_failed{job="spillway",instance="ns2"}
        values: 0x4 1x9
      - series: spillway_plan_failures_total{job="spillway",instance="ns1"}
        values: 0x4 1+1x9
      - series: spillway_plan_failures_total{job="spillway",instance="ns2"}
        values: 0x4 1+1x9
    alert_rule_test:
      - { alertname: SpillwayReloadRefused, eval_time: 4m }
      - { alertname: SpillwayMapRebuildFailed, eval_time: 4m }
      - { alertname: SpillwayPlanFailing, eval_time: 4m }
      - alertname: SpillwayReloadRefused
        eval_time: 6m
        exp_alerts:
          - exp_labels: { job: spillway, severity: warning }
            exp_annotations:
              summary: 'Nodes that refused their files: 2.'
              runbook_url: docs/runbooks.md#spillwayreloadrefused
      - alertname: SpillwayMapRebuildFailed
        eval_time: 10m
        exp_alerts:
          - exp_labels: { job: spillway, severity: warning }
            exp_annotations:
              summary: 'Nodes that cannot use new geo or latency data: 2.'
              runbook_url: docs/runbooks.md#spillwaymaprebuildfailed
      - alertname: SpillwayPlanFailing
        eval_time: 6m
        exp_alerts:
          - exp_labels: { job: spillway, severity: critical }
            exp_annotations:
              summary: 'Planning failed, so answers may not follow health and load.'
              runbook_url: docs/runbooks.md#spillwayplanfailing

  - name: the control process dies again and again, or an upgrade fails
    interval: 1m
    input_series:
      - series: spillway_control_restarts_total{job="spillway",instance="ns1"}
        values: 0+1x10
      - series: spillway_control_restarts_total{job="spillway",instance="ns2"}
        values: 0x4 1x5
      - series: spillway_upgrade_failed{job="spillway",instance="ns2"}
        values: 0x4 1x5
    alert_rule_test:
      - alertname: SpillwayControlDying
        eval_time: 10m
        exp_alerts:
          - exp_labels: { job: spillway, severity: critical, instance: ns1 }
            exp_annotations:
              summary: 'The control process of ns1 keeps dying.'
              runbook_url: docs/runbooks.md#spillwaycontroldying
      - { alertname: SpillwayUpgradeFailed, eval_time: 4m }
      - alertname: SpillwayUpgradeFailed
        eval_time: 10m
        exp_alerts:
          - exp_labels: { job: spillway, severity: warning, instance: ns2 }
            exp_annotations:
              summary: 'ns2 could not upgrade, and runs its old version.'
              runbook_url: docs/runbooks.md#spillwayupgradefailed

  - name: workers die again and again or are all gone; one death is no alert
    interval: 1m
    input_series:
      - series: spillway_dns_worker_restarts_total{job="spillway",instance="ns1"}
        values: 0+1x10
      - series: spillway_dns_worker_restarts_total{job="spillway",instance="ns2"}
        values: 0x4 1x5
      - series: spillway_dns_workers{job="spillway",instance="ns3"}
        values: 0x10
      - series: spillway_ready{job="spillway",instance="ns3"}
        values: 1x10
      - series: spillway_store_disk_errors_total{job="spillway",instance="ns1"}
        values: 0x4 1x5
    alert_rule_test:
      - alertname: SpillwayWorkersDying
        eval_time: 10m
        exp_alerts:
          - exp_labels: { job: spillway, severity: critical, instance: ns1 }
            exp_annotations:
              summary: 'The DNS workers of ns1 keep dying.'
              runbook_url: docs/runbooks.md#spillwayworkersdying
          - exp_labels: { job: spillway, severity: critical, instance: ns3 }
            exp_annotations:
              summary: 'The DNS workers of ns3 keep dying.'
              runbook_url: docs/runbooks.md#spillwayworkersdying
      - { alertname: SpillwayDiskErrors, eval_time: 4m }
      - alertname: SpillwayDiskErrors
        eval_time: 10m
        exp_alerts:
          - exp_labels: { job: spillway, severity: warning, instance: ns1 }
            exp_annotations:
              summary: 'ns1 has trouble with its state folder.'
              runbook_url: docs/runbooks.md#spillwaydiskerrors

  - name: each pool is held to its own ceiling, and is down by itself
    interval: 1m
    input_series:
      - series: spillway_region_load_ratio{job="spillway",region="a"}
        values: 0.85x9
      - series: spillway_region_load_stale{job="spillway",region="a"}
        values: 0x9
      - series: spillway_region_effective_weight{job="spillway",region="a"}
        values: 10x9
      - series: spillway_region_drain_progress{job="spillway",region="a"}
        values: 0x9
      - series: spillway_region_load_ratio{job="spillway",region="a",pool="shop"}
        values: 0.85x9
      - series: spillway_region_load_stale{job="spillway",region="a",pool="shop"}
        values: 0x9
      - series: spillway_region_effective_weight{job="spillway",region="a",pool="shop"}
        values: 10x9
      - series: spillway_region_drain_progress{job="spillway",region="a",pool="shop"}
        values: 0x9
      - series: spillway_load_threshold{job="spillway",threshold="ceiling"}
        values: 0.9x9
      - series: spillway_pool_load_threshold{job="spillway",threshold="ceiling",pool="shop"}
        values: 0.8x9
      - series: spillway_region_healthy{job="spillway",region="b"}
        values: 1x9
      - series: spillway_region_healthy{job="spillway",region="b",pool="shop"}
        values: 1x9
      - series: spillway_region_healthy{job="spillway",region="b",pool="mail"}
        values: 0x9
    alert_rule_test:
      - alertname: SpillwayRegionOverloaded
        eval_time: 6m
        exp_alerts:
          - exp_labels: { job: spillway, severity: critical, pool: shop, region: a }
            exp_annotations:
              summary: 'shop in a stays above the ceiling, at 0.85.'
              runbook_url: docs/runbooks.md#spillwayregionoverloaded
      - alertname: SpillwayRegionDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: { job: spillway, severity: warning, pool: mail, region: b }
            exp_annotations:
              summary: 'mail in b is down or ejected.'
              runbook_url: docs/runbooks.md#spillwayregiondown

  - name: store writable
    interval: 1m
    input_series:
      - series: spillway_store_writable{job="spillway",instance="ns1"}
        values: 1 0x19
    alert_rule_test:
      - { alertname: SpillwayStateUnwritable, eval_time: 5m }
      - alertname: SpillwayStateUnwritable
        eval_time: 6m
        exp_alerts:
          - exp_labels: { job: spillway, severity: warning, instance: ns1 }
            exp_annotations:
              summary: 'ns1 cannot write its state folder.'
              runbook_url: docs/runbooks.md#spillwaystateunwritable

  - name: fleet strangers
    interval: 1m
    input_series:
      - series: spillway_fleet_strangers{job="spillway",instance="ns1"}
        values: 0 1x19
    alert_rule_test:
      - { alertname: SpillwayStrangersOnRedis, eval_time: 5m }
      - alertname: SpillwayStrangersOnRedis
        eval_time: 6m
        exp_alerts:
          - exp_labels: { job: spillway, severity: warning }
            exp_annotations:
              summary: 'Nodes of another fleet use this Redis and prefix.'
              runbook_url: docs/runbooks.md#spillwaystrangersonredis

  - name: drains unmatched
    interval: 1m
    input_series:
      - series: spillway_drains_unmatched{job="spillway",instance="ns1"}
        values: 0 1x19
    alert_rule_test:
      - { alertname: SpillwayDrainUnmatched, eval_time: 5m }
      - alertname: SpillwayDrainUnmatched
        eval_time: 6m
        exp_alerts:
          - exp_labels: { job: spillway, severity: warning }
            exp_annotations:
              summary: 'A drain names something that was renamed or removed.'
              runbook_url: docs/runbooks.md#spillwaydrainunmatched

  - name: a node has no copy of a zone from its primary, or it has expired
    interval: 1m
    input_series:
      - series: spillway_zone_copy_state{job="spillway",instance="ns1",zone="example.com",state="expired"}
        values: 0x19 1x20
    alert_rule_test:
      - { alertname: SpillwayZoneUnavailable, eval_time: 19m }
      - alertname: SpillwayZoneUnavailable
        eval_time: 40m
        exp_alerts:
          - exp_labels: { job: spillway, severity: critical, zone: example.com }
            exp_annotations:
              summary: 'Nodes with no usable copy of example.com: 1.'
              runbook_url: docs/runbooks.md#spillwayzoneunavailable

  - name: a node cannot refresh a zone from its primary
    interval: 1m
    input_series:
      - series: spillway_zone_copy_state{job="spillway",instance="ns1",zone="example.com",state="stale"}
        values: 0x19 1x20
    alert_rule_test:
      - { alertname: SpillwayZoneStale, eval_time: 19m }
      - alertname: SpillwayZoneStale
        eval_time: 40m
        exp_alerts:
          - exp_labels: { job: spillway, severity: warning, zone: example.com }
            exp_annotations:
              summary: 'Nodes that cannot refresh example.com: 1.'
              runbook_url: docs/runbooks.md#spillwayzonestale

  - name: a secondary takes no NOTIFY, so it is late to follow failovers
    interval: 1m
    input_series:
      - series: spillway_zone_unnotified_secondaries{job="spillway",instance="ns1",zone="example.com"}
        values: 0x19 1x20
    alert_rule_test:
      - { alertname: SpillwayNotifyFailing, eval_time: 19m }
      - alertname: SpillwayNotifyFailing
        eval_time: 40m
        exp_alerts:
          - exp_labels: { job: spillway, severity: warning, zone: example.com }
            exp_annotations:
              summary: 'Failing NOTIFYs for example.com: 1.'
              runbook_url: docs/runbooks.md#spillwaynotifyfailing

  - name: a zone's signatures are a day past their renewal, with under 13 days left
    interval: 1m
    input_series:
      - series: spillway_dnssec_signatures_expire_in_seconds{job="spillway",instance="ns1",zone="example.com"}
        values: 1209600x19 600000x20
    alert_rule_test:
      - { alertname: SpillwaySignaturesExpiring, eval_time: 19m }
      - alertname: SpillwaySignaturesExpiring
        eval_time: 40m
        exp_alerts:
          - exp_labels: { job: spillway, severity: critical, zone: example.com }
            exp_annotations:
              summary: 'Nodes that have not renewed the signatures of example.com: 1.'
              runbook_url: docs/runbooks.md#spillwaysignaturesexpiring

  - name: a zone's last key ends within 13 days, or has ended
    interval: 1m
    input_series:
      - series: spillway_dnssec_keys_end_in_seconds{job="spillway",instance="ns1",zone="example.com"}
        values: 9000000x19 600000x20
    alert_rule_test:
      - { alertname: SpillwayKeysEnding, eval_time: 19m }
      - alertname: SpillwayKeysEnding
        eval_time: 40m
        exp_alerts:
          - exp_labels: { job: spillway, severity: warning, zone: example.com }
            exp_annotations:
              summary: 'Nodes on which the last key of example.com is ending: 1.'
              runbook_url: docs/runbooks.md#spillwaykeysending
