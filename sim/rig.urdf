<?xml version="1.0"?>
<!-- The object floats at the origin, turning with the table, so that the arm can pass below it.
     Joint positions equal the azimuth and the elevation of the view. -->
<robot name="activerec_rig">
  <material name="frame"><color rgba="0.25 0.28 0.33 1"/></material>
  <material name="moving"><color rgba="0.95 0.55 0.15 1"/></material>

  <link name="base">
    <inertial><mass value="10"/><inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual>
      <origin xyz="0 0.1 -0.51"/>
      <geometry><box size="0.5 0.7 0.02"/></geometry>
      <material name="frame"/>
    </visual>
    <visual>
      <origin xyz="0 0.29 -0.24"/>
      <geometry><box size="0.05 0.05 0.54"/></geometry>
      <material name="frame"/>
    </visual>
  </link>

  <joint name="turntable" type="continuous">
    <parent link="base"/>
    <child link="table"/>
    <axis xyz="0 0 -1"/>
    <limit effort="500" velocity="12.6"/>
  </joint>
  <link name="table">
    <inertial><mass value="0.5"/><inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual>
      <origin xyz="0 0 -0.1"/>
      <geometry><cylinder radius="0.11" length="0.004"/></geometry>
      <material name="glass"><color rgba="0.6 0.8 1 0.35"/></material>
    </visual>
  </link>

  <joint name="tilt" type="revolute">
    <parent link="base"/>
    <child link="arm"/>
    <axis xyz="0 -1 0"/>
    <limit lower="-1.6" upper="4.75" effort="500" velocity="12.6"/>
  </joint>
  <link name="arm">
    <inertial><mass value="0.5"/><inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual>
      <origin xyz="0.22 0.25 0"/>
      <geometry><box size="0.47 0.02 0.03"/></geometry>
      <material name="moving"/>
    </visual>
    <visual>
      <origin xyz="0.445 0.125 0"/>
      <geometry><box size="0.02 0.27 0.03"/></geometry>
      <material name="moving"/>
    </visual>
  </link>

  <!-- An optical frame (REP 103): x right, y down, z towards the object. -->
  <joint name="camera_mount" type="fixed">
    <parent link="arm"/>
    <child link="camera_optical_frame"/>
    <origin xyz="0.4 0 0" rpy="-1.5707963268 0 1.5707963268"/>
  </joint>
  <link name="camera_optical_frame">
    <inertial><mass value="0.001"/><inertia ixx="1e-6" iyy="1e-6" izz="1e-6" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual>
      <origin xyz="0 0 -0.02"/>
      <geometry><cylinder radius="0.025" length="0.05"/></geometry>
      <material name="frame"/>
    </visual>
  </link>
</robot>
