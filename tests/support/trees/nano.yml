# Jetson Nano on JetPack 4, healthy and with its clocks pinned.
# Each key is a file and each value its content. It was written from public facts, not copied from a board.
proc/device-tree/compatible: "nvidia,p3449-0000-b00+p3448-0000-b00\0nvidia,jetson-nano\0nvidia,tegra210\0"
proc/device-tree/model: "NVIDIA Jetson Nano Developer Kit\0"
proc/device-tree/serial-number: "1421021012345\0"
etc/hostname: "robot-7"
etc/nv_tegra_release: "# R32 (release), REVISION: 7.4, GCID: 1, BOARD: generic, EABI: aarch64"
proc/meminfo: |
  MemTotal: 4059240 kB
  MemAvailable: 3044430 kB
var/lib/nvpmodel/status: "pmode:0000 fmode:quiet"
etc/nvpmodel.conf: |
  # nvpmodel.conf, cut down
  < PARAM TYPE=CLOCK NAME=GPU >
  MAX_FREQ /sys/class/devfreq/gpu/max_freq
  < POWER_MODEL ID=0 NAME=MAXN >
  CPU_A57 MAX_FREQ -1
  GPU MAX_FREQ -1
  < POWER_MODEL ID=1 NAME=5W >
  CPU_ONLINE CORE_2 0
  CPU_ONLINE CORE_3 0
  CPU_A57 MAX_FREQ 918000
  GPU MAX_FREQ 640000000
  < PM_CONFIG DEFAULT=0 >
usr/local/cuda/version.txt: "CUDA Version 10.2.300"
sys/devices/system/cpu/present: "0-3"
sys/devices/system/cpu/online: "0-3"
sys/devices/system/cpu/cpufreq/policy0/scaling_cur_freq: "1479000"
sys/devices/system/cpu/cpufreq/policy0/scaling_min_freq: "1479000"
sys/devices/system/cpu/cpufreq/policy0/scaling_max_freq: "1479000"
sys/devices/system/cpu/cpufreq/policy0/cpuinfo_max_freq: "1479000"
sys/devices/system/cpu/cpufreq/policy0/scaling_governor: "schedutil"
sys/class/devfreq/57000000.gpu/cur_freq: "921600000"
sys/class/devfreq/57000000.gpu/min_freq: "921600000"
sys/class/devfreq/57000000.gpu/max_freq: "921600000"
sys/class/devfreq/57000000.gpu/available_frequencies: "76800000 614400000 921600000"
sys/devices/gpu.0/load: "735"
sys/devices/virtual/thermal/thermal_zone0/type: "AO-therm"
sys/devices/virtual/thermal/thermal_zone0/temp: "45500"
sys/devices/virtual/thermal/thermal_zone1/type: "CPU-therm"
sys/devices/virtual/thermal/thermal_zone1/temp: "41000"
sys/devices/virtual/thermal/thermal_zone2/type: "GPU-therm"
sys/devices/virtual/thermal/thermal_zone2/temp: "39000"
sys/devices/virtual/thermal/thermal_zone3/type: "PMIC-Die"
sys/devices/virtual/thermal/thermal_zone3/temp: "100000"
"sys/bus/i2c/drivers/ina3221x/6-0040/iio:device0/rail_name_0": "POM_5V_IN"
"sys/bus/i2c/drivers/ina3221x/6-0040/iio:device0/in_power0_input": "6200"
"sys/bus/i2c/drivers/ina3221x/6-0040/iio:device0/rail_name_1": "POM_5V_GPU"
"sys/bus/i2c/drivers/ina3221x/6-0040/iio:device0/in_power1_input": "2900"
"sys/bus/i2c/drivers/ina3221x/6-0040/iio:device0/rail_name_2": "POM_5V_CPU"
"sys/bus/i2c/drivers/ina3221x/6-0040/iio:device0/in_power2_input": "1100"
sys/kernel/debug/clk/override.emc/clk_rate: "1600000000"
"sys/bus/i2c/drivers/ina3221x/6-0040/iio:device0/in_voltage0_input": "5040"
