nvidia_rtx_4090:
  display_name: NVIDIA GeForce RTX 4090
  gpu_names: [NVIDIA GeForce RTX 4090]
  compute_capability: "8.9"
  cache_mb: 75.5
  sm_count: 128
  gpu_clock_mhz: 2520
  # GeForce cards run at half rate when they accumulate in FP32, which BF16 always does.
  ops_per_sm_clock: {fp32: 256, tf32: 256, tf32_sparse: 512, fp16: 1024, fp16_sparse: 2048,
                     fp16_fp32_accumulate: 512, bf16: 512, bf16_sparse: 1024,
                     int8: 2048, int8_sparse: 4096, fp8: 2048, fp8_sparse: 4096,
                     fp8_fp32_accumulate: 1024}
  memory_gb: 24
  bandwidth_gb_per_s: 1008
  advertised_tops: 1321.2
  advertised_counts: sparse INT8, the GPU alone
  compilation_flags: [-arch=sm_89]
  sources:
    cache_mb: unsourced
    sm_count: published, second-hand
    gpu_clock_mhz: published, second-hand; it is the boost clock, which cards often pass
    ops_per_sm_clock: calculated from the Ada whitepaper's peaks, quoted second-hand; BF16 unsourced
    bandwidth_gb_per_s: published, second-hand
    advertised_tops: published, second-hand

nvidia_a100_sxm:
  display_name: NVIDIA A100 SXM 80GB
  gpu_names: [NVIDIA A100-SXM4-80GB]
  compute_capability: "8.0"
  cache_mb: 42
  sm_count: 108
  gpu_clock_mhz: 1410
  ops_per_sm_clock: {fp32: 128, tf32: 1024, tf32_sparse: 2048, fp16: 2048, fp16_sparse: 4096,
                     bf16: 2048, bf16_sparse: 4096, int8: 4096, int8_sparse: 8192}
  memory_gb: 80
  bandwidth_gb_per_s: 2000
  advertised_tops: 624
  advertised_counts: dense INT8, the GPU alone
  compilation_flags: [-arch=sm_80]
  sources:
    cache_mb: unsourced
    sm_count: published, by NVIDIA
    gpu_clock_mhz: published, second-hand
    ops_per_sm_clock: dense calculated from published peaks; sparse unsourced
    bandwidth_gb_per_s: published, second-hand
    advertised_tops: published, second-hand

nvidia_h100_sxm:
  display_name: NVIDIA H100 SXM
  gpu_names: [NVIDIA H100 80GB HBM3]
  compute_capability: "9.0"
  cache_mb: 52.5
  sm_count: 132
  gpu_clock_mhz: 1980
  # The published tensor peaks assume this clock; only the FP32 peak assumes the full one.
  tensor_clock_mhz: 1830
  ops_per_sm_clock: {fp32: 256, tf32: 2048, tf32_sparse: 4096, fp16: 4096, fp16_sparse: 8192,
                     bf16: 4096, bf16_sparse: 8192, int8: 8192, int8_sparse: 16384,
                     fp8: 8192, fp8_sparse: 16384}
  memory_gb: 80
  bandwidth_gb_per_s: 3350
  advertised_tops: 3958
  advertised_counts: sparse INT8 or FP8, the GPU alone
  compilation_flags: [-arch=sm_90]
  sources:
    cache_mb: unsourced
    sm_count: published, by NVIDIA
    gpu_clock_mhz: published, second-hand
    tensor_clock_mhz: published, second-hand
    ops_per_sm_clock: dense and sparse FP16 calculated from published peaks; the other sparse ones unsourced
    bandwidth_gb_per_s: published, second-hand
    advertised_tops: published, second-hand

nvidia_h200_sxm:
  like: nvidia_h100_sxm
  display_name: NVIDIA H200 SXM
  gpu_names: [NVIDIA H200]
  memory_gb: 141
  bandwidth_gb_per_s: 4800
  sources:
    cache_mb: unsourced
    sm_count: unsourced; taken to be the H100's
    gpu_clock_mhz: unsourced; taken to be the H100's
    tensor_clock_mhz: unsourced; taken to be the H100's
    bandwidth_gb_per_s: published, second-hand
