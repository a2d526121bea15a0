// The viewer. Text from sessions only ever goes into textContent.

/**
 * What the server sends.
 * @typedef {{ mode: keyof typeof MODES, line?: string | null, who?: string | null }} Strip
 * @typedef {{ area: number[], runs: [rgb: number, length: number][] }} Patch
 * @typedef {{ width: number, height: number, bands: [top: number, height: number][], patch: Patch | null }} Picture
 * @typedef {Picture & { title: string, taken: boolean, pointer: number[] | null, strip: Strip | null, seconds: number }} Frame
 * @typedef {{ owner: string | null, question: string | null, sandboxed: boolean, paused: boolean, drive: { who: string, line: string } | null }} Status
 * @typedef {Partial<Status> & { name: string, apps?: { state: string, command: string }[], error?: { message: string } }} Session
 * @typedef {{ session: string, detail: string, time: number }} End
 * @typedef {{ sessions: Session[], ends: End[], notes: Record<string, number>, paused: boolean, trouble: string | null }} List
 */
/** @typedef {{ message?: string, status?: number }} Failure It has no status if the server did not answer. */
/**
 * What each selector finds in index.html, where that is more than an HTMLElement.
 * @typedef {HTMLElementTagNameMap & Record<string, HTMLElement> & {
 *   "#keys": HTMLTextAreaElement, "#card": HTMLTemplateElement, ".primary": HTMLButtonElement,
 *   "#starting": HTMLDialogElement, "#noting": HTMLDialogElement, "#noting img": HTMLImageElement,
 * }} Parts
 */

/** @template {string} S @param {S} selector @param {ParentNode} within */
const $ = (selector, within = document) => /** @type {Parts[S]} */ (within.querySelector(selector));
/** @param {string} selector */
const all = (selector) => /** @type {HTMLElement[]} */ ([...document.querySelectorAll(selector)]);
const [stage, sheet, canvas, keys] = [$("#stage"), $("#sheet"), $("canvas"), $("#keys")];
const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d", { alpha: false }));

const MODES = { asking: "AGENT ASKS TO DRIVE", hands_off: "HANDS OFF", paused: "PAUSED - YOURS", waiting: "AGENT WAITING" };
const HINTS = {
  watch: "Scroll or + and − to zoom. Drag or use the arrows to pan. Only your view changes.",
  control: "The agent waits, and your mouse and keys go to the app. Ctrl+Alt+Enter hands back.",
  comment: "Drag a rectangle over what you mean, or press Enter for all of it. Escape cancels.",
};
const BUTTONS = ["left", "middle", "right", "back", "forward"];

let name = ""; // The session that is shown, if any.
/** @type {WebSocket | undefined} */
let socket;
/** @type {(Frame & { came: number }) | undefined} */
let view; // Its last frame's JSON, with the time that it came.
let isPaused = false;
let isCommenting = false;
/** @type {{ x: number, y: number, zoom: number } | undefined} */
let camera; // Undefined while the picture is fitted to the window.
/** @type {{ from: { x: number, y: number }, last: PointerEvent } | undefined} */
let gesture;
/** @type {{ session: string, data: string }} */
let draft;
let toastTimer = 0;

/** @param {string} method @param {string} path @param {object} [body] */
async function api(method, path, body) {
  const headers = { Authorization: `Bearer ${localStorage.token}` };
  const response = await fetch(`/human/${path}`, { method, headers, body: JSON.stringify(body) });
  if (response.ok) return response;
  const message = await response.json().then((answer) => answer.error.message, () => response.statusText);
  throw Object.assign(new Error(message), { status: response.status });
}

/** @param {string} [heading] */
function veil(heading, text = "") {
  $("#veil").hidden = !heading;
  if (heading && $("#veil p").textContent !== text) [$("#veil h2").textContent, $("#veil p").textContent] = [heading, text];
}

/** @param {string} [text] */
function toast(text) {
  Object.assign($("#toast"), { textContent: text, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("#toast").hidden = true), 4000);
}

/** @param {Failure} error */
const complain = (error) => toast(error.message);
/** @param {number} [count] */
const countOfNotes = (count) => (typeof count === "number" ? `${count} note${count === 1 ? "" : "s"} waiting` : "");
/** @param {(string | false | null | undefined)[]} parts */
const joined = (...parts) => parts.filter(Boolean).join(" · ");
/** @param {"" | { do: string, [field: string]: unknown }} message */
const send = (message) => socket?.readyState === WebSocket.OPEN && socket.send(message && JSON.stringify(message));
const mode = () => (isCommenting ? "comment" : view?.taken ? "control" : "watch");

