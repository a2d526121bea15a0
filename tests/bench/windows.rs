//! Listing the windows, with their titles and boxes.

use agentcomp_tests::Desk;
use serde_json::json;

use crate::{
    FULL_HD, SIZE,
    doors::{Doors, WAYS},
    peers::Peer,
    poll,
    table::{Contestant, Table, empty_program, race, timed},
};

pub fn run(table: &mut Table) {
    for count in [1, 50] {
        let (desk, script) = (&Desk::default(), format!("many.py {count}"));
        desk.script(&script, &["--size", SIZE]);
        let (doors, mut xvfb, mut sway) = (&Doors::new(desk), Peer::xvfb(desk, FULL_HD), Peer::sway(desk, FULL_HD));
        let _events = (xvfb.script(&script, &[]), sway.script(&script, &[]));
        let commands = [
            ("CLI", desk.command(&["windows"])),
            ("swaymsg", sway.tool("swaymsg", &["-t", "get_tree"])),
            ("xwininfo", xvfb.tool("xwininfo", &["-root", "-children"])),
        ];
        let is_whole = |answer: &str| answer.matches("Window number").count() == count;
        let checked =
            move |(time, answer): (_, String)| is_whole(&answer).then_some(time).expect("a window is missing");
        let by_door = |way| -> Contestant {
            (way, Box::new(move || checked(doors.call(way, json!({"action": "windows"}), false))))
        };
        let mut contestants = Vec::from(WAYS.map(by_door));
        for (name, mut command) in commands {
            let mut list = move || Some(timed(&mut command)).map(|(time, outcome)| (time, outcome.stdout)).unwrap();
            poll("windows", || is_whole(&list().1).then_some(()));
            contestants.push((name, Box::new(move || checked(list()))));
        }
        contestants.rotate_right(3);
        let times = race(101, contestants);
        table.bound("an empty program", empty_program(desk));
        for &(way, time) in times[..1].iter().chain(&times[3..]) {
            table.row(&format!("`windows`, {count} ({way})"), "ms", time, &times[1..3], 2.0);
        }
    }
}
