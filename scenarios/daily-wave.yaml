description: Demand follows the sun for a day, and each region's crest is just past its capacity.
duration: 24h
report_interval: 60s
demand: { others: 0.58 }
wave: { amplitude: 0.8, period: 24h }
