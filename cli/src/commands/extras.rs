//! `extras`: what a package has beside the executables.

use std::{fs, io, path::Path};

use agentcomp_protocol::{Error, Result};
use clap_complete::Shell;

use super::Call;

const PROTOCOL: &str = include_str!("../../../protocol/xml/agentcomp-control-v1.xml");

impl Call {
    pub fn extras(&self, folder: &Path) -> Result<()> {
        write(folder).map_err(Error::cannot(format_args!("write in {}", folder.display())))?;
        let text = format!("wrote the man pages, the completions and the protocol's XML in {}", folder.display());
        self.output.print(&serde_json::json!({ "folder": folder.to_string_lossy() }), || text)
    }
}

fn write(folder: &Path) -> io::Result<()> {
    let make = |name: &str| fs::create_dir_all(folder.join(name)).map(|()| folder.join(name));
    let mut command = crate::help::command();
    for (shell, place) in [
        (Shell::Bash, "bash-completion/completions"),
        (Shell::Zsh, "zsh/site-functions"),
        (Shell::Fish, "fish/vendor_completions.d"),
    ] {
        clap_complete::generate_to(shell, &mut command, "agentcomp", make(place)?)?;
    }
    fs::write(make("agentcomp")?.join("agentcomp-control-v1.xml"), PROTOCOL)?;
    write_pages(command, &make("man/man1")?)
}

fn write_pages(mut command: clap::Command, folder: &Path) -> io::Result<()> {
    command
        .get_subcommands()
        .filter(|inner| inner.get_name() != "help")
        .try_for_each(|inner| write_pages(inner.clone(), folder))?;
    // A page joins lines that have no empty one between them.
    let examples =
        command.get_after_help().map(|text| text.to_string().replace("Example:\n  ", "").replace("\n  ", "\n\n"));
    // A page's own synopsis would leave out the flags' values.
    let usage = command.render_usage().to_string().replace("Usage:", "");
    let command = command.override_usage(usage).after_help(examples.unwrap_or_default()).mut_subcommands(|inner| {
        let is_help = inner.get_name() == "help";
        inner.hide(is_help)
    });
    let (page, mut text) =
        (clap_mangen::Man::new(command).source(concat!("agentcomp ", env!("CARGO_PKG_VERSION"))), vec![]);
    page.render(&mut text)?;
    fs::write(folder.join(page.get_filename()), String::from_utf8_lossy(&text).replace(".SH EXTRA", ".SH EXAMPLES"))
}
