"""A turntable as a serial port and a camera stream, for trying the real drivers without one."""
