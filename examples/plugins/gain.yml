kind: runtime
type: GainRuntime
summary: Multiplies a picture by the number in a .gain file.
extension: .gain
