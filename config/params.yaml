# An example for params_file:=. docs/ros.md lists the settings.
/**/sim:
  ros__parameters:
    motor_failure: 0.2
    unreported: 0.5
    occlusion: 0.1
/**/recognizer:
  ros__parameters:
    timeout: 10.0
