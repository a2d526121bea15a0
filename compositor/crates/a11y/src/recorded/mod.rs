//! Readings of real apps, saved as JSON, so that what is done with a reading can be tested with no app and no display.
//!
//! To record one, build with the feature `recording`, start a session with `RECORD_READINGS=/some/file.json` and run
//! `ui`. The file holds the session's last reading.

#[cfg(test)]
mod tests;

#[cfg(feature = "recording")]
pub fn save(snapshot: &crate::Snapshot) {
    if let (Some(path), Ok(json)) = (std::env::var_os("RECORD_READINGS"), serde_json::to_vec(snapshot)) {
        let _ = std::fs::write(path, json);
    }
}
