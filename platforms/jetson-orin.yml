# A module flashed with the Super configuration has other clocks and mode numbers, so it is a
# platform of its own.

jetson_orin_nano_4gb:
  like: .orin
  display_name: NVIDIA Jetson Orin Nano 4GB
  modules: [p3767-0004]
  sm_count: 4
  gpu_clock_mhz: 624.75
  memory_gb: 4
  bandwidth_gb_per_s: 34
  memory_clock_mhz: 2133
  advertised_tops: 20
  advertised_counts: sparse INT8, the GPU alone
  modes:
    - {id: 0, name: 10W, gpu_clock_mhz: 624.75, cpu_cores: 6, default: true}
    - {id: 1, name: 7W_AI, gpu_clock_mhz: 408, cpu_cores: 4}
    - {id: 2, name: 7W_CPU, gpu_clock_mhz: 408, sm_count: 2, cpu_cores: 4}
  sources:
    sm_count: unsourced
    gpu_clock_mhz: published, in a summary of NVIDIA's power guide
    bandwidth_gb_per_s: unsourced
    advertised_tops: unsourced
    modes: published, in a summary of NVIDIA's power guide; the GPU clocks and SMs of the lower modes are unsourced
    memory_clock_mhz: calculated from the bandwidth; the modes' CPU cores are unsourced

jetson_orin_nano_super_4gb:
  like: jetson_orin_nano_4gb
  display_name: NVIDIA Jetson Orin Nano Super 4GB
  modules: [p3767-0004]
  super: true
  gpu_clock_mhz: 1020
  bandwidth_gb_per_s: 51
  memory_clock_mhz: 3199
  advertised_tops: 34
  modes:
    - {id: 0, name: 10W, gpu_clock_mhz: 624.75, memory_clock_mhz: 2133, cpu_cores: 6}
    - {id: 1, name: 25W, gpu_clock_mhz: 918, cpu_cores: 6}
    - {id: 2, name: MAXN_SUPER, gpu_clock_mhz: 1020, cpu_cores: 6}
    - {id: 3, name: 7W_AI, gpu_clock_mhz: 408, memory_clock_mhz: 2133, cpu_cores: 4}
    - {id: 4, name: 7W_CPU, gpu_clock_mhz: 408, sm_count: 2, memory_clock_mhz: 2133, cpu_cores: 4}
  sources:
    gpu_clock_mhz: published, in a summary of NVIDIA's power guide
    bandwidth_gb_per_s: unsourced
    advertised_tops: unsourced
    modes: published, in one user's notes on NVIDIA's nvpmodel package; the GPU clocks and SMs of the lower modes are unsourced
    memory_clock_mhz: calculated from the bandwidth; the modes that predate Super are taken to keep its earlier clock

jetson_orin_nano_8gb:
  like: .orin
  display_name: NVIDIA Jetson Orin Nano 8GB
  modules: [p3767-0003, p3767-0005]
  sm_count: 8
  gpu_clock_mhz: 624.75
  memory_gb: 8
  bandwidth_gb_per_s: 68
  memory_clock_mhz: 2133
  advertised_tops: 40
  advertised_counts: sparse INT8, the GPU alone
  modes:
    - {id: 0, name: 15W, gpu_clock_mhz: 624.75, cpu_cores: 6, default: true}
    - {id: 1, name: 7W, gpu_clock_mhz: 408, sm_count: 4, cpu_cores: 4}
  sources:
    sm_count: published, in device logs
    gpu_clock_mhz: published, in a summary of NVIDIA's power guide
    bandwidth_gb_per_s: published, second-hand
    advertised_tops: published, second-hand
    modes: published, in a summary of NVIDIA's power guide; the GPU clocks and SMs of the lower modes are unsourced
    memory_clock_mhz: calculated from the bandwidth; the modes' CPU cores are unsourced

jetson_orin_nano_super_8gb:
  like: jetson_orin_nano_8gb
  display_name: NVIDIA Jetson Orin Nano Super 8GB
  modules: [p3767-0003, p3767-0005]
  super: true
  gpu_clock_mhz: 1020
  bandwidth_gb_per_s: 102
  memory_clock_mhz: 3199
  advertised_tops: 67
  modes:
    - {id: 0, name: 15W, gpu_clock_mhz: 612, memory_clock_mhz: 2133, cpu_cores: 6}
    - {id: 1, name: 25W, gpu_clock_mhz: 918, cpu_cores: 6, default: true}
    - {id: 2, name: MAXN_SUPER, gpu_clock_mhz: 1020, cpu_cores: 6}
    - {id: 3, name: 7W, gpu_clock_mhz: 408, sm_count: 4, memory_clock_mhz: 2133, cpu_cores: 4}
  sources:
    gpu_clock_mhz: published, second-hand
    bandwidth_gb_per_s: published, second-hand
    advertised_tops: published, second-hand
    modes: published, in one user's notes on NVIDIA's nvpmodel package; the GPU clock and SMs of 7W are unsourced
    memory_clock_mhz: published, in copies of nvpmodel.conf; 7W is taken to have the clock of 15W

