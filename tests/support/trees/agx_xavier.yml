# Jetson AGX Xavier on JetPack 4, healthy and with its clocks pinned.
# Each key is a file and each value its content. It was written from public facts, not copied from a board.
proc/device-tree/compatible: "nvidia,galen\0nvidia,jetson-xavier\0nvidia,p2822-0000+p2888-0001\0nvidia,tegra194\0"
proc/device-tree/model: "Jetson-AGX\0"
proc/device-tree/serial-number: "1421021012345\0"
etc/hostname: "robot-7"
etc/nv_tegra_release: "# R32 (release), REVISION: 7.1, GCID: 1, BOARD: generic, EABI: aarch64"
proc/meminfo: |
  MemTotal: 32691236 kB
  MemAvailable: 24518427 kB
var/lib/nvpmodel/status: "pmode:0000 fmode:quiet"
etc/nvpmodel.conf: |
  # nvpmodel.conf, cut down
  < PARAM TYPE=CLOCK NAME=GPU >
  MAX_FREQ /sys/class/devfreq/gpu/max_freq
  < POWER_MODEL ID=0 NAME=MAXN >
  CPU_DENVER_0 MAX_FREQ -1
  GPU MAX_FREQ -1
  < POWER_MODEL ID=1 NAME=MODE_10W >
  CPU_ONLINE CORE_2 0
  CPU_ONLINE CORE_3 0
  CPU_ONLINE CORE_4 0
  CPU_ONLINE CORE_5 0
  CPU_ONLINE CORE_6 0
  CPU_ONLINE CORE_7 0
  CPU_DENVER_0 MAX_FREQ 1200000
  GPU MAX_FREQ 520200000
  < POWER_MODEL ID=7 NAME=MODE_15W_DESKTOP >
  CPU_ONLINE CORE_4 0
  CPU_ONLINE CORE_5 0
  CPU_ONLINE CORE_6 0
  CPU_ONLINE CORE_7 0
  CPU_DENVER_0 MAX_FREQ 2188800
  GPU MAX_FREQ 670000000
  < PM_CONFIG DEFAULT=7 >
usr/local/cuda/version.txt: "CUDA Version 10.2.300"
sys/devices/system/cpu/present: "0-7"
sys/devices/system/cpu/online: "0-7"
sys/devices/system/cpu/cpufreq/policy0/scaling_cur_freq: "2265600"
sys/devices/system/cpu/cpufreq/policy0/scaling_min_freq: "2265600"
sys/devices/system/cpu/cpufreq/policy0/scaling_max_freq: "2265600"
sys/devices/system/cpu/cpufreq/policy0/cpuinfo_max_freq: "2265600"
sys/devices/system/cpu/cpufreq/policy0/scaling_governor: "schedutil"
sys/class/devfreq/17000000.gv11b/cur_freq: "1377000000"
sys/class/devfreq/17000000.gv11b/min_freq: "1377000000"
sys/class/devfreq/17000000.gv11b/max_freq: "1377000000"
sys/class/devfreq/17000000.gv11b/available_frequencies: "114750000 522750000 675750000 1377000000"
sys/devices/gpu.0/load: "735"
sys/devices/virtual/thermal/thermal_zone0/type: "CPU-therm"
sys/devices/virtual/thermal/thermal_zone0/temp: "48000"
sys/devices/virtual/thermal/thermal_zone1/type: "GPU-therm"
sys/devices/virtual/thermal/thermal_zone1/temp: "51000"
sys/devices/virtual/thermal/thermal_zone2/type: "PMIC-Die"
sys/devices/virtual/thermal/thermal_zone2/temp: "100000"
"sys/bus/i2c/drivers/ina3221x/1-0040/iio:device0/rail_name_0": "GPU"
"sys/bus/i2c/drivers/ina3221x/1-0040/iio:device0/in_power0_input": "12000"
"sys/bus/i2c/drivers/ina3221x/1-0040/iio:device0/rail_name_1": "CPU"
"sys/bus/i2c/drivers/ina3221x/1-0040/iio:device0/in_power1_input": "2000"
"sys/bus/i2c/drivers/ina3221x/1-0040/iio:device0/rail_name_2": "SOC"
"sys/bus/i2c/drivers/ina3221x/1-0040/iio:device0/in_power2_input": "3000"
"sys/bus/i2c/drivers/ina3221x/1-0041/iio:device1/rail_name_0": "CV"
"sys/bus/i2c/drivers/ina3221x/1-0041/iio:device1/in_power0_input": "0"
"sys/bus/i2c/drivers/ina3221x/1-0041/iio:device1/rail_name_1": "VDDRQ"
"sys/bus/i2c/drivers/ina3221x/1-0041/iio:device1/in_power1_input": "1500"
"sys/bus/i2c/drivers/ina3221x/1-0041/iio:device1/rail_name_2": "SYS5V"
"sys/bus/i2c/drivers/ina3221x/1-0041/iio:device1/in_power2_input": "3500"
sys/kernel/debug/bpmp/debug/clk/emc/rate: "2133000000"
