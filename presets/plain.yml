TensorModel:
  summary: Any graph in a flow, which takes pictures and tensors by name and gives its outputs as they are.
  task: plain_graph
  defaults:
    resize_mode: stretch
    normalization: unit
