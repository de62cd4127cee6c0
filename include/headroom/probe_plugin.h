/* The table that the probe plug-in returns from `headroom_probe_plugin`. */
#ifndef HEADROOM_PROBE_PLUGIN_H
#define HEADROOM_PROBE_PLUGIN_H

#include "headroom/plugin.h"

enum { HEADROOM_PROBE_ABI = 1 };

typedef struct HeadroomProbeApi {
  uint32_t abi_version;

  int (*open)(int32_t device, void** session, HeadroomError* error);
  void (*close)(void* session);

  /* Makes one short measurement. `request` is a JSON object whose `measure` names it, and `reply`
   * is one that is valid until the next call; plugins/probe/plugin.cpp lists them. A kernel that
   * computes something wrong gets the reply {"wrong": why}, and no speed. */
  int (*measure)(void* session, const char* request, const char** reply, HeadroomError* error);
} HeadroomProbeApi;

#endif
