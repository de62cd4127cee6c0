# Other tools' errors and warnings, and what they mean. Of those that a failed run of TensorRT printed,
# the first in this file that has a cause is taken for the cause.
#
#   tool      It is TensorRT's unless this names another, whose message counts in any line of any log.
#   phrases   A line is this message if it holds one of these. Lines at the levels I and V never are.
#   cause     It ends the sentence "TensorRT failed: ...".
#   needs     It is the cause only if this other message was printed too.
#   fatal     The run failed, even if the log has no last line to say so.
#   finding   A run that did not fail gets this finding, with this `severity` and `message`, in
#             which {count} stands for the number of such lines.
#   source    This public report or page shows the message with its cause.

missing-file:
  phrases: [Could not open file, Error opening engine file, Input file cannot be found, Model file not found]
  cause: the model or the engine could not be opened
  advice: Check the path. In a container, the file's folder must be mounted.

bad-option:
  phrases: [Unknown option, Model missing or format not recognized, Invalid argument for]
  cause: its command line is not valid
  advice: Check the flags against `trtexec --help`. They change between versions of TensorRT.

no-gpu:
  phrases:
    - CUDA initialization failure
    - CUDA driver version is insufficient
    - no CUDA-capable device
    - NvRmMemInitNvmap failed
  cause: CUDA could not start
  advice: >-
    Run `headroom doctor`. A container needs --runtime nvidia and an image for this JetPack, and a
    user needs the groups video and render.

not-an-engine:
  phrases: [magicTag, Magic tag does not match]
  cause: the engine cannot be deserialized, since the file does not start as this TensorRT's engines do
  advice: >-
    Ultralytics puts a header of its own before the engine, and another version of TensorRT may have
    built it. Build the engine from the ONNX model on this device, with trtexec --onnx.

other-version:
  phrases:
    - Version tag does not match
    - not compatible with this version of TensorRT
    - kSERIALIZATION_VERSION
    - stdVersionRead
  cause: the engine cannot be deserialized, since another version of TensorRT built it
  advice: Build the engine again with this version of TensorRT.

other-device:
  phrases: [generated on an incompatible device, Platform specific tag mismatch]
  cause: the engine was built for another GPU or system
  advice: Build the engine again on this device.

missing-plugin:
  phrases: [Plugin not found, could not find plugin, Cannot find plugin, IPluginCreator not found]
  cause: the model has an operator that is neither TensorRT's own nor in a plug-in that was loaded
  advice: >-
    Load its library with --staticPlugins (--plugins before TensorRT 8.6), or export the model
    without that operator.

static-shapes:
  phrases: [Static model does not take explicit shapes]
  cause: the model's shapes are fixed, and others were asked for
  advice: Leave out --shapes and its kin, or export the model with dynamic axes.

unknown-input:
  phrases: [Cannot find input tensor with name]
  cause: a shape was given for an input that the model does not have
  advice: Use the names of the model's inputs in --shapes.

damaged-onnx:
  phrases: [Failed to parse ONNX model from file, Failed to parse the ONNX model, Error parsing text-format]
  cause: the file is not a whole ONNX model
  advice: Copy or export it again. It may be cut short, or be a Git LFS pointer.

unsupported-node:
  phrases: [While parsing node number, Failed to parse onnx file]
  cause: TensorRT's ONNX parser refuses a node of the model
  advice: Export the model with another opset or without that node, or use a newer TensorRT.

no-dla:
  phrases: [Cannot create DLA engine, DLA core is not available]
  cause: this device has no such DLA
  advice: Leave out --useDLACore. Orin Nano and Thor have no DLA.

dla-fallback:
  phrases: [falling back to GPU is not enabled, GPU fallback is not enabled]
  cause: a layer cannot run on the DLA, and may not move to the GPU
  advice: Add --allowGPUFallback.

out-of-memory:
  phrases: [OutOfMemory, out of memory, bad_alloc, could not be allocated]
  cause: there was too little memory
  advice: &free_memory >-
    Free memory by closing programs and the desktop, or use --fp16, a smaller batch or smaller
    inputs. A Jetson's GPU cannot use swap.

