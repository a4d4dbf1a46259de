description: Every region steps above the high watermark. Watch the traffic over capacity.
cache_lag: [tenth, fast, slow]
demand: { others: 0.5 }
events:
  - { at: 5m, demand: { first: 0.95, second: 0.8, others: 0.75 } }
