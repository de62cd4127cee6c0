# SAM 2.1 marks each annotated object from its box. Add --stand-in to try it without the download.
# docs/guides/families/sam.md has the other modes.
model_wrapper:
  type: SAM2Tiny
  parameters:
    annotation_prompt: box
dataset:
  type: COCODataset
  parameters:
    annotations: photos/instances.json
benchmark:
  parameters:
    max_duration: 10
    skip_original: true
