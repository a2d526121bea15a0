//! The browser's own verbs. Clicks, keys and trees work on pages as on any app.

use std::time::{Duration, Instant};

use agentcomp_protocol::{
    Error, Net, Picture, Rect, Reply, Result, Size, Viewport,
    action::{Browse, Format, PictureQuery},
    bail,
    text::{clipped, quoted},
    wire::bulk,
};
use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};

use crate::{
    services::browser::{Browser, Tab},
    steps::{PATIENCE, Step, engine::progress::Progress},
};

/// The longest side of a picture of a whole page, in pixels. Chromium repeats itself beyond that.
const LONGEST_PAGE: f64 = 16_384.0;
/// Chromium's window gets no narrower, in logical pixels.
const NARROWEST_WINDOW: u32 = 500;

/// People leave the scheme out, and a server on their own machine has no certificate.
fn whole_url(url: &str) -> String {
    let place = url.trim().split(['/', '?', '#']).next().unwrap_or_default();
    let has_port = place.rsplit_once(':').is_some_and(|(host, port)| {
        port.parse::<u16>().is_ok() && (!host.contains([':', ',']) || host.starts_with('['))
    });
    let has_scheme =
        place.split_once(':').is_some_and(|(start, _)| start.chars().all(|c| c.is_ascii_alphanumeric() || c == '-'));
    match url.trim() {
        url if url.starts_with('/') => format!("file://{url}"),
        url if has_scheme && !has_port => url.into(),
        url if has_port
            || place == "localhost"
            || place.trim_matches(['[', ']']).parse::<std::net::IpAddr>().is_ok() =>
        {
            format!("http://{url}")
        }
        url => format!("https://{url}"),
    }
}

impl Step {
    pub async fn browse(&self, browse: Browse) -> Result<Reply> {
        let text = |text| Ok(Reply { text: Some(text), ..Reply::default() });
        let before = self.before();
        let reply = match browse {
            Browse::Tabs => return self.list_tabs().await,
            Browse::Viewport { size: None, scale: None } => return self.set_viewport(None, None).await,
            Browse::CdpUrl => return text(self.with_browser(Browser::url)??),
            Browse::Console { clear } => {
                let console = self.with_tab(self.current_tab().await?, |tab| {
                    if clear { std::mem::take(&mut tab.console) } else { tab.console.clone() }
                })?;
                return Ok(Reply {
                    console: console
                        .into_iter()
                        .map(|(level, text)| agentcomp_protocol::Logged { level, text })
                        .collect(),
                    ..Reply::default()
                });
            }
            Browse::Eval { script } => return text(self.run_script(&script).await?.to_string()),
            Browse::Cdp { method, params } => {
                let is_the_browsers =
                    ["Browser.", "Target.", "SystemInfo."].iter().any(|domain| method.starts_with(domain));
                let tab = if is_the_browsers { None } else { Some(self.current_tab().await?) };
                self.set_progress(Progress::Sent);
                return text(self.call(tab, &method, params.unwrap_or(json!({}))).await?.to_string());
            }
            Browse::Goto { url } => self.goto(self.current_tab().await?, &url).await?,
            Browse::Back => self.go_through_history(-1).await?,
            Browse::Forward => self.go_through_history(1).await?,
            Browse::Reload => self.go_through_history(0).await?,
            Browse::OpenTab { url } => {
                self.goto(self.open_tab().await?, url.as_deref().unwrap_or("about:blank")).await?
            }
            Browse::ActivateTab { tab } => {
                self.activate_tab(self.find_tab(Some(&tab)).await?).await?;
                self.list_tabs().await?
            }
            Browse::CloseTab { tab } => {
                self.close_tab(self.find_tab(tab.as_deref()).await?).await?;
                self.list_tabs().await?
            }
            Browse::Viewport { size, scale } => self.set_viewport(size, scale).await?,
            Browse::Dialog { accept, text } => self.answer_dialog(accept, text).await?,
        };
        let settled = self.conclude(self.browser_app(), before).await?;
        Ok(Reply { tabs: reply.tabs, viewport: reply.viewport, ..settled })
    }

    async fn evaluate(&self, tab: u32, expression: &str) -> Result<Value> {
        Ok(self.call(Some(tab), "Runtime.evaluate", json!({ "expression": expression, "returnByValue": true })).await?
            ["result"]["value"]
            .take())
    }

