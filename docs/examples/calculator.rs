//! Run it as `agentcomp run -- cargo test`.

use agentcomp_protocol::{
    Client, Command, Launch, Result, Verb,
    action::{Action, Wait},
};

#[test]
fn it_multiplies() -> Result<()> {
    let mut session = Client::connect(&std::env::var("AGENTCOMP_SESSION").expect("not under `agentcomp run`"))?;
    let command = Command { arguments: vec!["kcalc".into()], ..Command::default() };
    session.call(Verb::Launch(Launch { command, ..Launch::default() }))?;
    session.call(Action::Type { text: "7*6=".into() })?;
    session.call(Action::Wait(Wait { text: Some("42".into()), ..Wait::default() }))?;
    Ok(())
}
