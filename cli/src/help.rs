//! The examples of `--help` and of the man pages. They are only added when one of those is asked for.

use agentcomp_front::XVFB_RUN;
use clap::{Command, CommandFactory};

use crate::arguments::{Arguments, XvfbFlags};

const OVERVIEW: &str = "Example:
  agentcomp spawn --app kcalc
  agentcomp ui
  agentcomp click Settings
  agentcomp screenshot calc.png
  agentcomp stop

Defaults are read from ~/.config/agentcomp/config.toml.

Exit status: 0 done, 1 failed, 2 bad usage, 3 the target is missing, ambiguous, covered or disabled, 4 timed out, 5 the human holds control.";

/// Each is shown for the commands that it begins with.
const EXAMPLES: &str = r#"spawn --app kcalc
spawn -s web --allow-port 3000 --browser localhost:3000
spawn -s top --terminal htop
ensure --app kcalc
run --trace traces -- pytest
xvfb-run -a -s '-screen 0 1280x1024x24' pytest
exec -- ls -l
list
state --json
logs
stop -s web
cp report.odt :
cp :Downloads/report.csv .
profiles delete work
documents delete default@20270102-155916.134651
doctor
click Save
click 640,400 --button right --changes
move @e14
drag Source Target
scroll down 5 --at Results
select Colour Blue
key ctrl+s
key Tab Tab Return
wait Saved --timeout 10
wait --text 'Total: 42'
ui
ui --search button --window w2
windows
focus w2
close 'Save As'
resize 1920x1080
screen --json
screenshot shot.png
screenshot part.png --control Total --max-size 800
expect Total --value 42.00
expect --picture main.png --mask Clock
type 'Hello, world'
type --file secret.txt
fill Name 'Ada Lovelace'
goto localhost:3000/orders
back
forward
reload
tabs
tabs open example.com
tabs activate t2
tabs close t2
viewport 390x844
eval document.title
console
dialog accept
cdp Page.getLayoutMetrics
cdp --url
clipboard get
clipboard set 'some text'
drive begin 'Filling in the order form' --who clerk
drive say 'Checking the total' --token "$TOKEN"
drive end --token "$TOKEN"
events --timeout 60
batch steps.txt
mcp --share ~/project
serve --port 7420
serve --open
skill --install
feedback --consume
audit --limit 20
attach --workspace 9
detach
jump
pause
quiet --toggle
extras ~/.local/share
setup sway"#;

/// The whole grammar, with its examples.
pub fn command() -> Command {
    let mut command = Arguments::command();
    command.build();
    let xvfb_run =
        XvfbFlags::command().display_name(format!("agentcomp-{XVFB_RUN}")).bin_name(format!("agentcomp {XVFB_RUN}"));
    with_examples(command.mut_subcommand(XVFB_RUN, |_| xvfb_run), "").after_help(OVERVIEW)
}

/// `path` is the command's words, each with a space after it.
pub fn with_examples(command: Command, path: &str) -> Command {
    let own = EXAMPLES.lines().filter(|line| format!("{line} ").starts_with(path));
    let text: String = own.map(|line| format!("\n  agentcomp {line}")).collect();
    command.after_help(format!("Example:{text}")).mut_subcommands(|inner| match inner.get_name().to_owned() {
        name if name == "help" => inner,
        name => with_examples(inner, &format!("{path}{name} ")),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lacking(command: &Command) -> Vec<String> {
        let own = command.get_after_help().is_none_or(|text| !text.to_string().contains("agentcomp"));
        let inner = command.get_subcommands().filter(|inner| inner.get_name() != "help").flat_map(lacking);
        own.then(|| command.get_name().into()).into_iter().chain(inner).collect()
    }

    #[test]
    fn every_command_has_an_example_that_parses() {
        assert_eq!(lacking(&command()), [""; 0]);
        let parse = |line| command().try_get_matches_from(shlex::split(&format!("agentcomp {line}")).unwrap()).err();
        assert_eq!(EXAMPLES.lines().filter_map(parse).map(|error| error.to_string()).collect::<String>(), "");
    }
}
