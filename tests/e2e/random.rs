//! Seeded random requests on both sockets. They are well formed, so that they get past the parser.

use std::{io::Write, os::fd::AsFd};

use agentcomp_protocol::wire::generated::client::agentcomp_agent_v1::AgentcompAgentV1;
use agentcomp_tests::{
    Desk, Probe, Toolkit,
    processes::Process,
    wire::{Argument, Wire, memory},
};
use fastrand::Rng;
use wayland_client::{
    Proxy,
    backend::protocol::{ArgumentType, Interface},
    protocol::*,
};
use wayland_protocols::{
    wp::{
        cursor_shape::v1::client::wp_cursor_shape_manager_v1::WpCursorShapeManagerV1,
        fractional_scale::v1::client::wp_fractional_scale_manager_v1::WpFractionalScaleManagerV1,
        primary_selection::zv1::client::zwp_primary_selection_device_manager_v1::ZwpPrimarySelectionDeviceManagerV1,
        relative_pointer::zv1::client::zwp_relative_pointer_manager_v1::ZwpRelativePointerManagerV1,
        text_input::zv3::client::zwp_text_input_manager_v3::ZwpTextInputManagerV3,
        viewporter::client::wp_viewporter::WpViewporter,
    },
    xdg::{
        decoration::zv1::client::zxdg_decoration_manager_v1::ZxdgDecorationManagerV1,
        dialog::v1::client::xdg_wm_dialog_v1::XdgWmDialogV1,
        shell::client::{xdg_surface::XdgSurface, xdg_toplevel::XdgToplevel, xdg_wm_base::XdgWmBase},
        xdg_output::zv1::client::zxdg_output_manager_v1::ZxdgOutputManagerV1,
    },
};
use wayland_protocols_plasma::{
    server_decoration::server::org_kde_kwin_server_decoration_manager::OrgKdeKwinServerDecorationManager,
    text_input::v2::server::zwp_text_input_manager_v2::ZwpTextInputManagerV2,
};
use wayland_protocols_wlr::layer_shell::v1::client::zwlr_layer_shell_v1::ZwlrLayerShellV1;
use wayland_server::Resource;

const NUMBERS: [i32; 12] = [0, 1, 2, 4, 100, 400, 40_000, -1, -100, 1 << 20, i32::MAX, i32::MIN];
const TEXTS: [&str; 14] =
    ["", "", "", "", "Press", "Name", "5,5", "@e1", "w1", "a", "shift", "1e9,-1e9", "0,0,9,9", "\u{202e}é\n"];