/** @param {Failure} error */
function explain(error) {
  if (error.status === 401) veil("This page needs your link", "Run agentcomp serve --open, or --link on a terminal.");
  else if (error.status) veil("Something went wrong", error.message);
  else veil("Reconnecting…", "The server does not answer. Sessions go on without it.");
}

// The list

/** @param {Session} session */
function card(session) {
  let item = all("#sessions > *").find((other) => other.dataset.name === session.name);
  if (!item) {
    item = $("#sessions").appendChild(document.importNode($("li", $("#card").content), true));
    item.dataset.name = $("b", item).textContent = session.name;
    $("a", item).href = `#/${session.name}`;
    $("button", item).ariaLabel = `Stop ${session.name}`;
    $("button", item).onclick = () => stopSession(session.name);
  }
  return item;
}

/** @param {string} name */
async function stopSession(name) {
  if (!confirm(`Stop ${name}? Its apps are asked to close.`)) return;
  try {
    await api("DELETE", `sessions/${name}`).catch(async (error) => {
      /** @type {List} */
      const { sessions } = await (await api("GET", "sessions")).json();
      const question = sessions.find((session) => session.name === name)?.question;
      if (typeof question !== "string") throw error;
      const warning = `An app of ${name} asks a question in “${question}”. Stop it anyway, and lose what is unsaved?`;
      if (confirm(warning)) await api("DELETE", `sessions/${name}?force=true`);
    });
    await refresh();
  } catch (error) {
    complain(/** @type {Failure} */ (error));
  }
}

async function refresh() {
  /** @type {List} */
  const { sessions, ends, notes, paused, trouble } = await (await api("GET", "sessions")).json();
  if (name) return;
  isPaused = paused;
  veil();
  showStrip();
  if (trouble) toast(trouble);
  /** @param {string} [other] */
  const isRunning = (other) => sessions.some((session) => session.name === other);
  for (const item of all("#sessions > *")) if (!isRunning(item.dataset.name)) item.remove();
  $("#empty").hidden = sessions.length > 0;
  const past = ends.filter((end) => !isRunning(end.session));
  $("#past").hidden = past.length === 0;
  /** @param {string} tag @param {string} textContent */
  const cell = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
  $("#ends").replaceChildren(
    ...past.map((end) => {
      const item = document.createElement("li");
      item.append(cell("b", end.session), cell("span", joined(end.detail, new Date(end.time).toLocaleString(), countOfNotes(notes[end.session]))));
      return item;
    }),
  );
  /** @param {Session} session */
  const update = async (session) => {
    const [item, { drive }] = [card(session), session];
    const apps = session.apps?.filter((app) => app.state === "running").map((app) => app.command);
    $(".about", item).textContent = session.error?.message ?? joined(session.owner, !session.sandboxed && "unconfined", apps?.join(", ") || "no app");
    item.dataset.turn = session.paused ? "paused" : drive ? "driven" : "";
    const turn = session.paused ? "Paused" : drive ? `${drive.who}: ${drive.line}` : "Nobody is driving";
    $(".turn", item).textContent = $(".turn", item).title = joined(countOfNotes(notes[session.name]), turn);
    if (session.error || item.getBoundingClientRect().top > innerHeight) return;
    const picture = await (await api("GET", `sessions/${session.name}/thumbnail`)).blob();
    URL.revokeObjectURL($("img", item).src);
    $("img", item).src = URL.createObjectURL(picture);
  };
  await Promise.allSettled(sessions.map(update));
}

async function keepRefreshing() {
  if (!name && !document.hidden) await refresh().catch(explain);
  setTimeout(keepRefreshing, 1000);
}

// The strip

