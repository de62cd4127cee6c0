/* The table that the CUDA plug-in returns from `headroom_cuda_plugin`. */
#ifndef HEADROOM_CUDA_PLUGIN_H
#define HEADROOM_CUDA_PLUGIN_H

#include "headroom/plugin.h"

enum { HEADROOM_CUDA_ABI = 1 };

typedef struct HeadroomGpu {
  char name[256];
  char uuid[64]; /* "GPU-...", the same in every process whatever CUDA_VISIBLE_DEVICES says. */
  char pci_bus_id[32];
  int32_t compute_major;
  int32_t compute_minor;
  int32_t sm_count;
  int32_t integrated;
  int32_t cuda_version; /* The newest that the driver serves, as in 12020. */
  uint64_t memory_bytes;
} HeadroomGpu;

/* What NVML does not answer is NaN, or -1 for an integer. */
typedef struct HeadroomGpuReading {
  double load_percent;
  double clock_mhz;
  double memory_clock_mhz;
  double memory_used_bytes;
  double temperature_c;
  double power_w;
  double power_limit_w;
  double energy_j;
  int64_t throttle_reasons; /* NVML's bit mask. */
  int64_t process_count;
  char driver_version[96];
} HeadroomGpuReading;

typedef struct HeadroomCudaApi {
  uint32_t abi_version;

  /* Makes no context, so the caller does not count as a user of the GPU. */
  int (*describe_gpu)(int32_t device, HeadroomGpu* gpu, HeadroomError* error);

  /* Also makes the device's primary context current on the calling thread. */
  int (*create_stream)(int32_t device, HeadroomStream* stream, HeadroomError* error);
  void (*destroy_stream)(const HeadroomStream* stream);

  int (*open_monitor)(const HeadroomGpu* gpu, void** monitor, HeadroomError* error);
  void (*read_monitor)(void* monitor, HeadroomGpuReading* reading);
  void (*close_monitor)(void* monitor);
} HeadroomCudaApi;

#endif
