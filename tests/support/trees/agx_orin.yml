# Jetson AGX Orin 64GB on JetPack 6, healthy and with its clocks pinned.
# Each key is a file and each value its content. It was written from public facts, not copied from a board.
proc/device-tree/compatible: "nvidia,p3737-0000+p3701-0005\0nvidia,p3701-0005\0nvidia,tegra234\0"
proc/device-tree/model: "Lanner EAI-I233\0"
proc/device-tree/serial-number: "1421021012345\0"
etc/hostname: "robot-7"
etc/nv_tegra_release: "# R36 (release), REVISION: 3.0, GCID: 1, BOARD: generic, EABI: aarch64"
proc/meminfo: |
  MemTotal: 64349236 kB
  MemAvailable: 48261927 kB
var/lib/nvpmodel/status: "pmode:0000"
etc/nvpmodel.conf: |
  # nvpmodel.conf, cut down
  < PARAM TYPE=CLOCK NAME=GPU >
  MAX_FREQ /sys/class/devfreq/gpu/max_freq
  < POWER_MODEL ID=0 NAME=MAXN >
  CPU_A78_0 MAX_FREQ -1
  GPU MAX_FREQ -1
  < POWER_MODEL ID=1 NAME=MODE_15W >
  CPU_ONLINE CORE_4 0
  CPU_ONLINE CORE_5 0
  CPU_ONLINE CORE_6 0
  CPU_ONLINE CORE_7 0
  CPU_ONLINE CORE_8 0
  CPU_ONLINE CORE_9 0
  CPU_ONLINE CORE_10 0
  CPU_ONLINE CORE_11 0
  CPU_A78_0 MAX_FREQ 1113600
  GPU MAX_FREQ 408000000
  < POWER_MODEL ID=2 NAME=MODE_30W >
  CPU_ONLINE CORE_8 0
  CPU_ONLINE CORE_9 0
  CPU_ONLINE CORE_10 0
  CPU_ONLINE CORE_11 0
  CPU_A78_0 MAX_FREQ 1728000
  GPU MAX_FREQ 612000000
  < POWER_MODEL ID=3 NAME=MODE_50W >
  CPU_A78_0 MAX_FREQ 1497600
  GPU MAX_FREQ 816000000
  < PM_CONFIG DEFAULT=2 >
usr/local/cuda/version.json: "{\"cuda\": {\"version\": \"12.2.12\"}}"
sys/devices/system/cpu/present: "0-11"
sys/devices/system/cpu/online: "0-11"
sys/devices/system/cpu/cpufreq/policy0/scaling_cur_freq: "2201600"
sys/devices/system/cpu/cpufreq/policy0/scaling_min_freq: "2201600"
sys/devices/system/cpu/cpufreq/policy0/scaling_max_freq: "2201600"
sys/devices/system/cpu/cpufreq/policy0/cpuinfo_max_freq: "2201600"
sys/devices/system/cpu/cpufreq/policy0/scaling_governor: "schedutil"
sys/class/devfreq/17000000.gpu/cur_freq: "1300500000"
sys/class/devfreq/17000000.gpu/min_freq: "1300500000"
sys/class/devfreq/17000000.gpu/max_freq: "1300500000"
sys/class/devfreq/17000000.gpu/available_frequencies: "306000000 408000000 612000000 816000000 1300500000"
sys/class/devfreq/17000000.gpu/device/load: "735"
sys/devices/virtual/thermal/thermal_zone0/type: "cpu-thermal"
sys/devices/virtual/thermal/thermal_zone0/temp: "58000"
sys/devices/virtual/thermal/thermal_zone1/type: "gpu-thermal"
sys/devices/virtual/thermal/thermal_zone1/temp: "60500"
sys/devices/virtual/thermal/thermal_zone2/type: "cv0-thermal"
sys/devices/virtual/thermal/thermal_zone2/temp: "-256000"
sys/bus/i2c/drivers/ina3221/1-0040/hwmon/hwmon1/in1_label: "VDD_GPU_SOC"
sys/bus/i2c/drivers/ina3221/1-0040/hwmon/hwmon1/in1_input: "20000"
sys/bus/i2c/drivers/ina3221/1-0040/hwmon/hwmon1/curr1_input: "1000"
sys/bus/i2c/drivers/ina3221/1-0040/hwmon/hwmon1/in2_label: "VDD_CPU_CV"
sys/bus/i2c/drivers/ina3221/1-0040/hwmon/hwmon1/in2_input: "20000"
sys/bus/i2c/drivers/ina3221/1-0040/hwmon/hwmon1/curr2_input: "200"
sys/bus/i2c/drivers/ina3221/1-0040/hwmon/hwmon1/in3_label: "VIN_SYS_5V0"
sys/bus/i2c/drivers/ina3221/1-0040/hwmon/hwmon1/in3_input: "5000"
sys/bus/i2c/drivers/ina3221/1-0040/hwmon/hwmon1/curr3_input: "1200"
sys/bus/i2c/drivers/ina3221/1-0041/hwmon/hwmon2/in1_label: "NC"
sys/bus/i2c/drivers/ina3221/1-0041/hwmon/hwmon2/in1_input: "0"
sys/bus/i2c/drivers/ina3221/1-0041/hwmon/hwmon2/curr1_input: "0"
sys/bus/i2c/drivers/ina3221/1-0041/hwmon/hwmon2/in2_label: "VDDQ_VDD2_1V8AO"
sys/bus/i2c/drivers/ina3221/1-0041/hwmon/hwmon2/in2_input: "5000"
sys/bus/i2c/drivers/ina3221/1-0041/hwmon/hwmon2/curr2_input: "500"
sys/bus/i2c/drivers/ina3221/1-0041/hwmon/hwmon2/in3_label: "NC"
sys/bus/i2c/drivers/ina3221/1-0041/hwmon/hwmon2/in3_input: "0"
sys/bus/i2c/drivers/ina3221/1-0041/hwmon/hwmon2/curr3_input: "0"
sys/class/hwmon/hwmon3/name: "soctherm_oc"
sys/class/hwmon/hwmon3/oc1_event_cnt: "0"
sys/class/hwmon/hwmon3/oc2_event_cnt: "0"
sys/class/hwmon/hwmon3/oc3_event_cnt: "0"
sys/kernel/debug/bpmp/debug/clk/emc/rate: "3199000000"
sys/kernel/debug/bpmp/debug/clk/emc/max_rate: "3199000000"