function showStrip() {
  /** @type {Strip | null | false | undefined} */
  const strip = name ? view?.strip : isPaused && { mode: "paused" };
  $("#strip").hidden = !strip;
  $("#pause").hidden = Boolean(strip);
  if (!strip) return;
  const isHeld = ["paused", "waiting"].includes(strip.mode);
  $("#strip").dataset.mode = strip.mode;
  $("#mode").textContent = MODES[strip.mode];
  $("#who").textContent = view?.taken ? "" : (strip.who ?? "");
  $("#line").textContent = view?.taken ? "You have control of this session" : (strip.line ?? "No agent can act or look");
  $("#deny").hidden = strip.mode !== "asking";
  $("#press").textContent = view?.taken ? "Hand back" : isHeld ? (strip.line ? "Resume" : "Allow agents") : strip.mode === "asking" ? "Allow" : "Pause";
  $("#press").onclick = (event) => {
    // The second half of a double click would undo the first.
    if (event.detail > 1) return;
    if (view?.taken) send({ do: "control", taken: false });
    else if (strip.mode === "asking") send({ do: "answer", allow: true });
    else pause(!isHeld);
  };
  if (!view) return $("#age").replaceChildren();
  const passed = Math.floor((performance.now() - view.came) / 1000);
  const seconds = Math.max(0, view.seconds + (strip.mode === "asking" ? -passed : passed));
  $("#age").textContent = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}

/** @param {boolean} paused */
const pause = (paused) => api(paused ? "POST" : "DELETE", "pause").then(() => (name ? undefined : refresh()), complain);
$("#pause").onclick = () => pause(true);
$("#deny").onclick = () => send({ do: "answer", allow: false });
setInterval(showStrip, 1000);

// The live view

/** @param {Patch} patch */
function drawPatch({ area: [x, y, width, height], runs }) {
  const image = new ImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer);
  const colour = new DataView(new ArrayBuffer(4));
  let at = 0;
  for (const [rgb, length] of runs) {
    colour.setUint32(0, rgb * 256 + 255);
    pixels.fill(new Uint32Array(colour.buffer)[0], at, (at += length));
  }
  pen.putImageData(image, x, y);
}

function connect() {
  const own = new WebSocket(`ws://${location.host}/human/sessions/${name}/view`, ["agentcomp", localStorage.token || "none"]);
  socket = own;
  own.binaryType = "arraybuffer";
  own.onopen = () => send("");
  own.onmessage = async ({ data }) => {
    if (typeof data === "string") return JSON.parse(data).error && complain(JSON.parse(data).error);
    const bytes = new Uint8Array(data);
    const end = bytes.indexOf(10);
    /** @type {Frame} */
    const frame = JSON.parse(new TextDecoder().decode(bytes.subarray(0, end)));
    const stack = frame.bands.length && (await createImageBitmap(new Blob([bytes.subarray(end + 1)]), { colorSpaceConversion: "none" }));
    if (socket !== own) return;
    if (canvas.width !== frame.width || canvas.height !== frame.height) Object.assign(canvas, { width: frame.width, height: frame.height });
    let from = 0;
    for (const [top, height] of frame.bands) {
      pen.drawImage(/** @type {ImageBitmap} */ (stack), 0, from, frame.width, height, 0, top, frame.width, height);
      from += height;
    }
    if (stack) stack.close();
    if (frame.patch) drawPatch(frame.patch);
    send("");
    const wasTaken = view?.taken;
    view = { ...frame, came: performance.now() };
    veil();
    showView();
    if (view.taken && !wasTaken) keys.focus();
    if (wasTaken && !view.taken) stage.focus();
  };
  own.onclose = async () => {
    if (socket !== own) return;
    try {
      /** @type {List} */
      const { sessions, ends, notes } = await (await api("GET", "sessions")).json();
      const end = ends.find((other) => other.session === name);
      if (socket !== own) return;
      if (sessions.some((session) => session.name === name)) explain({});
      else veil(end ? "This session has ended" : "There is no such session", joined(name, end?.detail, countOfNotes(notes[name])));
    } catch (error) {
      explain(/** @type {Failure} */ (error));
    }
    setTimeout(() => socket === own && connect(), 1000);
  };
}

function lens() {
  const zoom = Math.min(1, (stage.clientWidth - 16) / canvas.width, (stage.clientHeight - 16) / canvas.height);
  return camera ?? { zoom, x: Math.round((stage.clientWidth - canvas.width * zoom) / 2), y: Math.round((stage.clientHeight - canvas.height * zoom) / 2) };
}

function showView() {
  $("#heading").textContent = joined(name, view?.title);
  document.title = joined(name, "agentcomp");
  stage.dataset.mode = mode();
  sheet.hidden = !view;
  $("#hint").textContent = HINTS[mode()];
  $("#control").hidden = Boolean(view?.taken);
  $("#comment").ariaPressed = String(isCommenting);
  $("#fit").hidden = !camera;
  $("#cursor").hidden = !view?.pointer || view.taken;
  Object.assign($("#cursor").style, { left: `${view?.pointer?.[0]}px`, top: `${view?.pointer?.[1]}px` });
  showStrip();
  const { x, y, zoom } = lens();
  sheet.style.transform = `translate(${x}px, ${y}px) scale(${zoom})`;
}

