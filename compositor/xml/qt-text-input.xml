<?xml version="1.0" encoding="UTF-8"?>
<protocol name="qt_text_input">
  <!-- The signatures of Qt's own text input protocol, up to the last event that we send. -->
  <interface name="qt_text_input_method_v1" version="1">
    <request name="destroy" type="destructor"/>
    <request name="enable"><arg name="surface" type="object" interface="wl_surface"/></request>
    <request name="disable"><arg name="surface" type="object" interface="wl_surface"/></request>
    <request name="reset"/>
    <request name="commit"/>
    <request name="invoke_action"><arg name="a" type="int"/><arg name="b" type="int"/></request>
    <request name="update_hints"><arg name="a" type="int"/></request>
    <request name="update_cursor_rectangle"><arg name="a" type="int"/><arg name="b" type="int"/><arg name="c" type="int"/><arg name="d" type="int"/></request>
    <request name="update_cursor_position"><arg name="a" type="int"/></request>
    <request name="update_surrounding_text"><arg name="a" type="string"/><arg name="b" type="int"/></request>
    <request name="update_anchor_position"><arg name="a" type="int"/></request>
    <request name="update_absolute_position"><arg name="a" type="int"/></request>
    <request name="update_preferred_language"><arg name="a" type="string"/></request>
    <request name="start_update"><arg name="a" type="int"/></request>
    <request name="end_update"/>
    <request name="show_input_panel"/>
    <request name="hide_input_panel"/>
    <request name="acknowledge_input_method"/>
    <event name="enter"><arg name="surface" type="object" interface="wl_surface"/></event>
    <event name="leave"><arg name="surface" type="object" interface="wl_surface"/></event>
    <event name="key"><arg name="a" type="int"/><arg name="b" type="int"/><arg name="c" type="int"/><arg name="d" type="int"/><arg name="e" type="int"/><arg name="f" type="int"/><arg name="g" type="int"/><arg name="h" type="int"/><arg name="i" type="string"/></event>
    <event name="start_input_method_event"><arg name="serial" type="uint"/><arg name="offset" type="int"/></event>
    <event name="input_method_event_attribute"><arg name="a" type="uint"/><arg name="b" type="int"/><arg name="c" type="int"/><arg name="d" type="int"/><arg name="e" type="string"/></event>
    <event name="end_input_method_event"><arg name="serial" type="uint"/><arg name="text" type="string"/><arg name="preedit" type="string"/><arg name="replaced_start" type="int"/><arg name="replaced_length" type="int"/></event>
  </interface>
  <interface name="qt_text_input_method_manager_v1" version="1">
    <request name="destroy" type="destructor"/>
    <request name="get_text_input">
      <arg name="id" type="new_id" interface="qt_text_input_method_v1"/>
      <arg name="seat" type="object" interface="wl_seat"/>
    </request>
  </interface>
</protocol>
