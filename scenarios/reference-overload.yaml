description: One region's demand rises to 0.85. Watch the traffic moved.
cache_lag: [tenth, fast, slow]
demand: { first: 0.5, second: 0.343, others: 0.32 }
events:
  - { at: 5m, demand: { first: 0.85 } }