/** @param {PointerEvent} event */
function place(event) {
  const { left, top, width } = canvas.getBoundingClientRect();
  /** @param {number} at @param {number} length */
  const within = (at, length) => Math.max(0, Math.min(length - 1, Math.floor((at * canvas.width) / width)));
  return { x: within(event.clientX - left, canvas.width), y: within(event.clientY - top, canvas.height) };
}

/** @param {number} across @param {number} down */
function move(across, down, factor = 1, [pivotX, pivotY] = [stage.clientWidth / 2, stage.clientHeight / 2]) {
  const { x, y, zoom } = lens();
  const by = Math.max(0.1, Math.min(8, zoom * factor)) / zoom;
  camera = { zoom: zoom * by, x: pivotX + (x - pivotX) * by + across, y: pivotY + (y - pivotY) * by + down };
  showView();
}

/** @param {PointerEvent | KeyboardEvent} event */
const held = (event) => /** @type {const} */ (["ctrl", "alt", "shift", "meta"]).filter((key) => event[`${key}Key`]);

/** @param {{ from: { x: number, y: number } }} gesture @param {PointerEvent} event */
function marked({ from }, event) {
  const to = place(event);
  return [Math.min(from.x, to.x), Math.min(from.y, to.y), Math.abs(from.x - to.x) + 1, Math.abs(from.y - to.y) + 1];
}

/** @param {PointerEvent} event @param {boolean} down */
function forward(event, down) {
  event.preventDefault();
  keys.focus();
  send({ do: "point", ...place(event) });
  send({ do: "button", button: BUTTONS[event.button] ?? "left", down, modifiers: held(event).join("+") });
}

/** @param {PointerEvent} event */
stage.onpointerdown = (event) => {
  stage.setPointerCapture(event.pointerId);
  gesture = { from: place(event), last: event };
  if (mode() === "control") forward(event, true);
};
/** @param {PointerEvent} event */
stage.onpointermove = (event) => {
  // A second button comes as a move.
  if (mode() === "control" && event.button >= 0) return forward(event, Boolean(event.buttons & [1, 4, 2, 8, 16][event.button]));
  if (mode() === "control") return send({ do: "point", ...place(event) });
  if (!gesture) return;
  if (mode() === "watch") move(event.clientX - gesture.last.clientX, event.clientY - gesture.last.clientY);
  const [left, top, width, height] = marked(gesture, event).map((side) => `${side}px`);
  Object.assign($("#box").style, { left, top, width, height });
  $("#box").hidden = mode() !== "comment";
  gesture.last = event;
};
/** @param {PointerEvent} event */
stage.onpointerup = (event) => {
  if (mode() === "control") forward(event, false);
  else if (mode() === "comment" && gesture && Math.min(...marked(gesture, event).slice(2)) > 3) beginNote(marked(gesture, event));
  gesture = undefined;
  $("#box").hidden = true;
};
/** @param {Event} event */
stage.oncontextmenu = (event) => mode() !== "control" || event.preventDefault();
stage.onfocus = () => mode() === "control" && keys.focus();

const turned = [0, 0];
/** @param {WheelEvent} event */
stage.onwheel = (event) => {
  event.preventDefault();
  const pixels = [event.deltaX, event.deltaY].map((delta) => (event.deltaMode ? delta * 40 : delta));
  if (mode() !== "control") return move(0, 0, 2 ** (-pixels[1] / 400), [event.clientX, event.clientY - stage.offsetTop]);
  const [across, down] = pixels.map((delta, axis) => {
    const notches = Math.trunc((turned[axis] + delta) / 100);
    turned[axis] += delta - notches * 100;
    return notches;
  });
  if (across || down) send({ do: "wheel", across, down });
};

/** @param {KeyboardEvent} event */
stage.onkeydown = (event) => {
  if (mode() === "control") return typeKey(event);
  /** @type {Record<string, [across: number, down: number, factor?: number]>} */
  const steps = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60], "+": [0, 0, 1.25], "-": [0, 0, 0.8] };
  if (steps[event.key]) move(...steps[event.key]);
  else if (isCommenting && event.key === "Enter") beginNote([0, 0, canvas.width, canvas.height]);
  else if (isCommenting && event.key === "Escape") $("#comment").click();
  else return;
  event.preventDefault();
};

