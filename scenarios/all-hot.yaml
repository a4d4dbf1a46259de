description: Every region goes above the high watermark, and the largest past its capacity.
demand: { others: 0.5 }
events:
  - { at: 5m, demand: { first: 1.05, second: 0.85, others: 0.8 }, over: 2m }
