# The example that the Compose fleet serves. Its addresses are for documentation and lead nowhere,
# so it has no health checks: add them with your own addresses.
zones:
  - name: example.com
    file: example.com.zone

dns_records:
  - name: www.example.com
    type: A
    ttl: 60
    records:
      - { value: 203.0.113.10, region: ap-northeast-1, weight: 40 }
      - { value: 198.51.100.10, region: eu-central-1, weight: 35 }
      - { value: 192.0.2.10, region: us-west-2, weight: 25 }

capacity_aware_reweight:
  enabled: true
