# Jetson Orin Nano Super on JetPack 6, healthy and with its clocks pinned.
# Each key is a file and each value its content. It was written from public facts, not copied from a board.
proc/device-tree/compatible: "nvidia,p3768-0000+p3767-0005-super\0nvidia,p3767-0005\0nvidia,tegra234\0"
proc/device-tree/model: "NVIDIA Jetson Orin Nano Engineering Reference Developer Kit Super\0"
proc/device-tree/serial-number: "1421021012345\0"
etc/hostname: "robot-7"
etc/nv_tegra_release: "# R36 (release), REVISION: 4.3, GCID: 1, BOARD: generic, EABI: aarch64"
proc/meminfo: |
  MemTotal: 7802740 kB
  MemAvailable: 5852055 kB
var/lib/nvpmodel/status: "pmode:0002"
etc/nvpmodel.conf: |
  # nvpmodel.conf, cut down
  < PARAM TYPE=CLOCK NAME=GPU >
  MAX_FREQ /sys/class/devfreq/gpu/max_freq
  < POWER_MODEL ID=0 NAME=15W >
  CPU_A78_0 MAX_FREQ 1497600
  GPU MAX_FREQ 612000000
  < POWER_MODEL ID=1 NAME=25W >
  CPU_A78_0 MAX_FREQ 1344000
  GPU MAX_FREQ 918000000
  < POWER_MODEL ID=2 NAME=MAXN_SUPER >
  CPU_A78_0 MAX_FREQ -1
  GPU MAX_FREQ -1
  < POWER_MODEL ID=3 NAME=7W >
  CPU_ONLINE CORE_4 0
  CPU_ONLINE CORE_5 0
  CPU_A78_0 MAX_FREQ 960000
  GPU MAX_FREQ 408000000
  < PM_CONFIG DEFAULT=1 >
usr/local/cuda/version.json: "{\"cuda\": {\"version\": \"12.6.11\"}}"
sys/devices/system/cpu/present: "0-5"
sys/devices/system/cpu/online: "0-5"
sys/devices/system/cpu/cpufreq/policy0/scaling_cur_freq: "1728000"
sys/devices/system/cpu/cpufreq/policy0/scaling_min_freq: "1728000"
sys/devices/system/cpu/cpufreq/policy0/scaling_max_freq: "1728000"
sys/devices/system/cpu/cpufreq/policy0/cpuinfo_max_freq: "1728000"
sys/devices/system/cpu/cpufreq/policy0/scaling_governor: "schedutil"
sys/class/devfreq/17000000.gpu/cur_freq: "1020000000"
sys/class/devfreq/17000000.gpu/min_freq: "1020000000"
sys/class/devfreq/17000000.gpu/max_freq: "1020000000"
sys/class/devfreq/17000000.gpu/available_frequencies: "306000000 408000000 612000000 918000000 1020000000"
sys/class/devfreq/17000000.gpu/device/load: "735"
sys/devices/virtual/thermal/thermal_zone0/type: "cpu-thermal"
sys/devices/virtual/thermal/thermal_zone0/temp: "52000"
sys/devices/virtual/thermal/thermal_zone1/type: "gpu-thermal"
sys/devices/virtual/thermal/thermal_zone1/temp: "54000"
sys/devices/virtual/thermal/thermal_zone2/type: "cv0-thermal"
sys/devices/virtual/thermal/thermal_zone2/temp: "-256000"
sys/devices/virtual/thermal/thermal_zone3/type: "tj-thermal"
sys/devices/virtual/thermal/thermal_zone3/temp: "54500"
sys/bus/i2c/drivers/ina3221/1-0040/hwmon/hwmon1/in1_label: "VDD_IN"
sys/bus/i2c/drivers/ina3221/1-0040/hwmon/hwmon1/in1_input: "5000"
sys/bus/i2c/drivers/ina3221/1-0040/hwmon/hwmon1/curr1_input: "3000"
sys/bus/i2c/drivers/ina3221/1-0040/hwmon/hwmon1/in2_label: "VDD_CPU_GPU_CV"
sys/bus/i2c/drivers/ina3221/1-0040/hwmon/hwmon1/in2_input: "5000"
sys/bus/i2c/drivers/ina3221/1-0040/hwmon/hwmon1/curr2_input: "1400"
sys/bus/i2c/drivers/ina3221/1-0040/hwmon/hwmon1/in3_label: "VDD_SOC"
sys/bus/i2c/drivers/ina3221/1-0040/hwmon/hwmon1/in3_input: "5000"
sys/bus/i2c/drivers/ina3221/1-0040/hwmon/hwmon1/curr3_input: "600"
sys/class/hwmon/hwmon3/name: "soctherm_oc"
sys/class/hwmon/hwmon3/oc1_event_cnt: "0"
sys/class/hwmon/hwmon3/oc2_event_cnt: "0"
sys/class/hwmon/hwmon3/oc3_event_cnt: "0"
sys/bus/i2c/drivers/ina3221/1-0040/hwmon/hwmon1/in7_label: "sum of shunt voltages"
sys/class/devfreq/15340000.vic/cur_freq: "115200000"
