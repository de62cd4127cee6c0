FashionMNIST:
  summary: The demo's classifier of 28x28 grey pictures of clothes.
  task: classification
  defaults:
    input_size: [28, 28]
    channels: 1
    resize_mode: stretch
    normalization: unit
    mean: 0.286
    std: 0.353
    class_names: [t-shirt, trouser, pullover, dress, coat, sandal, shirt, sneaker, bag, ankle-boot]
