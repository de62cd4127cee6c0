kind: task
type: Peaks
summary: A box around the highest cell of each channel of a heat map.
parameters:
  radius: {type: number, default: 4, help: "Half the box's side, in the input's pixels."}
defaults:
  normalization: none
