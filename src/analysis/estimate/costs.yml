# The constants of the cost model, which `./dev bench prediction --write` fits to published.tsv,
# and Hopper's to bench/gpu_figures.tsv. A count of cycles is of the GPU's clock, and `overlap` is a
# share. Each other one multiplies a time at the device's peak.
xavier:
  arithmetic: 1.367
  depthwise: 6.693
  tensors: 2.012
  weights: 1.241
  launch_cycles: 30880.0
  token_bytes: 1.2
  token_arithmetic: 6.0
  layer_cycles: 181700.0
  expert_layer_cycles: 436200.0
  prompt_arithmetic: 3.0
  expert_prompt_arithmetic: 8.0
  narrow: 1.367
  overlap: 0.0
orin:
  arithmetic: 1.442
  depthwise: 17.88
  tensors: 2.061
  weights: 0.9839
  launch_cycles: 10620.0
  token_bytes: 1.25
  token_arithmetic: 6.0
  layer_cycles: 62480.0
  expert_layer_cycles: 150000.0
  prompt_arithmetic: 1.837
  expert_prompt_arithmetic: 8.0
  narrow: 1.442
  overlap: 0.0
thor:
  arithmetic: 1.235
  depthwise: 8.159
  tensors: 1.132
  weights: 0.7498
  launch_cycles: 9393.0
  token_bytes: 1.241
  token_arithmetic: 6.0
  layer_cycles: 56880.0
  expert_layer_cycles: 240300.0
  prompt_arithmetic: 6.705
  expert_prompt_arithmetic: 18.16
  narrow: 1.235
  overlap: 0.0
hopper:
  arithmetic: 1.727
  depthwise: 8.251
  tensors: 1.492
  weights: 1.892
  launch_cycles: 7448.0
  narrow: 33.66
  overlap: 0.4483
