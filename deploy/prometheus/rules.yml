# Every node reports the whole fleet's regions, so rules aggregate by job: one job is one fleet.
# Only an alert about a single process keeps the instance label.
# Each pool is judged apart. The default pool's series have no pool label.
# A runbook_url is a path in the package. That page says how to make it a link.
groups:
  - name: spillway-regions
    rules:
      # Healthy in the view of most nodes.
      - record: job_region:spillway_region_healthy:majority
        expr: avg by (job, pool, region) (spillway_region_healthy) > bool 0.5

      # Fresh reports of regions that are meant to carry traffic. A drained region is cold on purpose.
      - record: job_region:spillway_serving_load_ratio:avg
        expr: |
          avg by (job, pool, region) (
            spillway_region_load_ratio
              and spillway_region_load_stale == 0
              and spillway_region_effective_weight > 0
              and spillway_region_drain_progress == 0
          )

      - record: job:spillway_load:coefficient_of_variation
        expr: |
          stddev by (job, pool) (job_region:spillway_serving_load_ratio:avg)
            / clamp_min(avg by (job, pool) (job_region:spillway_serving_load_ratio:avg), 0.01)

      - record: job:spillway_load:hottest_over_coldest
        expr: |
          max by (job, pool) (job_region:spillway_serving_load_ratio:avg)
            / clamp_min(min by (job, pool) (job_region:spillway_serving_load_ratio:avg), 0.01)

      - alert: SpillwayFailingOpen
        expr: max by (job) (spillway_names_giving_way{overruled="health"}) > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: 'Names that are answered with unhealthy regions: {{ $value }}.'
          runbook_url: docs/runbooks.md#spillwayfailingopen

      - alert: SpillwayDrainOrDrillOverruled
        expr: max by (job, overruled) (spillway_names_giving_way{overruled!="health"}) > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: 'A {{ $labels.overruled }} is overruled: some clients have no other region.'
          runbook_url: docs/runbooks.md#spillwaydrainordrilloverruled

      - alert: SpillwayFewHealthyRegions
        expr: |
          sum by (job, pool) (job_region:spillway_region_healthy:majority)
            <= count by (job, pool) (job_region:spillway_region_healthy:majority) / 2
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: 'Half the regions{{ with $labels.pool }} of {{ . }}{{ end }} or more are down. Still healthy: {{ $value }}.'
          runbook_url: docs/runbooks.md#spillwayfewhealthyregions

      - alert: SpillwayRegionDown
        expr: job_region:spillway_region_healthy:majority == 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: '{{ with $labels.pool }}{{ . }} in {{ end }}{{ $labels.region }} is down or ejected.'
          runbook_url: docs/runbooks.md#spillwayregiondown

      - alert: SpillwayHealthUnknown
        expr: max by (job, region) (spillway_region_checks_unknown) > 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: 'Nobody can vote on health checks of {{ $labels.region }}, so a failure would go unseen.'
          runbook_url: docs/runbooks.md#spillwayhealthunknown

      - alert: SpillwayRegionFlapping
        expr: |
          max by (job, pool, region) (changes(spillway_region_healthy[15m])) >= 4
            or max by (job, region) (changes(spillway_health_check_up[15m])) >= 4
        labels: { severity: warning }
        annotations:
          summary: 'The health of {{ with $labels.pool }}{{ . }} in {{ end }}{{ $labels.region }} keeps changing.'
          runbook_url: docs/runbooks.md#spillwayregionflapping

      - alert: SpillwayLoadReportStale
        expr: min by (job, pool, region) (spillway_region_load_stale) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ with $labels.pool }}{{ . }} in {{ end }}{{ $labels.region }} has stopped reporting load.'
          runbook_url: docs/runbooks.md#spillwayloadreportstale

      # A silent reporter is forgotten after five minutes, which ends the alert.
      - alert: SpillwayLoadReporterSilent
        expr: min by (job, pool, region) (spillway_region_silent_reporters) > 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: 'Silent load reporters of {{ with $labels.pool }}{{ . }} in {{ end }}{{ $labels.region }}: {{ $value }}.'
          runbook_url: docs/runbooks.md#spillwayloadreportersilent

      - alert: SpillwayRegionOverloaded
        expr: |
          job_region:spillway_serving_load_ratio:avg
            > on (job, pool) group_left () max by (job, pool) (
              spillway_load_threshold{threshold="ceiling"} or spillway_pool_load_threshold{threshold="ceiling"}
            )
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: '{{ with $labels.pool }}{{ . }} in {{ end }}{{ $labels.region }} stays above the ceiling, at {{ printf "%.2f" $value }}.'
          runbook_url: docs/runbooks.md#spillwayregionoverloaded

      - alert: SpillwayShedding
        expr: max by (job, pool, region) (spillway_region_shed_ratio) > 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: 'The proxies of {{ with $labels.pool }}{{ . }} in {{ end }}{{ $labels.region }} are told to refuse requests.'
          runbook_url: docs/runbooks.md#spillwayshedding

      - alert: SpillwayLossNotSurvivable
        expr: avg by (job, pool, region) (spillway_region_loss_survivable) <= 0.5
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: 'The other regions could not carry the loss of {{ with $labels.pool }}{{ . }} in {{ end }}{{ $labels.region }}.'
          runbook_url: docs/runbooks.md#spillwaylossnotsurvivable

      # Clients go to their nearest region, so uneven load is normal until one of them is busy.
      - alert: SpillwayUnevenLoad
        expr: |
          (
            job:spillway_load:coefficient_of_variation > 0.5
              or job:spillway_load:hottest_over_coldest > 3
          )
            and max by (job, pool) (job_region:spillway_serving_load_ratio:avg)
              > max by (job, pool) (
              spillway_load_threshold{threshold="high"} or spillway_pool_load_threshold{threshold="high"}
            )
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: 'A region{{ with $labels.pool }} of {{ . }}{{ end }} stays above the high watermark while others have room.'
          runbook_url: docs/runbooks.md#spillwayunevenload

  - name: spillway-fleet
    rules:
      - alert: SpillwayNoNodeAnswering
        expr: |
          count by (job) (up{job=~"spillway.*"}) unless on (job) spillway_ready == 1
            or absent(up{job=~"spillway.*"})
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: No node is known to be answering DNS.
          runbook_url: docs/runbooks.md#spillwaynonodeanswering

      - alert: SpillwayNodeDown
        expr: |
          (up{job=~"spillway.*"} unless on (job, instance) spillway_ready == 1)
            and on (job) spillway_ready == 1
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.instance }} cannot be scraped, or is not answering DNS.'
          runbook_url: docs/runbooks.md#spillwaynodedown

      # A probe serves no metrics. Only a node that reaches Redis can tell that it is silent.
      - alert: SpillwayProbeSilent
        expr: |
          max by (job, node) (
            spillway_node_info{role="probe"}
              and on (job, instance) spillway_redis_state{state="connected"} == 1
          ) == 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: 'The probe {{ $labels.node }} has stopped voting.'
          runbook_url: docs/runbooks.md#spillwayprobesilent

      - alert: SpillwayNodesDisagree
        expr: max by (job, about) (spillway_nodes_disagreeing) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: 'Members of the fleet disagree: {{ $labels.about }}.'
          runbook_url: docs/runbooks.md#spillwaynodesdisagree

      - alert: SpillwayStateUnwritable
        expr: min by (job, instance) (spillway_store_writable) == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.instance }} cannot write its state folder.'
          runbook_url: docs/runbooks.md#spillwaystateunwritable

      - alert: SpillwayStrangersOnRedis
        expr: max by (job) (spillway_fleet_strangers) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: 'Nodes of another fleet use this Redis and prefix.'
          runbook_url: docs/runbooks.md#spillwaystrangersonredis

      - alert: SpillwayDrainUnmatched
        expr: min by (job) (spillway_drains_unmatched) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: 'A drain names something that was renamed or removed.'
          runbook_url: docs/runbooks.md#spillwaydrainunmatched

      - alert: SpillwayVantageSetAside
        expr: max by (job) (spillway_vantages_set_aside) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A vantage sees every region down while others do not.
          runbook_url: docs/runbooks.md#spillwayvantagesetaside

      - alert: SpillwayRedisUnavailable
        expr: sum by (job, state) (spillway_redis_state{state=~"unreachable|unauthorized"}) > 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: 'Nodes that find Redis {{ $labels.state }}: {{ $value }}.'
          runbook_url: docs/runbooks.md#spillwayredisunavailable

      - alert: SpillwayDecisionNotShared
        expr: max by (job) (spillway_store_unshared) > 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: A drain, drill or other decision has not reached Redis, so nodes may answer differently.
          runbook_url: docs/runbooks.md#spillwaydecisionnotshared

      - alert: SpillwayReloadRefused
        expr: sum by (job) (spillway_config_reload_failed) > 0
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: 'Nodes that refused their files: {{ $value }}.'
          runbook_url: docs/runbooks.md#spillwayreloadrefused

      - alert: SpillwayOnLastGoodFiles
        expr: sum by (job) (spillway_config_last_good) > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: 'Nodes that started from their last good files: {{ $value }}.'
          runbook_url: docs/runbooks.md#spillwayonlastgoodfiles

      - alert: SpillwayHostNameFailing
        expr: max by (job, state) (spillway_host_names{state!="resolved"}) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: 'Host names that do not resolve: {{ $value }}.'
          runbook_url: docs/runbooks.md#spillwayhostnamefailing

      - alert: SpillwayMembersOverdue
        expr: max by (job, pool) (spillway_pool_members_overdue) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: 'Members kept past their leases: {{ $value }}.'
          runbook_url: docs/runbooks.md#spillwaymembersoverdue

      - alert: SpillwayRuleUnmet
        expr: max by (job) (spillway_rules_unmet) > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: 'Rules with no address in their regions: {{ $value }}.'
          runbook_url: docs/runbooks.md#spillwayruleunmet

      - alert: SpillwayAgentFailing
        expr: max by (job, part) (spillway_kubernetes_failing) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: 'A Kubernetes agent fails in its calls for {{ $labels.part }}.'
          runbook_url: docs/runbooks.md#spillwayagentfailing

      - alert: SpillwayAgentDown
        expr: max by (job, namespace) (up{job="kubernetes-agent"}) == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: 'No Kubernetes agent answers, so members do not follow the cluster.'
          runbook_url: docs/runbooks.md#spillwayagentdown

      - alert: SpillwayObjectsUnregistered
        expr: max by (job) (spillway_kubernetes_warnings) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: 'Kubernetes objects that are not registered as they ask: {{ $value }}.'
          runbook_url: docs/runbooks.md#spillwayobjectsunregistered

      - alert: SpillwayManifestRefused
        expr: max by (job, serving) (spillway_manifests{serving!="latest"}) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: 'Refused manifests: {{ $value }}.'
          runbook_url: docs/runbooks.md#spillwaymanifestrefused

      - alert: SpillwayFilesNotCopied
        expr: sum by (job) (spillway_config_copy_unsaved) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: 'Nodes that could not save a copy of their files: {{ $value }}.'
          runbook_url: docs/runbooks.md#spillwayfilesnotcopied

      - alert: SpillwayWebhookFailing
        expr: sum by (job) (spillway_webhook_events_overdue) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: 'Events that wait for a webhook: {{ $value }}.'
          runbook_url: docs/runbooks.md#spillwaywebhookfailing

      - alert: SpillwayMapRebuildFailed
        expr: sum by (job) (spillway_map_rebuild_failed) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: 'Nodes that cannot use new geo or latency data: {{ $value }}.'
          runbook_url: docs/runbooks.md#spillwaymaprebuildfailed

      - alert: SpillwayPlanFailing
        expr: sum by (job) (increase(spillway_plan_failures_total[5m])) > 0
        labels: { severity: critical }
        annotations:
          summary: Planning failed, so answers may not follow health and load.
          runbook_url: docs/runbooks.md#spillwayplanfailing

      - alert: SpillwayWorkersDying
        expr: |
          increase(spillway_dns_worker_restarts_total[15m]) > 2
            or (spillway_dns_workers == 0 and spillway_ready == 1)
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: 'The DNS workers of {{ $labels.instance }} keep dying.'
          runbook_url: docs/runbooks.md#spillwayworkersdying

      - alert: SpillwayControlDying
        expr: increase(spillway_control_restarts_total[15m]) > 2
        labels: { severity: critical }
        annotations:
          summary: 'The control process of {{ $labels.instance }} keeps dying.'
          runbook_url: docs/runbooks.md#spillwaycontroldying

      - alert: SpillwayUpgradeFailed
        expr: spillway_upgrade_failed == 1
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.instance }} could not upgrade, and runs its old version.'
          runbook_url: docs/runbooks.md#spillwayupgradefailed

      - alert: SpillwayDiskErrors
        expr: increase(spillway_store_disk_errors_total[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.instance }} has trouble with its state folder.'
          runbook_url: docs/runbooks.md#spillwaydiskerrors

      - alert: SpillwayZoneUnavailable
        expr: sum by (job, zone) (spillway_zone_copy_state{state=~"missing|expired"}) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: 'Nodes with no usable copy of {{ $labels.zone }}: {{ $value }}.'
          runbook_url: docs/runbooks.md#spillwayzoneunavailable

      - alert: SpillwayZoneStale
        expr: sum by (job, zone) (spillway_zone_copy_state{state="stale"}) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: 'Nodes that cannot refresh {{ $labels.zone }}: {{ $value }}.'
          runbook_url: docs/runbooks.md#spillwayzonestale

      - alert: SpillwayNotifyFailing
        expr: sum by (job, zone) (spillway_zone_unnotified_secondaries) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: 'Failing NOTIFYs for {{ $labels.zone }}: {{ $value }}.'
          runbook_url: docs/runbooks.md#spillwaynotifyfailing

      - alert: SpillwaySignaturesExpiring
        expr: count by (job, zone) (spillway_dnssec_signatures_expire_in_seconds < 13 * 86400)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: 'Nodes that have not renewed the signatures of {{ $labels.zone }}: {{ $value }}.'
          runbook_url: docs/runbooks.md#spillwaysignaturesexpiring

      - alert: SpillwayKeysEnding
        expr: count by (job, zone) (spillway_dnssec_keys_end_in_seconds < 13 * 86400)
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: 'Nodes on which the last key of {{ $labels.zone }} is ending: {{ $value }}.'
          runbook_url: docs/runbooks.md#spillwaykeysending
