<?xml version="1.0" encoding="UTF-8"?>
<protocol name="agentcomp_control_v1">
  <copyright>
    Copyright (c) 2027 The agentcomp authors
    SPDX-License-Identifier: MIT
  </copyright>

  <description summary="see and drive the apps of one agentcomp session">
    This protocol is offered on a session's control socket, which apps never
    see. Everything that a client asks of the session is a step.

    Coordinates and sizes are session pixels, as in a plain screenshot.

    Data of unbounded length travels in a file descriptor. It must be a memfd
    or another regular file, and it is read whole, from offset 0. Text is
    UTF-8. An empty string means that the argument is not given.

    Later versions only add requests, events, enum entries and JSON keys.
  </description>

  <interface name="agentcomp_agent_v1" version="1">
    <description summary="an agent's handle on the session">
      Keys and buttons that a client holds down are released, and its
      unfinished steps are cancelled, when it disconnects.
    </description>

    <request name="destroy" type="destructor">
      <description summary="release the handle">
        Steps that were made from it are not affected.
      </description>
    </request>

    <request name="create_step">
      <description summary="begin a step"/>
      <arg name="id" type="new_id" interface="agentcomp_step_v1"/>
    </request>
  </interface>

  <interface name="agentcomp_step_v1" version="1">
    <description summary="one request and its result">
      Send any of the set_ and add_ requests, and then exactly one verb, which
      starts the step. The session answers with the events that the verb
      names, and last with either done or failed. Then destroy the object.

      Steps that send input run one at a time, in the order of their verbs.
      Each ends when the app has read its input and the picture has settled,
      and sends outcome, with opened and closed for each window that did.

      While the human has paused agents, every step but get_state,
      attach, detach, say_drive and end_drive waits. Nothing in this
      protocol ends a pause.

      A target is "X,Y", a ref such as "@e14", or a control's whole name.
      A chord is key names joined by "+", such as "ctrl+s". A window is named
      by its id such as "w2", its title or its app id.
    </description>

    <enum name="error">
      <entry name="already_started" value="0" summary="a request other than destroy followed the verb"/>
      <entry name="bad_enum" value="1" summary="an argument is outside its enum"/>
    </enum>

    <enum name="failure">
      <entry name="failed" value="0" summary="any cause that has no entry of its own"/>
      <entry name="usage" value="1" summary="an argument makes no sense"/>
      <entry name="not_found" value="2" summary="nothing matches the target"/>
      <entry name="ambiguous" value="3" summary="several things match the target"/>
      <entry name="covered" value="4" summary="input cannot reach the target"/>
      <entry name="disabled" value="5" summary="the target takes no input"/>
      <entry name="timeout" value="6" summary="the deadline passed"/>
      <entry name="empty_tree" value="7" summary="no app publishes its controls"/>
      <entry name="no_session" value="8" summary="the session has ended"/>
      <entry name="app_failed" value="9" summary="the app did not start, or ended without a window"/>
      <entry name="sandbox" value="10" summary="the sandbox is not working"/>
      <entry name="held" value="11" summary="the human holds control, or used the apps while the step waited"/>
      <entry name="denied" value="12" summary="the human refused a drive"/>
      <entry name="unmet" value="13" summary="what was expected did not come true by the deadline"/>
    </enum>

    <enum name="button">
      <entry name="left" value="0"/>
      <entry name="right" value="1"/>
      <entry name="middle" value="2"/>
      <entry name="back" value="3"/>
      <entry name="forward" value="4"/>
    </enum>

    <enum name="direction">
      <entry name="up" value="0"/>
      <entry name="down" value="1"/>
      <entry name="left" value="2"/>
      <entry name="right" value="3"/>
    </enum>

    <enum name="stroke">
      <entry name="tap" value="0" summary="press and release"/>
      <entry name="down" value="1" summary="press, and keep held"/>
      <entry name="up" value="2" summary="release what is held"/>
    </enum>

    <enum name="condition">
      <entry name="present" value="0" summary="the subject is a visible control"/>
      <entry name="gone" value="1" summary="the subject is no visible control"/>
      <entry name="text" value="2" summary="a visible name or value contains the subject"/>
      <entry name="change" value="3" summary="the picture differs from when the last step ended"/>
      <entry name="idle" value="4" summary="the picture has stopped changing"/>
      <entry name="exit" value="5" summary="the app that was started last has ended"/>
    </enum>

    <enum name="format">
      <entry name="png" value="0"/>
      <entry name="jpeg" value="1"/>
    </enum>

    <enum name="change">
      <entry name="changed" value="0" summary="the picture changed and came to rest"/>
      <entry name="unchanged" value="1" summary="the picture did not change in the time given"/>
      <entry name="changing" value="2" summary="the app was still drawing or busy at the cap"/>
    </enum>

    <enum name="app_status">
      <entry name="running" value="0"/>
      <entry name="exited" value="1" summary="the code is its exit status"/>
      <entry name="killed" value="2" summary="the code is the signal"/>
    </enum>

    <enum name="program_kind">
      <entry name="plain" value="0"/>
      <entry name="terminal" value="1" summary="it runs on a terminal"/>
      <entry name="browser" value="2" summary="it is Chromium, and gets a fresh profile and a DevTools pipe"/>
      <entry name="devtools" value="3" summary="it is based on Chromium, and gets just the pipe"/>
    </enum>

    <enum name="news">
      <entry name="window_opened" value="0"/>
      <entry name="window_closed" value="1"/>
      <entry name="title" value="2"/>
      <entry name="focus" value="3"/>
      <entry name="app_started" value="4"/>
      <entry name="app_ended" value="5"/>
      <entry name="picture" value="6"/>
      <entry name="clipboard" value="7"/>
    </enum>

    <request name="destroy" type="destructor">
      <description summary="finish with the step">
        A step that has not ended is cancelled, and sends no more input.
      </description>
    </request>

    <request name="set_timeout">
      <description summary="bound whatever the step waits for"/>
      <arg name="milliseconds" type="uint"/>
    </request>

    <request name="set_settle">
      <description summary="set how long to watch the picture after input">
        The default is 500 ms. With 0, the step ends once the app has read its
        input.
      </description>
      <arg name="milliseconds" type="uint"/>
    </request>

    <request name="set_scripted">
      <description summary="say that later steps do not depend on what this one shows">
        After the human has used the apps, a step that acts on a point or on
        the focus fails once as held, unless its connection has been sent a
        tree or a picture since. One that is sent to a script does not count.
      </description>
    </request>

    <request name="set_drive">
      <description summary="say which drive the step is a part of">
        On the session named desktop, a step that looks or acts fails unless it
        has the token of the open drive. Other sessions ignore it.
      </description>
      <arg name="token" type="string"/>
    </request>

    <request name="set_narrowing">
      <description summary="narrow the names in the verb's targets"/>
      <arg name="by_name" type="uint" summary="1: a target is a name even if it looks like a point or a ref"/>
      <arg name="role" type="string" summary="an ARIA role"/>
      <arg name="window" type="string"/>
    </request>

    <request name="add_tree">
      <description summary="also send the tree, once the verb is done"/>
      <arg name="all" type="uint" summary="1: include what is hidden or scrolled away"/>
      <arg name="changed" type="uint" summary="1: only what differs from the last look"/>
      <arg name="window" type="string" summary="only this window"/>
      <arg name="within" type="string" summary="only this control's subtree, by ref or name"/>
      <arg name="search" type="string" summary="only nodes whose role, name or value contains this"/>
      <arg name="max_nodes" type="uint" summary="0 for the default"/>
      <arg name="chrome" type="uint" summary="1: include the browser's own controls"/>
    </request>

    <request name="add_picture">
      <description summary="also send a picture, once the verb is done"/>
      <arg name="format" type="uint" enum="format"/>
      <arg name="quality" type="uint" summary="1 to 100 for JPEG, 0 for the default"/>
      <arg name="window" type="string" summary="only this window"/>
      <arg name="control" type="string" summary="only this control, by ref or name"/>
      <arg name="region" type="string" summary="only X,Y,WIDTH,HEIGHT"/>
      <arg name="max_size" type="uint" summary="scale down until no side is longer; 0 for no limit"/>
      <arg name="cursor" type="uint" summary="1: draw the pointer"/>
      <arg name="refs" type="uint" summary="1: draw each control's ref on it"/>
    </request>

    <request name="add_page_picture">
      <description summary="also send a picture of all of the browser's page"/>
      <arg name="format" type="uint" enum="format"/>
      <arg name="quality" type="uint"/>
      <arg name="max_size" type="uint"/>
    </request>

    <request name="look">
      <description summary="verb: do nothing but send the tree or picture that was added"/>
    </request>

    <request name="click">
      <description summary="verb: click a target">
        Sends acted.
      </description>
      <arg name="target" type="string"/>
      <arg name="button" type="uint" enum="button"/>
      <arg name="count" type="uint" summary="1 to 3"/>
      <arg name="modifiers" type="string" summary="a chord to hold meanwhile"/>
      <arg name="stroke" type="uint" enum="stroke"/>
      <arg name="hold" type="uint" summary="milliseconds between press and release"/>
    </request>

    <request name="move">
      <description summary="verb: move the pointer onto a target">
        Sends acted.
      </description>
      <arg name="target" type="string"/>
    </request>

    <request name="drag">
      <description summary="verb: press on one target and release on another">
        Sends acted, for the first.
      </description>
      <arg name="source" type="string"/>
      <arg name="destination" type="string"/>
      <arg name="button" type="uint" enum="button"/>
      <arg name="modifiers" type="string"/>
    </request>

    <request name="scroll">
      <description summary="verb: turn the wheel">
        Sends acted.
      </description>
      <arg name="direction" type="uint" enum="direction"/>
      <arg name="notches" type="uint"/>
      <arg name="target" type="string" summary="where; by default, where the pointer is"/>
      <arg name="modifiers" type="string"/>
    </request>

    <request name="type_text">
      <description summary="verb: type into whatever has the focus"/>
      <arg name="text" type="fd"/>
    </request>

    <request name="fill">
      <description summary="verb: replace a field's text, and check it">
        Sends acted.
      </description>
      <arg name="target" type="string"/>
      <arg name="text" type="fd"/>
    </request>

    <request name="select">
      <description summary="verb: pick an option of a combo box or list">
        Sends acted, for the option.
      </description>
      <arg name="target" type="string"/>
      <arg name="option" type="string"/>
    </request>

    <request name="key">
      <description summary="verb: press chords, one after the other"/>
      <arg name="chords" type="string" summary="separated by spaces"/>
      <arg name="stroke" type="uint" enum="stroke"/>
      <arg name="hold" type="uint" summary="milliseconds between press and release"/>
    </request>

    <request name="wait">
      <description summary="verb: wait for a condition">
        Sends acted for a control that was found, and app for an exit.
      </description>
      <arg name="condition" type="uint" enum="condition"/>
      <arg name="subject" type="string"/>
    </request>

    <request name="expect">
      <description summary="verb: check a control, again and again until the timeout, or for 5 s">
        Sends acted. With nothing more to check, the control has to be visible.
      </description>
      <arg name="target" type="string"/>
      <arg name="gone" type="uint" summary="1: it is not visible"/>
      <arg name="value" type="string" allow-null="true" summary="its value is exactly this, which may be empty"/>
      <arg name="text" type="string" summary="its value contains this"/>
      <arg name="states" type="string" summary="separated by spaces; it lacks those that start with not-"/>
    </request>

    <request name="add_mask">
      <description summary="leave a part out of expect_picture"/>
      <arg name="mask" type="string" summary="X,Y,WIDTH,HEIGHT, a ref or a name"/>
    </request>

    <request name="expect_picture">
      <description summary="verb: compare the screen with a reference, as often as expect">
        If pixels differ in the end, it sends a picture of them before failed.
      </description>
      <arg name="reference" type="fd" summary="a PNG"/>
      <arg name="window" type="string" summary="as in add_picture"/>
      <arg name="control" type="string"/>
      <arg name="region" type="string"/>
      <arg name="tolerance" type="uint" summary="by how much, of 255, each colour of a pixel may differ"/>
      <arg name="max_pixels" type="uint" summary="how many pixels may differ by more"/>
    </request>

    <request name="focus">
      <description summary="verb: raise a window and give it the keyboard"/>
      <arg name="window" type="string"/>
    </request>

    <request name="close">
      <description summary="verb: ask a window to close"/>
      <arg name="window" type="string" summary="by default, the focused one"/>
    </request>

    <request name="resize">
      <description summary="verb: resize the output, or one window"/>
      <arg name="width" type="uint"/>
      <arg name="height" type="uint"/>
      <arg name="window" type="string"/>
      <arg name="position" type="string" summary="X,Y for the window's top left corner; by default it is centred"/>
    </request>

    <request name="get_clipboard">
      <description summary="verb: read the session's clipboard">
        Sends text.
      </description>
    </request>

    <request name="set_clipboard">
      <description summary="verb: put text on the session's clipboard"/>
      <arg name="text" type="fd"/>
    </request>

    <request name="get_windows">
      <description summary="verb: list the windows">
        Sends window for each, the topmost first.
      </description>
    </request>

    <request name="get_state">
      <description summary="verb: describe the session">
        Sends state, and app for each app.
      </description>
    </request>

    <request name="get_logs">
      <description summary="verb: read what the apps printed and how they ended">
        Sends text.
      </description>
    </request>

    <request name="watch">
      <description summary="verb: follow changes">
        Sends news for what exists, and then for each change, until the step is
        destroyed or its timeout passes.
      </description>
    </request>

    <request name="set_program">
      <description summary="supply the executable for launch or execute">
        It is used when the sandbox cannot see the command's program itself.
        The sandbox gets a copy of this one file, and nothing of its folder.
      </description>
      <arg name="file" type="fd" summary="open for reading"/>
    </request>

    <request name="set_context">
      <description summary="set the surroundings for launch or execute"/>
      <arg name="directory" type="string" summary="the working folder, if the sandbox can see it"/>
      <arg name="environment" type="fd" summary="NAME=VALUE strings, each ended by a NUL"/>
    </request>

    <request name="set_confinement">
      <description summary="make launch fail in a session that is set up differently"/>
      <arg name="settings" type="fd" summary="JSON, as the protocol page describes it"/>
    </request>

    <request name="set_kind">
      <description summary="say how launch starts its command"/>
      <arg name="kind" type="uint" enum="program_kind"/>
      <arg name="columns" type="uint" summary="for a terminal; 0 if not given"/>
      <arg name="rows" type="uint"/>
    </request>

    <request name="launch">
      <description summary="verb: start an app, and wait until its window is drawn">
        Sends app, and opened. With an empty command it starts nothing.
      </description>
      <arg name="command" type="fd" summary="arguments, each ended by a NUL"/>
      <arg name="unless_running" type="uint" summary="1: do nothing if this command already runs"/>
    </request>

    <request name="execute">
      <description summary="verb: run a command to its end">
        Sends app, with how it ended. Cancelling the step kills the command.
      </description>
      <arg name="command" type="fd" summary="arguments, each ended by a NUL"/>
      <arg name="input" type="fd" summary="a pipe"/>
      <arg name="output" type="fd" summary="a pipe"/>
      <arg name="errors" type="fd" summary="a pipe"/>
    </request>

    <request name="resize_terminal">
      <description summary="verb: give a terminal this many cells"/>
      <arg name="columns" type="uint" summary="0 to keep them"/>
      <arg name="rows" type="uint"/>
      <arg name="window" type="string" summary="by default, the topmost terminal"/>
      <arg name="position" type="string"/>
    </request>

    <request name="get_screen">
      <description summary="verb: read a terminal">
        Sends screen.
      </description>
      <arg name="scrollback" type="uint" summary="how many lines from above the screen"/>
      <arg name="window" type="string"/>
    </request>

    <request name="navigate">
      <description summary="verb: load a page in the browser's tab that is in front">
        It waits for the load, and sends tabs with that one tab.
      </description>
      <arg name="url" type="fd"/>
    </request>

    <request name="traverse">
      <description summary="verb: go through the tab's history">
        It ends as navigate does.
      </description>
      <arg name="steps" type="int" summary="-1 is back, 1 is forward and 0 reloads"/>
    </request>

    <request name="get_tabs">
      <description summary="verb: list the tabs">
        Sends tabs.
      </description>
    </request>

    <request name="open_tab">
      <description summary="verb: open a tab, and navigate there"/>
      <arg name="url" type="fd" summary="empty for a blank one"/>
    </request>

    <request name="activate_tab">
      <description summary="verb: bring a tab to the front">
        Sends tabs.
      </description>
      <arg name="tab" type="string" summary="its id, title or address"/>
    </request>

    <request name="close_tab">
      <description summary="verb: close a tab">
        Sends tabs.
      </description>
      <arg name="tab" type="string" summary="by default, the one in front"/>
    </request>

    <request name="set_viewport">
      <description summary="verb: set the page's size and scale">
        Sends viewport.
      </description>
      <arg name="width" type="uint" summary="in CSS pixels; 0 to keep the size"/>
      <arg name="height" type="uint"/>
      <arg name="scale" type="uint" summary="in 120ths; 0 to keep it"/>
    </request>

    <request name="evaluate">
      <description summary="verb: run JavaScript in the page">
        Sends text, with its value as JSON.
      </description>
      <arg name="script" type="fd"/>
    </request>

    <request name="get_console">
      <description summary="verb: read the tab's console messages">
        Sends console, if there are any.
      </description>
      <arg name="clear" type="uint" summary="1: and forget them"/>
    </request>

    <request name="answer_dialog">
      <description summary="verb: answer the page's dialog"/>
      <arg name="accept" type="uint"/>
      <arg name="text" type="fd" summary="for a prompt"/>
    </request>

    <request name="call_devtools">
      <description summary="verb: call a method of the Chrome DevTools Protocol">
        Sends text, with its result as JSON.
      </description>
      <arg name="method" type="string"/>
      <arg name="params" type="fd" summary="a JSON object"/>
    </request>

    <request name="get_devtools_url">
      <description summary="verb: get a WebSocket address for other DevTools clients">
        Sends text.
      </description>
    </request>

    <request name="begin_drive">
      <description summary="verb: tell the human to keep their hands off">
        Sends text, with the drive's token. If the human is using the session's
        window, they are asked first. A drive that is tied to nothing lapses
        after 10 minutes with no step, not counting pauses.
      </description>
      <arg name="line" type="string" summary="what the agent is doing"/>
      <arg name="who" type="string" summary="by default, the session's owner"/>
      <arg name="pid" type="uint" summary="end the drive with this process, or 0"/>
      <arg name="tied" type="uint" summary="1: end the drive with this connection"/>
    </request>

    <request name="say_drive">
      <description summary="verb: change the drive's line"/>
      <arg name="line" type="string"/>
      <arg name="token" type="string" summary="not needed on the connection that began the drive"/>
    </request>

    <request name="end_drive">
      <description summary="verb: close the drive"/>
      <arg name="token" type="string" summary="not needed on the connection that began the drive"/>
    </request>

    <request name="attach">
      <description summary="verb: show the session as a window on another Wayland display">
        It ends when that display has the window, whose app id is "agentcomp".
        An earlier window is closed.
      </description>
      <arg name="socket" type="string" summary="the display's absolute path"/>
      <arg name="title" type="string"/>
    </request>

    <request name="detach">
      <description summary="verb: close the session's window, and leave the apps running"/>
    </request>

    <request name="stop">
      <description summary="verb: end the session">
        The apps first finish their work, and are asked to close their windows.
        If one answers with a question, the step fails and the session goes on.
        Sends text with the folder that keeps the apps' documents, if they
        saved any. When done arrives, the apps and the sockets are gone.
      </description>
    </request>

    <request name="force_stop">
      <description summary="verb: end the session at once, whatever its apps ask">
        It is otherwise the same as stop.
      </description>
    </request>

    <request name="set_human">
      <description summary="say that the human asks for this step, so that no pause holds it"/>
      <arg name="handle" type="object" interface="agentcomp_human_v1"/>
    </request>

    <event name="done">
      <description summary="the step succeeded"/>
    </event>

    <event name="failed">
      <description summary="the step failed"/>
      <arg name="kind" type="uint" enum="failure"/>
      <arg name="message" type="string" summary="the cause and the next step, for people and models"/>
    </event>

    <event name="acted">
      <description summary="what a target resolved to">
        The strings are empty for a point.
      </description>
      <arg name="x" type="int"/>
      <arg name="y" type="int"/>
      <arg name="ref" type="string"/>
      <arg name="role" type="string"/>
      <arg name="name" type="string"/>
    </event>

    <event name="outcome">
      <description summary="what the picture did after the input"/>
      <arg name="change" type="uint" enum="change"/>
      <arg name="milliseconds" type="uint" summary="how long it was watched"/>
    </event>

    <event name="opened">
      <description summary="a window opened during the step"/>
      <arg name="id" type="uint"/>
      <arg name="title" type="string"/>
    </event>

    <event name="closed">
      <description summary="a window closed during the step"/>
      <arg name="id" type="uint"/>
      <arg name="title" type="string"/>
    </event>

    <event name="window">
      <description summary="one window"/>
      <arg name="id" type="uint" summary="never reused in a session"/>
      <arg name="title" type="string"/>
      <arg name="app_id" type="string"/>
      <arg name="x" type="int"/>
      <arg name="y" type="int"/>
      <arg name="width" type="int"/>
      <arg name="height" type="int"/>
      <arg name="focused" type="uint"/>
      <arg name="parent" type="uint" summary="the window that this is a dialog of, or 0"/>
    </event>

    <event name="state">
      <description summary="the session"/>
      <arg name="name" type="string"/>
      <arg name="pid" type="uint" summary="the session process"/>
      <arg name="owner" type="string"/>
      <arg name="sandboxed" type="uint"/>
      <arg name="width" type="uint"/>
      <arg name="height" type="uint"/>
      <arg name="scale" type="uint" summary="in 120ths"/>
      <arg name="pointer_x" type="int"/>
      <arg name="pointer_y" type="int"/>
      <arg name="last_actor" type="string" summary="who sent input last"/>
      <arg name="settings" type="fd" summary="JSON, as for set_confinement"/>
      <arg name="attached" type="uint"/>
      <arg name="paused" type="uint"/>
    </event>

    <event name="app">
      <description summary="one app that the session started"/>
      <arg name="id" type="uint"/>
      <arg name="command" type="string"/>
      <arg name="status" type="uint" enum="app_status"/>
      <arg name="code" type="int"/>
    </event>

    <event name="tree">
      <description summary="the controls"/>
      <arg name="json" type="fd" summary="as the protocol page describes it"/>
    </event>

    <event name="picture">
      <description summary="an encoded picture">
        Its pixel (i, j) shows session pixel (x + i / f, y + j / f), where f is
        width / source_width.
      </description>
      <arg name="file" type="fd"/>
      <arg name="format" type="uint" enum="format"/>
      <arg name="width" type="uint"/>
      <arg name="height" type="uint"/>
      <arg name="x" type="int"/>
      <arg name="y" type="int"/>
      <arg name="source_width" type="int"/>
      <arg name="source_height" type="int"/>
    </event>

    <event name="text">
      <description summary="the verb's text"/>
      <arg name="file" type="fd"/>
    </event>

    <event name="news">
      <description summary="something changed"/>
      <arg name="kind" type="uint" enum="news"/>
      <arg name="id" type="uint" summary="the window or app, or 0"/>
      <arg name="detail" type="string" summary="its title, its command or how it ended"/>
    </event>

    <event name="drive">
      <description summary="the drive that is open">
        It follows state.
      </description>
      <arg name="line" type="string"/>
      <arg name="who" type="string"/>
      <arg name="pid" type="uint" summary="the process that it is tied to, or 0"/>
      <arg name="seconds" type="uint" summary="how long it has been open"/>
    </event>

    <event name="screen">
      <description summary="what a terminal shows"/>
      <arg name="json" type="fd" summary="as screen --json prints it"/>
    </event>

    <event name="tabs">
      <description summary="the browser's tabs"/>
      <arg name="json" type="fd" summary="a list, as in tabs --json"/>
    </event>

    <event name="viewport">
      <description summary="the page's size and scale"/>
      <arg name="width" type="uint"/>
      <arg name="height" type="uint"/>
      <arg name="scale" type="uint" summary="in 120ths"/>
    </event>

    <event name="console">
      <description summary="a tab's console messages"/>
      <arg name="json" type="fd" summary="a list, each with level and text"/>
    </event>

    <event name="dialog">
      <description summary="a page has a dialog open"/>
      <arg name="kind" type="string" summary="alert, confirm, prompt or beforeunload"/>
      <arg name="message" type="string"/>
    </event>

    <event name="parked">
      <description summary="the step has begun to wait for a pause to end"/>
    </event>

    <event name="human_acted">
      <description summary="the human has used the apps since a step last said so"/>
    </event>

    <event name="notes_waiting">
      <description summary="the human has left notes, which agentcomp feedback prints"/>
    </event>

    <event name="question">
      <description summary="follows state, if an app's question has kept the session from being stopped"/>
      <arg name="title" type="string" summary="of the window that asks"/>
    </event>
  </interface>

  <interface name="agentcomp_human_v1" version="1">
    <description summary="the human's handle on the session">
      It is for viewers, and must never be passed on to an agent. Each request
      makes a step that has started, and that no pause holds. A step that gives
      input fails unless control has been taken.
    </description>

    <request name="view">
      <description summary="wait for what this client has yet to see">
        Sends text, with JSON: the output's width and height, title, taken,
        pointer, strip, seconds, patch and bands. A small change is in patch:
        its area (x, y, width, height), and its runs, row by row, each with a
        colour (0xRRGGBB) and a length. For a larger one it also sends a picture
        that is a stack of bands, and bands has each one's top and height.
      </description>
      <arg name="id" type="new_id" interface="agentcomp_step_v1"/>
    </request>

    <request name="glimpse">
      <description summary="get a PNG">
        For a region, it also sends text, with the controls and the text in it.
      </description>
      <arg name="id" type="new_id" interface="agentcomp_step_v1"/>
      <arg name="x" type="int"/>
      <arg name="y" type="int"/>
      <arg name="width" type="int" summary="0 for all of the output"/>
      <arg name="height" type="int"/>
      <arg name="max_size" type="uint" summary="0 for no limit"/>
    </request>

    <request name="set_control">
      <description summary="park this session's agents, or hand back">
        Control stays taken when the client disconnects.
      </description>
      <arg name="id" type="new_id" interface="agentcomp_step_v1"/>
      <arg name="taken" type="uint"/>
    </request>

    <request name="answer">
      <description summary="answer a drive that asks to begin"/>
      <arg name="id" type="new_id" interface="agentcomp_step_v1"/>
      <arg name="allow" type="uint"/>
    </request>

    <request name="point">
      <description summary="move the human's pointer"/>
      <arg name="id" type="new_id" interface="agentcomp_step_v1"/>
      <arg name="x" type="int"/>
      <arg name="y" type="int"/>
    </request>

    <request name="button">
      <description summary="press or release a button"/>
      <arg name="id" type="new_id" interface="agentcomp_step_v1"/>
      <arg name="button" type="uint" enum="agentcomp_step_v1.button"/>
      <arg name="down" type="uint"/>
      <arg name="modifiers" type="string"/>
    </request>

    <request name="wheel">
      <description summary="turn the wheel"/>
      <arg name="id" type="new_id" interface="agentcomp_step_v1"/>
      <arg name="across" type="int" summary="in notches"/>
      <arg name="down" type="int"/>
    </request>

    <request name="key">
      <description summary="press and release a chord"/>
      <arg name="id" type="new_id" interface="agentcomp_step_v1"/>
      <arg name="chord" type="string"/>
    </request>

    <request name="text">
      <description summary="type text"/>
      <arg name="id" type="new_id" interface="agentcomp_step_v1"/>
      <arg name="text" type="fd"/>
    </request>
  </interface>
</protocol>