// What makes a character goes as text, so that the human's layout and input method decide it.
/** @param {KeyboardEvent} event */
function typeKey(event) {
  const isCharacter = [...event.key].length === 1;
  const isShortcut = (event.ctrlKey || event.altKey || event.metaKey) && !event.getModifierState("AltGraph");
  const isSilent = /^(Control|Alt|Shift|Meta|AltGraph|CapsLock|NumLock|Dead|Process|Unidentified)$/.test(event.key);
  const letter = /^Key([A-Z])$/.exec(event.code)?.[1].toLowerCase();
  const key = event.key === " " ? "space" : isCharacter && event.key > "~" && letter ? letter : event.key;
  // The paste key brings the human's own clipboard, as text.
  const isPaste = isShortcut && !event.altKey && key.toLowerCase() === "v";
  // 229 is a key that an input method has taken.
  if (event.isComposing || event.keyCode === 229 || isSilent || isPaste) return;
  event.preventDefault();
  if (isCharacter && !isShortcut) send({ do: "text", text: event.key });
  else if (event.ctrlKey && event.altKey && key === "Enter") send({ do: "control", taken: false });
  else send({ do: "key", chord: [...held(event), key].join("+") });
}

function typeText() {
  if (!keys.value) return;
  if (mode() === "control") send({ do: "text", text: keys.value });
  keys.value = "";
}

/** @param {Event} event */
keys.oninput = (event) => /** @type {InputEvent} */ (event).isComposing || typeText();
keys.addEventListener("compositionend", typeText);
addEventListener("keydown", (event) => {
  if (event.ctrlKey && event.altKey && event.key === "Escape") {
    event.stopPropagation();
    pause(true);
  }
}, true);

$("#control").onclick = () => {
  isCommenting = false;
  send({ do: "control", taken: true });
};
$("#comment").onclick = () => {
  isCommenting = !isCommenting;
  showView();
  stage.focus();
};
$("#fit").onclick = () => {
  camera = undefined;
  showView();
};
new ResizeObserver(showView).observe(stage);

// The two forms

/** @param {number[]} region */
async function beginNote(region) {
  try {
    draft = { session: name, ...(await (await api("POST", `sessions/${name}/glimpse`, { region })).json()) };
  } catch (error) {
    return complain(/** @type {Failure} */ (error));
  }
  isCommenting = false;
  showView();
  $("#noting img").src = `data:image/png;base64,${draft.data}`;
  $("#noting").showModal();
}

// It stays open, with all that was written, until the server has confirmed.
/** @param {HTMLDialogElement} dialog @param {(fields: Record<string, FormDataEntryValue>) => Promise<void>} work */
function onSubmit(dialog, work) {
  const [form, button] = [$("form", dialog), $(".primary", dialog)];
  $("[type=button]", dialog).onclick = () => dialog.close();
  dialog.onclose = () => ($(".error", dialog).textContent = "");
  form.onsubmit = async (event) => {
    event.preventDefault();
    button.disabled = true;
    try {
      await work(Object.fromEntries(new FormData(form)));
      form.reset();
      dialog.close();
    } catch (error) {
      const { status, message = "" } = /** @type {Failure} */ (error);
      $(".error", dialog).textContent = status ? message : "The server does not answer. Try again when it is back.";
    }
    button.disabled = false;
  };
}

onSubmit($("#noting"), async ({ text }) => {
  await api("POST", `sessions/${draft.session}/notes`, { ...draft, text });
  toast("Note saved. The agent is told with its next action.");
});
onSubmit($("#starting"), async ({ session, kind, what }) => {
  await api("POST", `sessions/${session}`, { [String(kind)]: what });
  location.hash = `/${session}`;
});
$("#new").onclick = () => $("#starting").showModal();

function route() {
  if (/^#\w{32,}$/.test(location.hash)) {
    localStorage.token = location.hash.slice(1);
    history.replaceState(null, "", "/");
  }
  name = /^#\/([\w.-]+)$/.exec(location.hash)?.[1] ?? "";
  socket?.close();
  [socket, view, camera, isCommenting] = [undefined, undefined, undefined, false];
  for (const part of all("[data-page]")) part.hidden = part.dataset.page !== (name ? "view" : "list");
  veil();
  showView();
  if (name) connect();
  else refresh().catch(explain);
}

addEventListener("hashchange", route);
route();
setTimeout(keepRefreshing, 1000);
