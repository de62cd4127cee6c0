# Jetson AGX Thor on JetPack 7, healthy and with its clocks pinned.
# Each key is a file and each value its content. It was written from public facts, not copied from a board.
proc/device-tree/compatible: "nvidia,p4071-0000+p3834-0008\0nvidia,p3834-0008\0nvidia,tegra264\0"
proc/device-tree/model: "NVIDIA Jetson AGX Thor Developer Kit\0"
proc/device-tree/serial-number: "1421021012345\0"
etc/hostname: "robot-7"
etc/nv_tegra_release: "# R38 (release), REVISION: 2.1, GCID: 1, BOARD: generic, EABI: aarch64"
proc/meminfo: |
  MemTotal: 128790000 kB
  MemAvailable: 96592500 kB
var/lib/nvpmodel/status: "pmode:0000"
etc/nvpmodel.conf: |
  # nvpmodel.conf, cut down
  < PARAM TYPE=CLOCK NAME=GPU >
  MAX_FREQ /sys/class/devfreq/gpu/max_freq
  < POWER_MODEL ID=0 NAME=MAXN >
  CPU_AE_0 MAX_FREQ -1
  GPU MAX_FREQ -1
  < POWER_MODEL ID=1 NAME=120W >
  CPU_AE_0 MAX_FREQ 2601000
  GPU MAX_FREQ 1386000000
  < PM_CONFIG DEFAULT=1 >
usr/local/cuda/version.json: "{\"cuda\": {\"version\": \"13.0.0\"}}"
sys/devices/system/cpu/present: "0-13"
sys/devices/system/cpu/online: "0-13"
sys/devices/system/cpu/cpufreq/policy0/scaling_cur_freq: "2601000"
sys/devices/system/cpu/cpufreq/policy0/scaling_min_freq: "2601000"
sys/devices/system/cpu/cpufreq/policy0/scaling_max_freq: "2601000"
sys/devices/system/cpu/cpufreq/policy0/cpuinfo_max_freq: "2601000"
sys/devices/system/cpu/cpufreq/policy0/scaling_governor: "schedutil"
sys/class/devfreq/gpu-gpc-0/cur_freq: "1575000000"
sys/class/devfreq/gpu-gpc-0/min_freq: "1575000000"
sys/class/devfreq/gpu-gpc-0/max_freq: "1575000000"
sys/class/devfreq/gpu-gpc-0/available_frequencies: "315000000 1386000000 1575000000"
sys/devices/virtual/thermal/thermal_zone0/type: "cpu-thermal"
sys/devices/virtual/thermal/thermal_zone0/temp: "55000"
sys/devices/virtual/thermal/thermal_zone1/type: "gpu-thermal"
sys/devices/virtual/thermal/thermal_zone1/temp: "61000"
sys/devices/virtual/thermal/thermal_zone2/type: "tj-thermal"
sys/devices/virtual/thermal/thermal_zone2/temp: "62000"
sys/bus/i2c/drivers/ina3221/2-0040/hwmon/hwmon4/in1_label: "VDD_GPU"
sys/bus/i2c/drivers/ina3221/2-0040/hwmon/hwmon4/in1_input: "20000"
sys/bus/i2c/drivers/ina3221/2-0040/hwmon/hwmon4/curr1_input: "2500"
sys/bus/i2c/drivers/ina3221/2-0040/hwmon/hwmon4/in2_label: "VDD_CPU_SOC_MSS"
sys/bus/i2c/drivers/ina3221/2-0040/hwmon/hwmon4/in2_input: "20000"
sys/bus/i2c/drivers/ina3221/2-0040/hwmon/hwmon4/curr2_input: "1000"
sys/bus/i2c/drivers/ina3221/2-0040/hwmon/hwmon4/in3_label: "VIN_SYS_5V0"
sys/bus/i2c/drivers/ina3221/2-0040/hwmon/hwmon4/in3_input: "5000"
sys/bus/i2c/drivers/ina3221/2-0040/hwmon/hwmon4/curr3_input: "2000"
sys/class/hwmon/hwmon3/name: "soctherm_oc"
sys/class/hwmon/hwmon3/oc1_event_cnt: "0"
sys/class/hwmon/hwmon3/oc2_event_cnt: "0"
sys/class/hwmon/hwmon3/oc3_event_cnt: "0"
sys/bus/i2c/drivers/ina238/2-0044/hwmon/hwmon5/power1_input: "88000000"
sys/class/devfreq/gpu-nvd-0/cur_freq: "1692000000"
sys/class/devfreq/bwmgr/cur_freq: "4266000000"
sys/class/devfreq/bwmgr/max_freq: "4266000000"
