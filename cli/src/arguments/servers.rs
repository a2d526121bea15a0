//! The grammar of the servers for agents.

use super::NewSession;

#[derive(clap::Args)]
pub struct Mcp {
    /// End the session when no agent has been connected and no human has watched for this long
    #[arg(long, value_name = "SECONDS", default_value_t = 1800, value_parser = clap::value_parser!(u32).range(1..))]
    pub linger: u32,
    #[command(flatten)]
    pub session: NewSession,
}

#[derive(clap::Args)]
pub struct Serve {
    /// The port on 127.0.0.1; 0 takes a free one
    #[arg(long, value_name = "N", default_value_t = 7420)]
    pub port: u16,
    /// Open the viewer of a running server in your browser
    #[arg(long, conflicts_with = "link")]
    pub open: bool,
    /// Print the viewer's link of a running server, on a terminal
    #[arg(long)]
    pub link: bool,
    #[command(flatten)]
    pub session: NewSession,
}
