description: The largest region's demand grows past its capacity and stays there.
demand: { first: 0.5, others: 0.3 }
events:
  - { at: 5m, demand: { first: 1.1 }, over: 5m }
