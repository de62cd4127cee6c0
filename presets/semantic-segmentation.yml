SemanticSegmenter:
  summary: Any model that gives each pixel a class, such as SegFormer or DeepLab.
  task: semantic_segmentation
  defaults:
    resize_mode: stretch
