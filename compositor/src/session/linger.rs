//! Ending a session that nobody has used for too long.

use std::{
    cell::RefCell,
    time::{Duration, Instant},
};

use agentcomp_journal::audit_log;

use super::control::Control;
use crate::{
    runtime::{FOREVER, first_of},
    steps::{Context, PATIENCE},
};

/// How the audit log's entry begins for a session that nobody had used for too long.
pub const ABANDONED: &str = "abandoned";

/// Returns why the session has to end.
pub async fn live(context: &Context, control: &RefCell<Control>) -> String {
    let Context { runtime, lifetime, handoff, settings, .. } = context;
    let is_driven = || context.desktop.ways().needs_drive && handoff.borrow().has_drive();
    let is_wanted =
        || lifetime.is_stopping() || control.borrow().has_users() || context.window.is_attached() || is_driven();
    let (seconds, never) = (settings.linger.unwrap_or(0), Instant::now() + FOREVER);
    let abandoned = format!("{ABANDONED} for {seconds} s");
    loop {
        runtime.holds(never, || lifetime.is_stopping() || (settings.linger.is_some() && !is_wanted())).await;
        let was_wanted = runtime.holds(Instant::now() + Duration::from_secs(seconds.into()), is_wanted).await;
        if lifetime.is_stopping() {
            return "stopped".into();
        } else if !was_wanted && context.is_empty() {
            return abandoned;
        } else if was_wanted || handoff.borrow_mut().check_latch() {
            continue;
        } else if !context.desktop.ways().runs_programs {
            return abandoned;
        }
        let interrupted = async {
            runtime.holds(never, || is_wanted() || handoff.borrow_mut().check_latch()).await;
            None
        };
        match first_of(interrupted, async { Some(context.quit().run(Instant::now() + PATIENCE).await) }).await {
            Some(Ok(())) => return abandoned,
            Some(Err(question)) => {
                audit_log::add("agentcomp", "question", "an app's question kept the session from ending");
                lifetime.set_question(Some(question.window.title));
                runtime.holds(never, is_wanted).await;
            }
            None => {}
        }
    }
}