    /// As in the console: `await` works, and the value is that of the last statement.
    async fn run_script(&self, script: &str) -> Result<Value> {
        let tab = self.current_tab().await?;
        self.set_progress(Progress::Sent);
        let params = json!({ "expression": script, "replMode": true, "userGesture": true, "awaitPromise": true, "objectGroup": "agentcomp" });
        let mut result = self.call(Some(tab), "Runtime.evaluate", params).await?;
        // The console's mode does not wait for a promise that is the script's value.
        if let Some(object) = result["result"].get("objectId").filter(|_| result.get("exceptionDetails").is_none()) {
            let plain = "async function() { const value = await this; return value instanceof Node ? value.outerHTML ?? value.textContent : value?.toJSON?.() ?? value }";
            result = self.call(Some(tab), "Runtime.callFunctionOn", json!({ "objectId": object, "functionDeclaration": plain, "awaitPromise": true, "returnByValue": true })).await?;
            self.call(Some(tab), "Runtime.releaseObjectGroup", json!({ "objectGroup": "agentcomp" })).await?;
        }
        if let Some(thrown) = result.get("exceptionDetails").map(|details| &details["exception"]) {
            bail!(
                Failed,
                "the script threw {}",
                thrown["description"].as_str().map_or(thrown["value"].to_string(), quoted)
            );
        }
        Ok(result["result"].get("unserializableValue").unwrap_or(&result["result"]["value"]).clone())
    }

    async fn goto(&self, tab: u32, url: &str) -> Result<Reply> {
        let (url, began) = (whole_url(url), Instant::now());
        self.set_progress(Progress::Sent);
        let navigated = self.call(Some(tab), "Page.navigate", json!({ "url": url })).await?;
        match navigated["errorText"].as_str() {
            _ if navigated["isDownload"] == true => bail!(
                Failed,
                "{} is a download and no page; it is saved in Downloads, which `cp` can fetch",
                quoted(&url)
            ),
            // That is a page with a bad status and no body.
            None | Some("net::ERR_HTTP_RESPONSE_CODE_FAILURE") => self.finish_loading(tab, began).await,
            Some(cause) => {
                // The error page has to be there for the next look.
                self.holds(Instant::now() + Duration::from_secs(1), || {
                    self.with_tab(tab, |tab| !tab.is_loading).unwrap_or(true)
                })
                .await;
                Err(self.not_loaded(
                    &self
                        .with_tab(tab, |tab| tab.unreachable.clone())?
                        .filter(|_| cause != "net::ERR_ABORTED")
                        .unwrap_or(url),
                    cause,
                    began,
                ))
            }
        }
    }

    /// By no steps is to reload.
    async fn go_through_history(&self, steps: i64) -> Result<Reply> {
        let (tab, began) = (self.current_tab().await?, Instant::now());
        let history = self.call(Some(tab), "Page.getNavigationHistory", json!({})).await?;
        let index = history["currentIndex"].as_i64().and_then(|index| usize::try_from(index + steps).ok());
        let Some(entry) = index.and_then(|index| history["entries"].get(index)) else {
            bail!(NotFound, "the tab has no page {} this one", if steps < 0 { "before" } else { "after" });
        };
        let navigations = self.with_tab(tab, |tab| tab.navigations)?;
        let (method, params) = if steps == 0 {
            ("Page.reload", json!({}))
        } else {
            ("Page.navigateToHistoryEntry", json!({ "entryId": entry["id"] }))
        };
        self.set_progress(Progress::Sent);
        self.call(Some(tab), method, params).await?;
        self.until_tab(tab, |tab| tab.navigations != navigations).await?;
        self.finish_loading(tab, began).await
    }

    async fn until_tab(&self, tab: u32, is_done: impl Fn(&mut Tab) -> bool) -> Result<()> {
        let done = || {
            self.check_dialog(tab)
                .and_then(|()| self.with_tab(tab, &is_done))
                .map(|is_done| is_done.then_some(()))
                .transpose()
        };
        let late = || {
            bail!(
                Timeout,
                "the page was still loading after {:.1} s; see `ui` for what it has, or raise --timeout",
                self.started.elapsed().as_secs_f64()
            )
        };
        self.runtime().until(self.answer_deadline(PATIENCE), done).await.unwrap_or_else(late)
    }

