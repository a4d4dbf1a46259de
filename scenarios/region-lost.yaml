description: The largest region fails for half an hour while all run at half of capacity.
demand: { others: 0.5 }
events:
  - { at: 5m, fail: first, for: 30m }
