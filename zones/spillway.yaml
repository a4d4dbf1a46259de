# Three regions behind one name. `spillway demo` runs this with a stand-in for each region.
# Times are short so that the demo is lively: production would use about 60 s and 10 s.
zones:
  - name: example.com
    file: example.com.zone

dns_records:
  - name: www.example.com
    type: A
    routing_policy: latency-based-with-failover
    ttl: 5
    health_check_id: hc-global-edge
    records:
      - value: 203.0.113.10
        region: ap-northeast-1 # Tokyo
        weight: 40
        health_check: { type: HTTP, endpoint: 'http://127.0.0.1:8081/healthz', interval: 1s }
      - value: 198.51.100.10
        region: eu-central-1 # Frankfurt
        weight: 35
        health_check: { type: HTTP, endpoint: 'http://127.0.0.1:8082/healthz', interval: 1s }
      - value: 192.0.2.10
        region: us-west-2 # Oregon
        weight: 25
        health_check: { type: HTTP, endpoint: 'http://127.0.0.1:8083/healthz', interval: 1s }
    failover_order:
      ap-northeast-1: [us-west-2, eu-central-1]
      eu-central-1: [us-west-2, ap-northeast-1]
      us-west-2: [eu-central-1, ap-northeast-1]

capacity_aware_reweight:
  enabled: true
  metric: region_load_ratio
  high_watermark: 0.70
  low_watermark: 0.60
  min_weight: 5
  # balance sizes each move to what the hot region must lose and the others can take.
  # halve cuts a hot region's weight in half instead: try `spillway demo --strategy halve`.
  strategy: balance

slow_start: 10s