    async fn finish_loading(&self, tab: u32, began: Instant) -> Result<Reply> {
        self.until_tab(tab, |tab| !tab.is_loading).await?;
        // A blank tab has the focus in its address bar, which would get the next keys.
        self.call(Some(tab), "Page.bringToFront", json!({})).await?;
        let page = self
            .evaluate(
                tab,
                "[performance.getEntriesByType('navigation')[0]?.responseStatus, location.href, document.title]",
            )
            .await?;
        let (status, unreachable) =
            (page[0].as_u64().filter(|&status| status > 0), self.with_tab(tab, |tab| tab.unreachable.clone())?);
        let url = unreachable.clone().unwrap_or(page[1].as_str().unwrap_or_default().into());
        // For plain HTTP, the gate's refusal arrives as a page.
        let is_refused = matches!(status, Some(403 | 502)) && self.refusal_of(&url, began).is_some();
        if is_refused || (unreachable.is_some() && status.is_none()) {
            return Err(self.not_loaded(&url, "the browser shows an error page", began));
        }
        let (title, status) = (
            page[2].as_str().unwrap_or_default().into(),
            status.filter(|_| url.starts_with("http")).map(|status| status as u32),
        );
        Ok(Reply {
            tabs: vec![agentcomp_protocol::TabInfo { id: format!("t{tab}"), url, title, active: true, status }],
            ..Reply::default()
        })
    }

    /// What the gate has said of this address's host since then.
    fn refusal_of(&self, url: &str, since: Instant) -> Option<String> {
        let uri: tungstenite::http::Uri = url.split('#').next()?.parse().ok()?;
        let place =
            format!("{}:{}", uri.host()?, uri.port_u16().unwrap_or(if url.starts_with("https") { 443 } else { 80 }));
        let is_of_it = |line: &str| {
            line.contains(&format!(" {place}:"))
                || line.contains(&format!(" {};", place.replace("127.0.0.1", "localhost")))
        };
        self.apps().refusal_since(since, is_of_it)
    }

    fn not_loaded(&self, url: &str, cause: &str, since: Instant) -> Error {
        let (settings, uri) = (&self.context.settings, url.parse::<tungstenite::http::Uri>().ok());
        let local_port = uri
            .filter(|uri| matches!(uri.host(), Some("localhost" | "127.0.0.1" | "[::1]")))
            .map(|uri| uri.port_u16().unwrap_or(80));
        let cause = match (self.refusal_of(url, since), local_port) {
            (Some(refusal), _) => format!("the gate says: {refusal}"),
            _ if settings.no_sandbox => cause.into(),
            _ if url.starts_with("file:") => {
                format!("{cause}; the sandbox sees only the folders of --share and --share-ro")
            }
            (_, Some(port)) if settings.net != Net::Host && !settings.allow_port.contains(&port) => {
                format!("{cause}; the sandbox has its own localhost, so start the session with --allow-port {port}")
            }
            (_, None) if settings.net == Net::None => format!("{cause}; the session was started with --net none"),
            _ => cause.into(),
        };
        agentcomp_protocol::ErrorKind::Failed.error(format!("cannot load {}: {cause}", quoted(&clipped(url, 300))))
    }

    async fn answer_dialog(&self, accept: bool, text: Option<String>) -> Result<Reply> {
        let current = self.current_tab().await?;
        let asking = self.with_browser(|browser| {
            browser
                .tabs
                .all
                .iter()
                .filter(|tab| tab.dialog.is_some())
                .map(|tab| tab.number)
                .max_by_key(|&number| number == current)
        })?;
        let Some(tab) = asking else { bail!(NotFound, "no page has a dialog open") };
        self.set_progress(Progress::Sent);
        self.call(
            Some(tab),
            "Page.handleJavaScriptDialog",
            json!({ "accept": accept, "promptText": text.unwrap_or(self.with_tab(tab, |tab| tab.suggestion.clone())?) }),
        )
        .await?;
        Ok(Reply::default())
    }

