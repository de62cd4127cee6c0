# Jetson TX2 on JetPack 4, healthy and with its clocks pinned.
# Each key is a file and each value its content. It was written from public facts, not copied from a board.
proc/device-tree/compatible: "nvidia,quill\0nvidia,p2597-0000+p3310-1000\0nvidia,tegra186\0"
proc/device-tree/model: "quill\0"
proc/device-tree/serial-number: "1421021012345\0"
etc/hostname: "robot-7"
etc/nv_tegra_release: "# R32 (release), REVISION: 7.1, GCID: 1, BOARD: generic, EABI: aarch64"
proc/meminfo: |
  MemTotal: 8047532 kB
  MemAvailable: 6035649 kB
var/lib/nvpmodel/status: "pmode:0000 fmode:quiet"
etc/nvpmodel.conf: |
  # nvpmodel.conf, cut down
  < PARAM TYPE=CLOCK NAME=GPU >
  MAX_FREQ /sys/class/devfreq/gpu/max_freq
  < POWER_MODEL ID=0 NAME=MAXN >
  CPU_A57 MAX_FREQ -1
  GPU MAX_FREQ -1
  < POWER_MODEL ID=1 NAME=MAXQ >
  CPU_A57 MAX_FREQ 1200000
  GPU MAX_FREQ 850000000
  < POWER_MODEL ID=3 NAME=MAXP_CORE_ARM >
  CPU_A57 MAX_FREQ 2000000
  GPU MAX_FREQ 1120000000
  < PM_CONFIG DEFAULT=3 >
usr/local/cuda/version.txt: "CUDA Version 10.2.300"
sys/devices/system/cpu/present: "0-5"
sys/devices/system/cpu/online: "0-5"
sys/devices/system/cpu/cpufreq/policy0/scaling_cur_freq: "2035200"
sys/devices/system/cpu/cpufreq/policy0/scaling_min_freq: "2035200"
sys/devices/system/cpu/cpufreq/policy0/scaling_max_freq: "2035200"
sys/devices/system/cpu/cpufreq/policy0/cpuinfo_max_freq: "2035200"
sys/devices/system/cpu/cpufreq/policy0/scaling_governor: "schedutil"
sys/class/devfreq/17000000.gp10b/cur_freq: "1300500000"
sys/class/devfreq/17000000.gp10b/min_freq: "1300500000"
sys/class/devfreq/17000000.gp10b/max_freq: "1300500000"
sys/class/devfreq/17000000.gp10b/available_frequencies: "114750000 1122000000 1300500000"
sys/devices/gpu.0/load: "735"
sys/devices/virtual/thermal/thermal_zone0/type: "BCPU-therm"
sys/devices/virtual/thermal/thermal_zone0/temp: "44000"
sys/devices/virtual/thermal/thermal_zone1/type: "MCPU-therm"
sys/devices/virtual/thermal/thermal_zone1/temp: "44000"
sys/devices/virtual/thermal/thermal_zone2/type: "GPU-therm"
sys/devices/virtual/thermal/thermal_zone2/temp: "46500"
sys/devices/virtual/thermal/thermal_zone3/type: "PMIC-Die"
sys/devices/virtual/thermal/thermal_zone3/temp: "100000"
"sys/bus/i2c/drivers/ina3221x/0-0040/iio:device0/rail_name_0": "VDD_SYS_GPU"
"sys/bus/i2c/drivers/ina3221x/0-0040/iio:device0/in_power0_input": "4000"
"sys/bus/i2c/drivers/ina3221x/0-0040/iio:device0/rail_name_1": "VDD_SYS_SOC"
"sys/bus/i2c/drivers/ina3221x/0-0040/iio:device0/in_power1_input": "900"
"sys/bus/i2c/drivers/ina3221x/0-0040/iio:device0/rail_name_2": "VDD_4V0_WIFI"
"sys/bus/i2c/drivers/ina3221x/0-0040/iio:device0/in_power2_input": "20"
"sys/bus/i2c/drivers/ina3221x/0-0041/iio:device1/rail_name_0": "VDD_IN"
"sys/bus/i2c/drivers/ina3221x/0-0041/iio:device1/in_power0_input": "9100"
"sys/bus/i2c/drivers/ina3221x/0-0041/iio:device1/rail_name_1": "VDD_SYS_CPU"
"sys/bus/i2c/drivers/ina3221x/0-0041/iio:device1/in_power1_input": "1300"
"sys/bus/i2c/drivers/ina3221x/0-0041/iio:device1/rail_name_2": "VDD_SYS_DDR"
"sys/bus/i2c/drivers/ina3221x/0-0041/iio:device1/in_power2_input": "1500"