tactics-skipped:
  phrases:
    - due to insufficient memory
    - due to insuficient memory
    - Device memory is insufficient to use tactic
    - due to oom error
  needs: no-implementation
  cause: there was too little device memory for any tactic of a layer
  finding: tactics-skipped
  message: TensorRT skipped tactics for lack of memory, so the engine may be slower than it could be.
  advice: *free_memory

killed:
  phrases: [Killed, OOMKilled, exited with code 137]
  fatal: true
  cause: it was killed, most likely by the kernel for lack of memory
  advice: *free_memory

# The reader keeps this one only if the shape has a size of 1 that is not the batch.
shape-defaulted:
  phrases: [Automatically overriding shape to]
  cause: no --shapes was given, so it took 1 for each dynamic size of an input
  finding: shape-defaulted
  severity: error
  message: No --shapes was given, so trtexec timed an input whose dynamic sizes are all 1. The figures mean nothing.
  advice: Name the real size, as in --shapes=images:1x3x640x640.

no-implementation:
  phrases: [Could not find any implementation for node]
  cause: TensorRT has no kernel for a layer, in the precision and the workspace that it was allowed
  advice: >-
    Raise --memPoolSize=workspace:N if you set it, allow another precision, or use a newer TensorRT.
    --verbose shows why each tactic was refused.

crashed:
  phrases: [Segmentation fault, core dumped, terminate called]
  fatal: true
  cause: it crashed
  advice: Run it with --verbose to see the layer at which it stops, and `headroom doctor` for versions that do not fit.

