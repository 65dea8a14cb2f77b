# The simulator's six-joint arm, sim/arm.urdf. Angles are in degrees. Its table was filled by
#   activerec viewpoints solve --rig config/rigs/arm.yaml --urdf sim/arm.urdf
views:
  table: arm.csv
joints: # speeds in degrees per second
  arm:
    - {name: pan, speed: 90, limits: [-200, 200]}
    - {name: shoulder, speed: 60, limits: [-30, 120]}
    - {name: elbow, speed: 60, limits: [0, 150]}
    - {name: forearm, speed: 120, limits: [-180, 180]}
    - {name: wrist, speed: 120, limits: [-130, 130]}
    - {name: flange, speed: 120, limits: [-180, 180]}
settle_seconds: 0.3
camera:
  field_of_view: 30