    /// The output is resized around the page, so that pictures and boxes stay true.
    async fn set_viewport(&self, size: Option<Size>, scale: Option<f64>) -> Result<Reply> {
        let tab = self.current_tab().await?;
        let measure = async || {
            let now = self.evaluate(tab, "[innerWidth, innerHeight, visualViewport.scale]").await?;
            let [width, height] = [0, 1].map(|index| now[index].as_u64().unwrap_or_default() as u32);
            Ok::<_, Error>(Viewport { size: Size { width, height }, scale: now[2].as_f64().unwrap_or(1.0) })
        };
        let force = async |size| {
            self.with_browser(|browser| {
                browser.tabs.viewport = size;
                browser
                    .tabs
                    .all
                    .iter()
                    .filter_map(|tab| tab.session.as_ref())
                    .for_each(|session| browser.tabs.apply_viewport(session, &mut browser.pipe));
            })?;
            self.settle(self.browser_app().as_ref(), self.changes(), Duration::from_millis(100), true).await;
            Ok::<_, Error>(())
        };
        // Chromium then reports boxes that are not where it draws.
        let is_narrow = size
            .or(self.with_browser(|browser| browser.tabs.viewport)?)
            .is_some_and(|size| size.width < NARROWEST_WINDOW);
        if is_narrow && scale.unwrap_or(measure().await?.scale) != 1.0 {
            bail!(
                Usage,
                "a page narrower than {NARROWEST_WINDOW} pixels cannot be zoomed; pass --scale 1, or a wider size"
            );
        }
        if let Some(wanted) = size {
            if self.with_browser(|browser| browser.tabs.viewport.is_some())? {
                force(None).await?;
            }
            let (now, since) = (measure().await?.size, self.changes());
            let output = self.compositor().scene.output().size();
            let side = |output: u32, now: u32, wanted: u32| {
                (f64::from(output) + (f64::from(wanted) - f64::from(now)) * self.scale()).round() as u32
            };
            let room = Size {
                width: side(output.width, now.width, wanted.width.max(NARROWEST_WINDOW)),
                height: side(output.height, now.height, wanted.height),
            }
            .checked()?;
            if room != output {
                self.compositor().scene.resize_output(room);
                self.settle(self.browser_app().as_ref(), since, Duration::from_secs(2), true).await;
            }
            if measure().await?.size != wanted {
                force(Some(wanted)).await?;
            }
        }
        if let Some(scale) = scale {
            self.call(Some(tab), "Emulation.setPageScaleFactor", json!({ "pageScaleFactor": scale })).await?;
        }
        Ok(Reply { viewport: Some(measure().await?), ..Reply::default() })
    }

    pub async fn picture_of_page(&self, query: &PictureQuery) -> Result<Picture> {
        let (tab, format) = (self.current_tab().await?, query.format.unwrap_or_default());
        let metrics = self.call(Some(tab), "Page.getLayoutMetrics", json!({})).await?;
        let [width, height] =
            ["width", "height"].map(|side| metrics["cssContentSize"][side].as_f64().unwrap_or(1.0).ceil().max(1.0));
        // A page that is too long is scaled down, and the factor says so.
        let longest = query.max_size.map_or(LONGEST_PAGE, |limit| LONGEST_PAGE.min(limit.into()));
        let factor = (longest / (width.max(height) * self.scale())).min(1.0);
        let mut params = json!({ "format": format, "captureBeyondViewport": true, "clip": { "x": 0, "y": 0, "width": width, "height": height, "scale": factor } });
        if format == Format::Jpeg {
            params["quality"] = query.quality.unwrap_or(80).into();
        }
        let shot = self.call(Some(tab), "Page.captureScreenshot", params).await?;
        let data = STANDARD
            .decode(shot["data"].as_str().unwrap_or_default())
            .map_err(Error::cannot("read the browser's picture"))?;
        let source = Rect::new(0, 0, width as i32, height as i32).scaled(self.scale());
        let size = source.scaled(factor);
        Ok(Picture::new(
            bulk::write(&data)?.into(),
            format,
            Size { width: size.width as u32, height: size.height as u32 },
            source,
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_gets_the_scheme_that_was_meant() {
        let meant = [
            ("example.com/a:b", "https://"),
            ("localhost:3000/x", "http://"),
            ("10.0.0.1", "http://"),
            ("localhost:3000?x=1", "http://"),
            ("127.0.0.1:80#/a", "http://"),
            ("[::1]:3000", "http://"),
            ("[::1]", "http://"),
            ("/srv/a.html", "file://"),
        ];
        for (given, scheme) in meant
            .into_iter()
            .chain(["about:blank", "http://a", "data:text/html,x", "view-source:http://a"].map(|url| (url, "")))
        {
            assert_eq!(whole_url(given), format!("{scheme}{given}"));
        }
    }
}
