# Jetson Xavier NX on JetPack 5, healthy and with its clocks pinned.
# Each key is a file and each value its content. It was written from public facts, not copied from a board.
proc/device-tree/compatible: "nvidia,p3509-0000+p3668-0001\0nvidia,p3668-0001\0nvidia,tegra194\0"
proc/device-tree/model: "NVIDIA Jetson Xavier NX Developer Kit\0"
proc/device-tree/serial-number: "1421021012345\0"
etc/hostname: "robot-7"
etc/nv_tegra_release: "# R35 (release), REVISION: 4.1, GCID: 1, BOARD: generic, EABI: aarch64"
proc/meminfo: |
  MemTotal: 7012345 kB
  MemAvailable: 5259258 kB
var/lib/nvpmodel/status: "pmode:0008 fmode:quiet"
etc/nvpmodel.conf: |
  # nvpmodel.conf, cut down
  < PARAM TYPE=CLOCK NAME=GPU >
  MAX_FREQ /sys/class/devfreq/gpu/max_freq
  < POWER_MODEL ID=0 NAME=MODE_15W_2CORE >
  CPU_ONLINE CORE_2 0
  CPU_ONLINE CORE_3 0
  CPU_ONLINE CORE_4 0
  CPU_ONLINE CORE_5 0
  CPU_DENVER_0 MAX_FREQ 1907200
  GPU MAX_FREQ 1109250000
  < POWER_MODEL ID=5 NAME=MODE_10W_DESKTOP >
  CPU_ONLINE CORE_4 0
  CPU_ONLINE CORE_5 0
  CPU_DENVER_0 MAX_FREQ 1907200
  GPU MAX_FREQ 510000000
  < POWER_MODEL ID=6 NAME=MODE_20W_2CORE >
  CPU_ONLINE CORE_2 0
  CPU_ONLINE CORE_3 0
  CPU_ONLINE CORE_4 0
  CPU_ONLINE CORE_5 0
  CPU_DENVER_0 MAX_FREQ 1907200
  GPU MAX_FREQ 1109250000
  < POWER_MODEL ID=8 NAME=MODE_20W_6CORE >
  CPU_DENVER_0 MAX_FREQ 1420800
  GPU MAX_FREQ 1109250000
  < PM_CONFIG DEFAULT=5 >
usr/local/cuda/version.json: "{\"cuda\": {\"version\": \"11.4.19\"}}"
sys/devices/system/cpu/present: "0-5"
sys/devices/system/cpu/online: "0-5"
sys/devices/system/cpu/cpufreq/policy0/scaling_cur_freq: "1420800"
sys/devices/system/cpu/cpufreq/policy0/scaling_min_freq: "1420800"
sys/devices/system/cpu/cpufreq/policy0/scaling_max_freq: "1420800"
sys/devices/system/cpu/cpufreq/policy0/cpuinfo_max_freq: "1907200"
sys/devices/system/cpu/cpufreq/policy0/scaling_governor: "schedutil"
sys/class/devfreq/17000000.gv11b/cur_freq: "1109250000"
sys/class/devfreq/17000000.gv11b/min_freq: "1109250000"
sys/class/devfreq/17000000.gv11b/max_freq: "1109250000"
sys/class/devfreq/17000000.gv11b/available_frequencies: "114750000 510000000 1109250000"
sys/devices/platform/gpu.0/load: "735"
sys/devices/virtual/thermal/thermal_zone0/type: "CPU-therm"
sys/devices/virtual/thermal/thermal_zone0/temp: "47000"
sys/devices/virtual/thermal/thermal_zone1/type: "GPU-therm"
sys/devices/virtual/thermal/thermal_zone1/temp: "49500"
sys/devices/virtual/thermal/thermal_zone2/type: "PMIC-Die"
sys/devices/virtual/thermal/thermal_zone2/temp: "50000"
sys/bus/i2c/drivers/ina3221/7-0040/hwmon/hwmon5/in1_label: "VDD_IN"
sys/bus/i2c/drivers/ina3221/7-0040/hwmon/hwmon5/in1_input: "5000"
sys/bus/i2c/drivers/ina3221/7-0040/hwmon/hwmon5/curr1_input: "2400"
sys/bus/i2c/drivers/ina3221/7-0040/hwmon/hwmon5/in2_label: "VDD_CPU_GPU_CV"
sys/bus/i2c/drivers/ina3221/7-0040/hwmon/hwmon5/in2_input: "5000"
sys/bus/i2c/drivers/ina3221/7-0040/hwmon/hwmon5/curr2_input: "1200"
sys/bus/i2c/drivers/ina3221/7-0040/hwmon/hwmon5/in3_label: "VDD_SOC"
sys/bus/i2c/drivers/ina3221/7-0040/hwmon/hwmon5/in3_input: "5000"
sys/bus/i2c/drivers/ina3221/7-0040/hwmon/hwmon5/curr3_input: "400"