type Objects = Vec<(u32, &'static Interface)>;

/// Sends one request, unless the one that it picks needs an object that is not there.
fn request(random: &mut Rng, wire: &mut Wire, objects: &mut Objects, is_wanted: impl Fn(&str) -> bool) {
    // Newer objects more often, which leads deeper.
    let index = random.usize(..objects.len()).max(random.usize(..objects.len()));
    let (object, interface) = objects[index];
    let wanted = interface.requests.iter().enumerate().filter(|(_, request)| is_wanted(request.name));
    let Some((opcode, request)) = random.choice(Vec::from_iter(wanted)) else { return };
    if request.is_destructor && random.u8(..4) > 0 {
        return;
    }
    let mut file = memory(0);
    file.write_all(random.choice([&b"true\0"[..], b"{}", b"ab", b"\xff", &[0; 40_000]]).unwrap()).unwrap();
    let (mut arguments, mut kinds, mut new) = (vec![], request.arg_interfaces.iter(), None);
    for kind in request.signature {
        arguments.push(match kind {
            ArgumentType::Int | ArgumentType::Fixed => Argument::Word(random.choice(NUMBERS).unwrap() as u32),
            ArgumentType::Uint if random.u8(..16) == 0 => Argument::Word(random.choice(NUMBERS).unwrap() as u32),
            ArgumentType::Uint if request.name == "ack_configure" => {
                Argument::Word(*wire.heard.get(&object).unwrap_or(&0))
            }
            ArgumentType::Uint if random.u8(..6) == 0 => Argument::Word(random.u32(..5)),
            ArgumentType::Uint => Argument::Word(random.u32(..2)),
            ArgumentType::Str(_) | ArgumentType::Array => Argument::Text(random.choice(TEXTS).unwrap()),
            ArgumentType::Fd => Argument::Fd(file.as_fd()),
            ArgumentType::NewId => {
                new = request.child_interface.map(|child| (arguments.len(), child));
                Argument::Word(0)
            }
            ArgumentType::Object(_) => {
                let name = kinds.next().unwrap().name;
                let fitting: Vec<_> = objects.iter().filter(|(_, other)| other.name == name).collect();
                let Some(&(id, _)) = random.choice(fitting) else { return };
                Argument::Word(id)
            }
        });
    }
    if request.is_destructor {
        objects.remove(index);
    }
    if let Some((place, child)) = new {
        objects.push((wire.new_id(), child));
        arguments[place] = Argument::Word(objects[objects.len() - 1].0);
    }
    wire.send(object, opcode as u16, &arguments);
}

/// Runs one connection for each seed, and checks that the second half leaves no more than the first did.
fn torment(probe: &Probe, seeds: u64, connection: impl Fn(&mut Rng) -> usize) {
    let session = Process::of_session(probe);
    let [first, second] = [0..seeds / 2, seeds / 2..seeds].map(|seeds| {
        let accepted: usize = seeds.clone().map(|seed| connection(&mut Rng::with_seed(seed))).sum();
        assert!(accepted > 5 * seeds.count(), "only {accepted} requests were accepted");
        probe.ok(&["resize", "1280x800"]);
        probe.ok(&["resize", "1280x800", "--window", "Probe", "--at", "0,0"]);
        // Requests may have opened terminals, which rightly hold files for as long as they are open.
        for window in probe.json(&["windows"])["windows"].as_array().unwrap() {
            if window["title"] != "Probe" {
                probe.ok(&["close", window["id"].as_str().unwrap()]);
            }
        }
        probe.ok(&["focus", "Probe"]);
        probe.ok(&["key", "Escape"]);
        probe.ok(&["click", "Report"]);
        probe.until("report");
        let logs = probe.ok(&["logs"]);
        let bugs: Vec<_> = logs.lines().filter(|line| line.contains("a bug")).collect();
        assert!(bugs.is_empty(), "{bugs:#?}");
        (session.open_fds(), session.status("RssAnon"))
    });
    assert!(second.0 <= first.0 + 8 && second.1 < first.1 + 16_000, "{first:?} grew to {second:?}");
}

#[test]
fn random_requests_from_apps_cause_no_panic_hang_or_growth() {
    let desk = Desk::default();
    let probe = desk.probe(Toolkit::Gtk3, &["--layer-shell"]);
    let globals = [
        wl_compositor::WlCompositor::interface(),
        wl_subcompositor::WlSubcompositor::interface(),
        wl_shm::WlShm::interface(),
        wl_output::WlOutput::interface(),
        wl_seat::WlSeat::interface(),
        wl_data_device_manager::WlDataDeviceManager::interface(),
        ZxdgOutputManagerV1::interface(),
        WpViewporter::interface(),
        ZwpRelativePointerManagerV1::interface(),
        WpCursorShapeManagerV1::interface(),
        WpFractionalScaleManagerV1::interface(),
        ZwpTextInputManagerV3::interface(),
        ZwpTextInputManagerV2::interface(),
        ZwpPrimarySelectionDeviceManagerV1::interface(),
        XdgWmBase::interface(),
        XdgWmDialogV1::interface(),
        ZxdgDecorationManagerV1::interface(),
        OrgKdeKwinServerDecorationManager::interface(),
        ZwlrLayerShellV1::interface(),
    ];
    torment(&probe, 1500, |random| {
        let mut wire = Wire::connect(&desk, "wayland-0").unwrap();
        assert_eq!(wire.globals.len(), globals.len());
        let mut objects: Objects = globals.iter().map(|&global| (wire.bind(global.name), global)).collect();
        let window = wire.window();
        objects.extend([
            (window.buffer, wl_buffer::WlBuffer::interface()),
            (window.toplevel, XdgToplevel::interface()),
            (window.shell_surface, XdgSurface::interface()),
            (window.surface, wl_surface::WlSurface::interface()),
        ]);
        let goes_on = |step: &usize| {
            request(random, &mut wire, &mut objects, |_| true);
            if step % 8 == 7 {
                let surfaces = objects.iter().filter(|(_, interface)| interface.name == "wl_surface");
                surfaces.for_each(|&(surface, _)| _ = wire.send(surface, 6, &[]));
            }
            wire.roundtrip().is_ok()
        };
        let accepted = (0..200).take_while(goes_on).count();
        if accepted > 100 {
            desk.screenshot(&[]);
        }
        accepted
    });
}

#[test]
fn random_requests_from_controllers_cause_no_panic_hang_or_growth() {
    let desk = Desk::default();
    let probe = desk.probe(Toolkit::Gtk3, &[]);
    torment(&probe, 600, |random| {
        let (mut wire, agent) = (Wire::connect(&desk, "control").unwrap(), AgentcompAgentV1::interface());
        let agent = (wire.bind(agent.name), agent);
        let goes_on = |_: &usize| {
            let mut step = vec![(wire.create(agent.0, 1, &[]), agent.1.requests[1].child_interface.unwrap())];
            // A step takes options, and then one verb. Two verbs end the session or the app, as they should.
            let is_option =
                |name: &str| name.starts_with("add_") || (name.starts_with("set_") && name != "set_clipboard");
            (0..random.usize(..3)).for_each(|_| request(random, &mut wire, &mut step, is_option));
            request(random, &mut wire, &mut step, |name| {
                !is_option(name) && !matches!(name, "stop" | "force_stop" | "close")
            });
            wire.roundtrip().is_ok()
        };
        (0..30).take_while(goes_on).count()
    });
}
