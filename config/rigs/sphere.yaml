# The paper's 12x12 grid: a turntable, and a camera arm that swings from below the object,
# over the top and down the far side. Angles are in degrees.
views:
  azimuths: 12
  elevations: [-90, -60, -30, 0, 30, 60, 90, 120, 150, 180, 210, 240]
moves: # the most stops in one move, either way
  azimuth: 2
  elevation: 2
joints: # speeds in degrees per second
  azimuth: {name: turntable, speed: 120}
  elevation: {name: tilt, speed: 120}
settle_seconds: 0.1
camera:
  field_of_view: 30
