// A Quickshell bar whose buttons hide a panel, destroy one and reload the whole shell.
import Quickshell
import QtQuick
import QtQuick.Controls

ShellRoot {
    PanelWindow {
        anchors { top: true; left: true; right: true }
        implicitHeight: 40
        Row {
            Button { text: "Toggle"; onClicked: volume.visible = !volume.visible }
            Button { text: "Notify"; onClicked: note.active = true }
            Button { text: "Reload"; onClicked: Quickshell.reload(true) }
        }
    }
    PanelWindow { id: volume; implicitWidth: 300; implicitHeight: 80; Label { text: "Volume" } }
    LazyLoader {
        id: note
        PanelWindow {
            anchors { bottom: true; right: true }
            implicitWidth: 200
            implicitHeight: 60
            Button { text: "Dismiss"; onClicked: note.active = false }
        }
    }
}
