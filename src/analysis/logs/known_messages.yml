# Errors and warnings in trtexec's log, and what they mean. Of those that a failed run printed, the
# first in this file that has a cause is taken for the cause.
#
#   phrases   A line is this message if it holds one of these. Lines at the levels I and V never are.
#   cause     It ends the sentence "trtexec failed: ...".
#   needs     It is the cause only if this other message was printed too.
#   fatal     The run failed, even if the log has no last line to say so.
#   finding   A run that did not fail gets this finding, with this `severity` and `message`.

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

layernorm-overflow:
  phrases: [Running layernorm after self-attention]
  finding: layernorm-overflow
  message: TensorRT warns that a layer normalization may overflow in FP16, which gives wrong answers.
  advice: Export the model with opset 17 or later, which keeps LayerNormalization as one operator.
