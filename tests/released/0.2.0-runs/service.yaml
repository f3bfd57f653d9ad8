port: 80
nap_ms: 11.868462999927942  # evidence: measured, 5 samples, in ms, loosened limit
ratio: 4.325239888759512  # evidence: measured, 8 samples, loosened limit
verdict: slower  # evidence: measured, 8 samples, loosened limit
# evidence root: blake3:7e8eabcb4db558e672c73075c27e4724de0646cb6a0c988ab8549b67af4f3327
