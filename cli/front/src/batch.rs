//! `batch`: many actions on one connection.

use std::{process::ExitCode, time::Duration};

use agentcomp_protocol::{Client, Error, ErrorKind, Result, action::Action, bail, text::with_line_feeds};
use clap::Parser;
use serde_json::{Value, json};

use super::{
    answer::parse_action,
    arguments::{Batch, StepLine, complaint, discreet, duration},
    computer, files, report,
    step::Prepared,
};
use crate::output::Output;

#[derive(Parser)]
#[command(name = "", no_binary_name = true, disable_help_subcommand = true)]
struct Words {
    #[command(subcommand)]
    line: StepLine,
    #[arg(long, global = true, value_parser = duration)]
    timeout: Option<Duration>,
}

/// An action, and where the file has it.
type Entry = (String, Task);

enum Task {
    Own(Box<Prepared>),
    Computer(computer::Use),
}

pub fn run(
    Batch { file, max_size }: Batch,
    output: Output,
    timeout: Option<Duration>,
    connect: impl FnOnce() -> Result<Client>,
) -> Result<ExitCode> {
    // All of it is checked first, so that a slip near the end does not leave the job half done.
    let entries = parse(&files::read_text(&file)?)?;
    if let Some((place, _)) =
        entries.iter().find(|(_, task)| !output.json && matches!(task, Task::Computer(action) if action.is_picture()))
    {
        bail!(Usage, "{place}: a picture with no file comes as base64, which needs --json; nothing was done");
    }
    let (total, mut client, mut results) = (entries.len(), connect()?, vec![]);
    for (done, (place, step)) in entries.into_iter().enumerate() {
        let result = match step {
            Task::Computer(action) => {
                action.run(&mut client, max_size, timeout).map(|answer| (answer.document(), answer.text))
            }
            Task::Own(step) => {
                let mut step = step.with_timeout(timeout);
                if let Action::DriveBegin(begin) = &mut step.action {
                    begin.tied = begin.pid.is_none();
                }
                let document =
                    |reply: &_| if output.json { json!(report::Document(&step, reply)) } else { Value::Null };
                step.run(&mut client).map(|reply| (document(&reply), report::text(&step, &reply)))
            }
        };
        match result {
            Ok((document, _)) if output.json => results.push(document),
            Ok((_, text)) => output.print(&(), || text)?,
            Err(Error { kind, message }) => {
                let error = kind.error(format!("{place} failed, after {done} of {total} actions: {message}"));
                if !output.json {
                    return Err(error);
                }
                output
                    .print(&json!({ "error": error, "done": done, "total": total, "results": results }), String::new)?;
                return Ok(kind.exit_status().into());
            }
        }
    }
    output.print(&json!({ "done": total, "total": total, "results": results }), String::new)?;
    Ok(ExitCode::SUCCESS)
}

fn parse(text: &str) -> Result<Vec<Entry>> {
    let mut entries = vec![];
    let mut add = |place: String, step: Result<Task>| match step {
        Ok(Task::Own(step)) if step.prints_picture() => {
            bail!(Usage, "{place}: in a batch, a picture needs a file; nothing was done")
        }
        Ok(step) => {
            entries.push((place, step));
            Ok(())
        }
        Err(error) => Err(error.kind.error(format!("{place}: {error}; nothing was done"))),
    };
    if text.trim_start().starts_with('[') {
        let list: Vec<Value> = serde_json::from_str(text).map_err(bad_json)?;
        (1..).zip(list).try_for_each(|(number, action)| add(format!("action {number}"), from_json(action)))?;
    } else {
        let lines = with_line_feeds(text);
        for (number, line) in (1..).zip(lines.lines().map(str::trim)) {
            let step = match line.chars().next() {
                None | Some('#') => continue,
                Some('{') => serde_json::from_str(line).map_err(bad_json).and_then(from_json),
                Some(_) => from_words(line).and_then(own),
            };
            add(format!("line {number}"), step)?;
        }
    }
    Ok(entries)
}

fn bad_json(cause: serde_json::Error) -> Error {
    ErrorKind::Usage.error(format!("bad JSON action: {cause}"))
}

fn own(step: Prepared) -> Result<Task> {
    step.action.check().map(|()| Task::Own(step.into()))
}

fn from_json(given: Value) -> Result<Task> {
    match parse_action(&given) {
        Ok(action) if !matches!(action, Action::Screenshot(_)) => own(action.into()),
        _ if computer::is_meant(&given) => computer::Use::parse(given).map(Task::Computer),
        Ok(_) => bail!(Usage, "a JSON action names no file; write this one as a line, `screenshot FILE`"),
        Err(error) => Err(error),
    }
}

fn from_words(line: &str) -> Result<Prepared> {
    let Some(mut words) = shlex::split(line) else { bail!(Usage, "a quote is not closed") };
    words.drain(..usize::from(words.first().is_some_and(|word| word == "agentcomp")));
    words.iter_mut().take(1).for_each(|command| command.make_ascii_lowercase());
    let Words { line, timeout } =
        Words::try_parse_from(words).map_err(|error| ErrorKind::Usage.error(complaint(&discreet(error))))?;
    Ok(Prepared::new(line)?.with_timeout(timeout))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn actions(text: &str) -> Vec<Action> {
        parse(text)
            .unwrap()
            .into_iter()
            .filter_map(|(_, task)| if let Task::Own(step) = task { Some(step.action) } else { None })
            .collect()
    }

    #[test]
    fn lines_and_json_say_the_same() {
        let clean = actions("click 'Save As' --role button\ntype hi\n");
        assert_eq!(actions("# first\r\n\r\n  Click \"Save As\" --role button \r\nagentcomp type hi"), clean);
        assert_eq!(actions(r#"{"action":"goto","url":"about:blank"}"#), actions("goto about:blank"));
        assert_eq!(actions("{\"action\":\"click\",\"target\":\"Save As\",\"role\":\"button\"}\rtype hi"), clean);
        assert_eq!(
            actions(r#"[{"action":"click","target":"Save As","role":"button"}, {"action":"type","text":"hi"}]"#),
            clean
        );
    }

    #[test]
    fn a_bad_line_is_named() {
        for (text, cause) in [
            ("key a\n\nclik 7", "clik"),
            ("key a\n\ntype 'x", "quote"),
            ("key a\n\nkey ctrl+nope", "nope"),
            ("key a\n\nclick OK --count 4", "count"),
            ("\n\n{\"action\":\"goto\"}", "url"),
            ("\n\n{\"action\":\"click\"}", "target"),
            ("\n\n{\"action\":\"move\",\"target\":\"a\",\"rol\":\"b\"}", "rol"),
        ] {
            let message = parse(text).err().unwrap().message;
            assert!(message.starts_with("line 3: ") && message.contains(cause), "{message}");
        }
    }
}
