# A webcam, and a stepper turntable on a GRBL board. Copy it to rig.yaml; docs/rig.md has all keys.
views:
  azimuths: 12
  elevations: [20] # degrees by which the camera looks down
moves:
  azimuth: 6 # any stop can be reached in one move
joints:
  azimuth: {name: turntable, speed: 60} # degrees per second
settle_seconds: 0.3
camera:
  crop: {x: 0.5, y: 0.5, side: 1.0} # the largest part should just fill it
hardware:
  camera:
    device: 0
  motion:
    driver: grbl # or marlin, ros2_control, hand
    port: /dev/ttyUSB0
    axes:
      turntable: {letter: X, gear_ratio: 1, reverse: false}
