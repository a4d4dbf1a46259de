description: The largest region is down for 35 minutes. Watch the peak load on the others.
cache_lag: [tenth, fast, slow]
demand: { first: 0.5, second: 0.3143, others: 0.4 }
events:
  - { at: 5m, fail: first, for: 35m }
