# MMPose's models. The addresses are those of its model zoo.

TopDownPose:
  summary: Any model that gives SimCC bins or heatmaps for the crop of one person.
  task: top_down_pose

RTMPose:
  summary: Any checkpoint or export of RTMPose, with any number of keypoints.
  task: top_down_pose
  defaults:
    architecture: mmpose:rtmpose

RTMPoseTiny:
  summary: RTMPose-t, for COCO's 17 keypoints.
  task: top_down_pose
  licence: Apache-2.0
  defaults:
    model_path: https://download.openmmlab.com/mmpose/v1/projects/rtmposev1/rtmpose-tiny_simcc-aic-coco_pt-aic-coco_420e-256x192-cfc8f33d_20230126.pth
    architecture: mmpose:rtmpose-t

RTMPoseSmall:
  summary: RTMPose-s.
  task: top_down_pose
  licence: Apache-2.0
  defaults:
    model_path: https://download.openmmlab.com/mmpose/v1/projects/rtmposev1/rtmpose-s_simcc-aic-coco_pt-aic-coco_420e-256x192-fcb2599b_20230126.pth
    architecture: mmpose:rtmpose-s

RTMPoseMedium:
  summary: RTMPose-m.
  task: top_down_pose
  licence: Apache-2.0
  defaults:
    model_path: https://download.openmmlab.com/mmpose/v1/projects/rtmposev1/rtmpose-m_simcc-aic-coco_pt-aic-coco_420e-256x192-63eb25f7_20230126.pth
    architecture: mmpose:rtmpose-m

RTMPoseLarge:
  summary: RTMPose-l.
  task: top_down_pose
  licence: Apache-2.0
  defaults:
    model_path: https://download.openmmlab.com/mmpose/v1/projects/rtmposev1/rtmpose-l_simcc-aic-coco_pt-aic-coco_420e-256x192-f016ffe0_20230126.pth
    architecture: mmpose:rtmpose-l

RTMPoseMediumHalpe26:
  summary: RTMPose-m for Halpe's 26 keypoints, which add the head, neck, hip and feet.
  task: top_down_pose
  licence: Apache-2.0
  defaults:
    model_path: https://download.openmmlab.com/mmpose/v1/projects/rtmposev1/rtmpose-m_simcc-body7_pt-body7-halpe26_700e-256x192-4d3e73dd_20230605.pth
    architecture: mmpose:rtmpose-m/26

SimpleBaseline:
  summary: ResNet-50 with a heatmap head.
  task: top_down_pose
  licence: Apache-2.0
  defaults:
    model_path: https://download.openmmlab.com/mmpose/v1/body_2d_keypoint/topdown_heatmap/coco/td-hm_res50_8xb64-210e_coco-256x192-04af38ce_20220923.pth
    architecture: mmpose:resnet-50

SimpleBaselineDARK:
  summary: ResNet-50 with a heatmap head, trained and decoded with DARK.
  task: top_down_pose
  licence: Apache-2.0
  defaults:
    model_path: https://download.openmmlab.com/mmpose/v1/body_2d_keypoint/topdown_heatmap/coco/td-hm_res50_dark-8xb64-210e_coco-256x192-c129dcb6_20220926.pth
    architecture: mmpose:resnet-50
    refinement: dark

RTMO:
  summary: Any checkpoint or export of RTMO, which finds all people and their poses in one pass.
  task: rtmo
  defaults:
    architecture: mmpose:rtmo

RTMOTiny:
  summary: RTMO-t, at 416x416.
  task: rtmo
  licence: Apache-2.0
  defaults:
    model_path: https://download.openmmlab.com/mmpose/v1/projects/rtmo/rtmo-t_8xb32-600e_body7-416x416-f48f75cb_20231219.pth
    architecture: mmpose:rtmo-t

RTMOSmall:
  summary: RTMO-s, at 640x640.
  task: rtmo
  licence: Apache-2.0
  defaults:
    model_path: https://download.openmmlab.com/mmpose/v1/projects/rtmo/rtmo-s_8xb32-600e_body7-640x640-dac2bf74_20231211.pth
    architecture: mmpose:rtmo-s

RTMOMedium:
  summary: RTMO-m.
  task: rtmo
  licence: Apache-2.0
  defaults:
    model_path: https://download.openmmlab.com/mmpose/v1/projects/rtmo/rtmo-m_16xb16-600e_body7-640x640-39e78cc4_20231211.pth
    architecture: mmpose:rtmo-m

RTMOLarge:
  summary: RTMO-l.
  task: rtmo
  licence: Apache-2.0
  defaults:
    model_path: https://download.openmmlab.com/mmpose/v1/projects/rtmo/rtmo-l_16xb16-600e_body7-640x640-b37118ce_20231211.pth
    architecture: mmpose:rtmo-l