jetson_orin_nx_8gb:
  like: .orin
  display_name: NVIDIA Jetson Orin NX 8GB
  modules: [p3767-0001]
  sm_count: 8
  gpu_clock_mhz: 765
  memory_gb: 8
  bandwidth_gb_per_s: 102.4
  memory_clock_mhz: 3200
  advertised_tops: 70
  advertised_counts: sparse INT8, the GPU and one DLA
  modes:
    - {id: 0, name: MAXN, gpu_clock_mhz: 765, cpu_cores: 6}
    - {id: 1, name: 10W, gpu_clock_mhz: 612, sm_count: 4, memory_clock_mhz: 2133, cpu_cores: 4}
    - {id: 2, name: 15W, gpu_clock_mhz: 612, sm_count: 4, cpu_cores: 4, default: true}
    - {id: 3, name: 20W, gpu_clock_mhz: 408, cpu_cores: 6}
  sources:
    sm_count: calculated from 1024 CUDA cores
    gpu_clock_mhz: published, second-hand
    bandwidth_gb_per_s: published, second-hand
    advertised_tops: published, second-hand; the DLA's share is unsourced
    modes: &nx_modes published, second-hand; the GPU clocks but those of MAXN and 15W are unsourced, and so are the SMs of 10W and 15W
    memory_clock_mhz: calculated from the bandwidth; the cap of 10W and the modes' CPU cores are unsourced

jetson_orin_nx_super_8gb:
  like: jetson_orin_nx_8gb
  display_name: NVIDIA Jetson Orin NX Super 8GB
  modules: [p3767-0001]
  super: true
  gpu_clock_mhz: 1173
  advertised_tops: 117
  modes:
    - {id: 0, name: MAXN_SUPER, gpu_clock_mhz: 1173, cpu_cores: 6}
    - {id: 1, name: 10W, gpu_clock_mhz: 612, sm_count: 4, memory_clock_mhz: 2133, cpu_cores: 4}
    - {id: 2, name: 15W, gpu_clock_mhz: 612, sm_count: 4, cpu_cores: 4}
    - {id: 3, name: 20W, gpu_clock_mhz: 408, cpu_cores: 6}
    - {id: 4, name: 40W, gpu_clock_mhz: 1173, cpu_cores: 6}
  sources:
    gpu_clock_mhz: published, second-hand
    advertised_tops: published, second-hand; the DLA's share is unsourced
    modes: *nx_modes

jetson_orin_nx_16gb:
  like: jetson_orin_nx_8gb
  display_name: NVIDIA Jetson Orin NX 16GB
  modules: [p3767-0000]
  gpu_clock_mhz: 918
  memory_gb: 16
  advertised_tops: 100
  advertised_counts: sparse INT8, the GPU and two DLAs
  modes:
    - {id: 0, name: MAXN, gpu_clock_mhz: 918, cpu_cores: 8}
    - {id: 1, name: 10W, gpu_clock_mhz: 612, sm_count: 4, memory_clock_mhz: 2133, cpu_cores: 4}
    - {id: 2, name: 15W, gpu_clock_mhz: 612, sm_count: 4, cpu_cores: 4, default: true}
    - {id: 3, name: 25W, gpu_clock_mhz: 408, cpu_cores: 8}
  sources:
    gpu_clock_mhz: published, second-hand
    advertised_tops: published, second-hand; the DLAs' share is unsourced
    modes: *nx_modes

jetson_orin_nx_super_16gb:
  like: jetson_orin_nx_16gb
  display_name: NVIDIA Jetson Orin NX Super 16GB
  modules: [p3767-0000]
  super: true
  gpu_clock_mhz: 1173
  advertised_tops: 157
  modes:
    - {id: 0, name: MAXN_SUPER, gpu_clock_mhz: 1173, cpu_cores: 8}
    - {id: 1, name: 10W, gpu_clock_mhz: 612, sm_count: 4, memory_clock_mhz: 2133, cpu_cores: 4}
    - {id: 2, name: 15W, gpu_clock_mhz: 612, sm_count: 4, cpu_cores: 4}
    - {id: 3, name: 25W, gpu_clock_mhz: 408, cpu_cores: 8}
    - {id: 4, name: 40W, gpu_clock_mhz: 1173, cpu_cores: 8}
  sources:
    gpu_clock_mhz: published, in a summary of NVIDIA's power guide
    advertised_tops: published, second-hand; the DLAs' share is unsourced
    modes: *nx_modes

