import QtQuick
import QtQuick.Controls
import QtQuick.Layouts

ApplicationWindow {
    id: window
    title: probe.TITLE
    visible: true
    property int presses: 0
    readonly property var buttons: ({ 1: "left", 2: "right", 4: "middle", 8: "back", 16: "forward" })

    function log(kind, value) { bridge.log(JSON.stringify([kind, value])) }
    function held(event, last) {
        const names = [[Qt.ControlModifier, "ctrl"], [Qt.ShiftModifier, "shift"], [Qt.AltModifier, "alt"]]
        return names.filter(pair => event.modifiers & pair[0]).map(pair => pair[1]).concat(last).join("+")
    }

    component Push: Button {
        Layout.fillWidth: true
        implicitHeight: 26
        onClicked: bridge.log(JSON.stringify(["click", text]))
    }
    component Area: Label {
        Layout.fillWidth: true
        Layout.preferredWidth: 100
        Layout.minimumHeight: 50
    }
    component Entry: MenuItem { onTriggered: bridge.log(JSON.stringify(["menu", text])) }

    menuBar: MenuBar {
        Menu {
            title: "&File"
            Entry { text: "New" }
            Menu {
                title: "Recent"
                Entry { text: "Alpha" }
                Entry { text: "Beta" }
            }
        }
    }
    Dialog {
        id: question
        anchors.centerIn: parent
        closePolicy: Popup.NoAutoClose
        Push { text: "Accept"; onClicked: question.close() }
    }
    Timer { id: lateTimer; interval: probe.LATE_MS; onTriggered: status.text = "Arrived" }
    Component { id: doomed; Push { text: "Doomed" } }
    Component { id: heir; Push { text: "Heir" } }

    ColumnLayout {
        anchors.fill: parent
        spacing: 2
        RowLayout {
            Push { text: "Press"; onClicked: window.presses++ }
            Push { text: "Disabled"; enabled: false }
            Push { text: "Twin" }
            Push { text: "Twin" }
            Push {
                text: "Report"
                onClicked: log("report", { Name: name.text, Secret: secret.text, Notes: notes.text })
            }
            Push {
                text: "Popover"
                onClicked: popover.open()
                Popup { id: popover; y: parent.height; Push { text: "Inside"; onClicked: popover.close() } }
            }
        }
        RowLayout {
            Push { text: "Dialog"; onClicked: { question.title = "Question"; question.modal = true; question.open() } }
            Push { text: "Tool"; onClicked: { question.title = "Toolbox"; question.modal = false; question.open() } }
        }
        RowLayout {
            Push { text: "Replace"; onClicked: { slot.sourceComponent = undefined; slot.sourceComponent = heir } }
            Loader { id: slot; sourceComponent: doomed }
            Push { text: "Cover"; onClicked: lid.visible = true }
            Item {
                implicitWidth: 100
                implicitHeight: 26
                Push { text: "Beneath"; anchors.fill: parent }
                Push { id: lid; text: "Lid"; anchors.fill: parent; visible: false }
            }
            Push { text: "Stall"; onClicked: bridge.arm() }
        }
        RowLayout {
            Push { text: "Spin"; onClicked: spinner.visible = true }
            Label { text: "Late"; MouseArea { anchors.fill: parent; onPressed: lateTimer.start() } }
            Label { id: status; text: "Waiting" }
            Rectangle {
                id: spinner
                visible: false
                color: "black"
                implicitWidth: 20
                implicitHeight: 20
                RotationAnimation on rotation { from: 0; to: 360; duration: 1000; loops: Animation.Infinite; running: spinner.visible }
            }
        }
        RowLayout {
            CheckBox { text: "Agree"; onToggled: log("check", checked) }
            TextField {
                id: name
                Accessible.name: "Name"
                implicitWidth: 150
                selectByMouse: true
                onReleased: event => { if (event.button === Qt.RightButton) context.popup() }
                Menu { id: context; MenuItem { text: "Select All"; onTriggered: name.selectAll() } }
            }
            TextField { id: secret; placeholderText: "Secret"; implicitWidth: 100; echoMode: TextInput.Password }
            ComboBox { Accessible.name: "Colour"; model: probe.COLOURS; onActivated: log("colour", currentText) }
            Slider { Accessible.name: "Volume"; to: 100; value: 20; onMoved: log("volume", Math.round(value)) }
        }
        RowLayout {
            Area {
                text: "Pad"
                Keys.onPressed: event => { if (event.key === Qt.Key_K) log("key", held(event, "k")) }
                Keys.onReleased: event => { if (event.key === Qt.Key_K) log("keyup") }
                MouseArea {
                    anchors.fill: parent
                    acceptedButtons: Qt.AllButtons
                    hoverEnabled: true
                    onEntered: log("hover")
                    onPressed: mouse => { parent.forceActiveFocus(); log("press", held(mouse, buttons[mouse.button])) }
                    onDoubleClicked: log("double")
                    onReleased: mouse => log("release", buttons[mouse.button])
                    onWheel: wheel => {
                        const delta = wheel.angleDelta
                        log("scroll", delta.y > 0 ? "up" : delta.y < 0 ? "down" : delta.x > 0 ? "left" : "right")
                    }
                }
            }
            Area {
                text: "Source"
                Drag.dragType: Drag.Automatic
                Drag.mimeData: { "text/plain": "parcel" }
                Drag.active: grip.drag.active
                Item { id: ghost }
                MouseArea { id: grip; anchors.fill: parent; drag.target: ghost }
            }
            Area {
                text: "Target"
                DropArea { anchors.fill: parent; onDropped: drop => { log("drop", drop.text); drop.acceptProposedAction() } }
            }
            Area { text: "Swatch"; background: Rectangle { color: probe.SWATCHES[window.presses % 3] } }
        }
        RowLayout {
            ScrollView {
                Layout.fillWidth: true
                Layout.fillHeight: true
                Layout.preferredWidth: 100
                TextArea { id: notes; wrapMode: TextEdit.WrapAnywhere; Accessible.name: "Notes"; onLengthChanged: bridge.typed(length) }
            }
            ListView {
                Layout.fillWidth: true
                Layout.fillHeight: true
                Layout.preferredWidth: 100
                Accessible.role: Accessible.List
                Accessible.name: "Fruit"
                clip: true
                model: probe.FRUIT
                delegate: ItemDelegate { text: modelData; width: ListView.view.width; onClicked: log("fruit", text) }
            }
            ScrollView {
                Layout.fillWidth: true
                Layout.fillHeight: true
                Layout.preferredWidth: 100
                clip: true
                Column { Repeater { model: probe.ROWS; Push { text: modelData } } }
            }
        }
    }
}