moved-from-dla:
  phrases: [Switching this layer's device type to GPU, "is not supported on DLA, falling back to GPU"]
  finding: dla-fallback
  message: "{count} layer(s) moved from the DLA to the GPU, and each move costs a hand-over."
  advice: Replace those layers, or cut the model before them. The GPU alone is often faster.
  source: https://github.com/ultralytics/ultralytics/issues/17690

layernorm-overflow:
  phrases: [Running layernorm after self-attention]
  finding: layernorm-overflow
  message: TensorRT warns that a layer normalization may overflow in FP16, which gives wrong answers.
  advice: Export the model with opset 17 or later, which keeps LayerNormalization as one operator.

missing-scale:
  phrases: [Missing scale and zero-point for tensor]
  finding: int8-fallback
  message: "{count} tensor(s) have no INT8 scale, so the layers that touch them do not run in INT8."
  advice: >-
    Allow FP16 too, or they run in FP32. For a transformer, calibration gains nothing: quantize it
    with Q/DQ nodes, as `headroom optimize MODEL --precision int8` does.
  source: https://github.com/NVIDIA/TensorRT/issues/4058

cuda-provider-failed:
  tool: ONNX Runtime
  phrases:
    - Failed to create CUDAExecutionProvider
    - Failed to load library libonnxruntime_providers_cuda
    - "'CUDAExecutionProvider' is not in available provider names"
  finding: cpu-fallback
  message: ONNX Runtime could not start its CUDA provider, so the whole model runs on the CPU.
  advice: >-
    Install the onnxruntime-gpu that was built for this JetPack or CUDA, with the library that the
    message names, and remove plain onnxruntime. `headroom doctor` lists versions that do not fit.
  source: https://github.com/microsoft/onnxruntime/issues/19631

no-cuda-kernel:
  tool: ONNX Runtime
  phrases: [CUDA kernel not found in registries for Op type, CUDA kernel not supported. Fallback to CPU]
  finding: cpu-fallback
  message: "{count} node(s) have no CUDA kernel in ONNX Runtime, and run on the CPU."
  advice: Export the model with an older opset, such as 18, or use a newer ONNX Runtime or TensorRT.

memcpy-nodes:
  tool: ONNX Runtime
  phrases: [Memcpy nodes are added to the graph]
  finding: cpu-fallback
  message: Some nodes run on the CPU, so ONNX Runtime copies tensors to and from the GPU inside the model.
  advice: Set the session's log_severity_level to 1 to see which, and replace them.

nvmap-allocation:
  tool: NvMap
  phrases: [NvMapMemAllocInternalTagged, NvMapMemHandleAlloc]
  finding: nvmap-allocation
  message: NvMap could not allocate memory for the GPU. If enough is free, it is in pieces or in the page cache.
  advice: &defragment >-
    Run `sudo sh -c 'sync; echo 3 > /proc/sys/vm/drop_caches; echo 1 > /proc/sys/vm/compact_memory'`,
    or reboot. A Jetson's GPU cannot use swap.
  source: https://github.com/0xShug0/audio.cpp/issues/12

nvmap-start:
  tool: NvMap
  phrases: [NvRmMemInitNvmap failed, NvRmMemInit failed]
  finding: no-gpu-access
  message: The program cannot open the Jetson's GPU.
  advice: A container needs --runtime nvidia, and a user needs the groups video and render.
  source: https://github.com/UsingNet/nvjpeg-python/issues/13

tegra-out-of-memory:
  tool: PyTorch
  phrases: [NVML_SUCCESS == r INTERNAL ASSERT FAILED]
  finding: out-of-memory
  message: PyTorch could not allocate GPU memory. On a Jetson that shows as this assertion about NVML.
  advice: *defragment
  source: https://github.com/pytorch/pytorch/issues/185240

ultralytics-on-cpu:
  tool: Ultralytics
  phrases: [CPU (Cortex-A78AE), CPU (ARMv8 Processor rev 1 (v8l))]
  finding: cpu-fallback
  message: Ultralytics runs on this Jetson's CPU, likely since its PyTorch has no CUDA.
  advice: PyPI's PyTorch for Arm has none. Install NVIDIA's wheel for this JetPack, and pass device=0.

llama-without-gpu:
  tool: llama.cpp
  phrases: [not compiled with GPU offload support, no usable GPU found, failed to initialize CUDA]
  finding: cpu-fallback
  message: llama.cpp has no GPU to use, so the model runs on the CPU whatever -ngl says.
  advice: Build it with -DGGML_CUDA=ON for this board's CUDA.

ollama-without-gpu:
  tool: ollama
  phrases: [no GPU detected, no compatible GPUs were discovered, Unsupported JetPack version detected]
  finding: cpu-fallback
  message: ollama has no code for this GPU or cannot find it, so its models may run on the CPU.
  advice: >-
    `ollama ps` shows where a model runs. Use an ollama that supports this JetPack, or build it on
    the board. In a container, set JETSON_JETPACK to the major version.
  source: https://github.com/ollama/ollama/issues/1979

no-kernel-image:
  tool: CUDA
  phrases: [no kernel image is available, is not compatible with the current PyTorch installation]
  finding: no-gpu-access
  message: A library was not compiled for this GPU's compute capability. Wheels for Arm servers leave out Jetson's.
  advice: Install the build for this JetPack, or compile it for this GPU, which on Orin is 8.7 and on Thor 11.0.
  source: https://github.com/pytorch/pytorch/issues/145560

torch-without-cuda:
  tool: PyTorch
  phrases: [Torch not compiled with CUDA enabled]
  finding: no-gpu-access
  message: This PyTorch was built without CUDA.
  advice: Install NVIDIA's wheel for this JetPack, and keep pip from replacing it with PyPI's.

allocation-failed:
  tool: CUDA
  phrases:
    - ran out of memory trying to allocate
    - CUDA out of memory
    - "CUDA error: out of memory"
    - "cudaMalloc failed: out of memory"
  finding: out-of-memory
  message: The program could not get the GPU memory that it asked for.
  advice: *free_memory

over-current:
  tool: nvpmodel
  phrases: [throttled due to over-current, throttled due to Over-current, throttled due to over current]
  finding: over-current
  message: The module drew more current than its limit, so the hardware cut its clocks.
  advice: MAXN has no power budget. Choose the fastest mode that has one, or lighten the load with INT8.
  source: https://github.com/NVIDIA/TensorRT/issues/3663