jetson_agx_orin_32gb:
  like: .orin
  display_name: NVIDIA Jetson AGX Orin 32GB
  modules: [p3701-0004]
  sm_count: 14
  gpu_clock_mhz: 930.75
  memory_gb: 32
  bandwidth_gb_per_s: 204.8
  memory_clock_mhz: 3200
  advertised_tops: 200
  advertised_counts: sparse INT8, the GPU and two DLAs
  modes:
    - {id: 0, name: MAXN, gpu_clock_mhz: 930.75, cpu_cores: 8}
    - {id: 1, name: MODE_15W, gpu_clock_mhz: 408, sm_count: 6, memory_clock_mhz: 2133, cpu_cores: 4}
    - {id: 2, name: MODE_30W, gpu_clock_mhz: 612, sm_count: 8, cpu_cores: 8, default: true}
    - {id: 3, name: MODE_40W, gpu_clock_mhz: 816, cpu_cores: 8}
  sources:
    sm_count: calculated from 1792 CUDA cores
    gpu_clock_mhz: published, in a summary of NVIDIA's power guide
    bandwidth_gb_per_s: published, second-hand
    advertised_tops: published, second-hand; the DLAs' share is unsourced
    modes: published, in a summary of NVIDIA's power guide; the GPU clocks and SMs of the lower modes are unsourced
    memory_clock_mhz: calculated from the bandwidth; the modes' caps and CPU cores are taken from the 64GB module's

jetson_agx_orin_64gb:
  like: .orin
  display_name: NVIDIA Jetson AGX Orin 64GB
  modules: [p3701-0005]
  sm_count: 16
  gpu_clock_mhz: 1300.5
  memory_gb: 64
  bandwidth_gb_per_s: 204.8
  memory_clock_mhz: 3200
  advertised_tops: 275
  advertised_counts: sparse INT8, the GPU and two DLAs
  modes:
    - {id: 0, name: MAXN, gpu_clock_mhz: 1300.5, cpu_cores: 12}
    - {id: 1, name: MODE_15W, gpu_clock_mhz: 408, sm_count: 4, memory_clock_mhz: 2133, cpu_cores: 4}
    - {id: 2, name: MODE_30W, gpu_clock_mhz: 612, sm_count: 8, cpu_cores: 8, default: true}
    - {id: 3, name: MODE_50W, gpu_clock_mhz: 816, cpu_cores: 12}
  sources:
    sm_count: published, in a summary of NVIDIA's technical brief
    gpu_clock_mhz: published, second-hand
    bandwidth_gb_per_s: published, second-hand
    advertised_tops: published, in NVIDIA's DLA repository
    modes: published, in one user's notes; MODE_15W's SMs are calculated from its published 14 TOPS
    memory_clock_mhz: published with each mode's CPU cores, in one user's notes

jetson_agx_orin_devkit_32gb:
  like: jetson_agx_orin_64gb
  display_name: NVIDIA Jetson AGX Orin Developer Kit 32GB
  modules: [p3701-0000]
  sm_count: 16
  memory_gb: 32
  sources:
    sm_count: unsourced; it is said to have the whole GPU, unlike the 32GB module

jetson_agx_orin_industrial:
  like: .orin
  display_name: NVIDIA Jetson AGX Orin Industrial
  modules: [p3701-0008]
  sm_count: 16
  gpu_clock_mhz: 1185.75
  memory_gb: 64
  bandwidth_gb_per_s: 204.8
  memory_clock_mhz: 3200
  advertised_tops: 248
  advertised_counts: sparse INT8, the GPU and two DLAs
  modes:
    - {id: 0, name: MAXN, gpu_clock_mhz: 1185.75, cpu_cores: 12}
    - {id: 1, name: MODE_15W, gpu_clock_mhz: 408, sm_count: 6, memory_clock_mhz: 2133, cpu_cores: 4}
    - {id: 2, name: MODE_35W, gpu_clock_mhz: 612, sm_count: 8, cpu_cores: 8, default: true}
    - {id: 3, name: MODE_60W, gpu_clock_mhz: 918, cpu_cores: 12}
  sources:
    sm_count: calculated from 2048 CUDA cores
    gpu_clock_mhz: unsourced; it is 91% of the 64GB module's, and the advertised figure is 90% of that one's
    bandwidth_gb_per_s: unsourced; it is the 64GB module's, and ECC takes a part of it
    memory_clock_mhz: calculated from the bandwidth
    advertised_tops: published, second-hand; the DLAs' share is unsourced
    modes: unsourced
