# The fields of the message types that Headroom records, which a bag holds for its readers.
builtin_interfaces/Time: [int32 sec, uint32 nanosec]
std_msgs/Header: [builtin_interfaces/Time stamp, string frame_id]
std_msgs/String: [string data]
std_msgs/MultiArrayDimension: [string label, uint32 size, uint32 stride]
std_msgs/MultiArrayLayout: ["std_msgs/MultiArrayDimension[] dim", uint32 data_offset]
std_msgs/Float32MultiArray: [std_msgs/MultiArrayLayout layout, "float32[] data"]

sensor_msgs/Image:
  [std_msgs/Header header, uint32 height, uint32 width, string encoding, uint8 is_bigendian, uint32 step, "uint8[] data"]
sensor_msgs/CompressedImage: [std_msgs/Header header, string format, "uint8[] data"]
sensor_msgs/RegionOfInterest: [uint32 x_offset, uint32 y_offset, uint32 height, uint32 width, bool do_rectify]
sensor_msgs/CameraInfo:
  [std_msgs/Header header, uint32 height, uint32 width, string distortion_model, "float64[] d", "float64[9] k",
   "float64[9] r", "float64[12] p", uint32 binning_x, uint32 binning_y, sensor_msgs/RegionOfInterest roi]

geometry_msgs/Point: [float64 x, float64 y, float64 z]
geometry_msgs/Quaternion: [float64 x, float64 y, float64 z, float64 w]
geometry_msgs/Pose: [geometry_msgs/Point position, geometry_msgs/Quaternion orientation]
geometry_msgs/PoseWithCovariance: [geometry_msgs/Pose pose, "float64[36] covariance"]
geometry_msgs/PoseArray: [std_msgs/Header header, "geometry_msgs/Pose[] poses"]

vision_msgs/Point2D: [float64 x, float64 y]
vision_msgs/Pose2D: [vision_msgs/Point2D position, float64 theta]
vision_msgs/BoundingBox2D: [vision_msgs/Pose2D center, float64 size_x, float64 size_y]
vision_msgs/ObjectHypothesis: [string class_id, float64 score]
vision_msgs/ObjectHypothesisWithPose: [vision_msgs/ObjectHypothesis hypothesis, geometry_msgs/PoseWithCovariance pose]
vision_msgs/Detection2D:
  [std_msgs/Header header, "vision_msgs/ObjectHypothesisWithPose[] results", vision_msgs/BoundingBox2D bbox, string id]
vision_msgs/Detection2DArray: [std_msgs/Header header, "vision_msgs/Detection2D[] detections"]
vision_msgs/Classification: [std_msgs/Header header, "vision_msgs/ObjectHypothesis[] results"]
