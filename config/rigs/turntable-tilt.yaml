# A turntable, and a camera that tilts over the upper hemisphere. Angles are in degrees.
views:
  azimuths: 12
  elevations: [0, 30, 60, 90]
moves: # the most stops in one move, either way
  azimuth: 3
  elevation: 2
joints: # speeds in degrees per second
  azimuth: {name: turntable, speed: 60}
  elevation: {name: tilt, speed: 45}
settle_seconds: 0.3
camera:
  field_of_view: 30
