// src/client/microphone.ts
var mends = {
  NotAllowedError: "The microphone is blocked. Allow it for this site, and call again.",
  NotFoundError: "No microphone was found. Connect one, and call again.",
  NotReadableError: "The microphone cannot be opened. Close what else is using it, and call again."
};
async function openMicrophone() {
  if (!isSecureContext) {
    throw new Error("Browsers give the microphone only to secure pages. Open this page over HTTPS, or on localhost.");
  }
  try {
    return await navigator.mediaDevices.getUserMedia({ audio: { echoCancellation: true, noiseSuppression: true, channelCount: 1 } });
  } catch (cause) {
    const mend = cause instanceof DOMException ? mends[cause.name] : void 0;
    throw mend ? new Error(mend, { cause }) : cause;
  }
}

// src/client/signalling.ts
var requestTimeoutMs = 15e3;
var Refusal = class extends Error {
};
async function request(url, token, init) {
  let response;
  try {
    const headers = { ...init.headers, Authorization: `Bearer ${token}` };
    response = await fetch(url, { signal: AbortSignal.timeout(requestTimeoutMs), ...init, headers });
  } catch (cause) {
    throw new Error(`${new URL(url, location.href).origin} cannot be reached.`, { cause });
  }
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  throw new Refusal(problem.detail ?? `The request failed with HTTP ${String(response.status)}.`);
}
async function createCall({ publishableKey, agentId }) {
  if (!publishableKey.startsWith("ohp_")) {
    throw new Error("publishableKey must be a key with the scope publishable, which starts with ohp_. Keep other keys out of pages.");
  }
  const response = await request(new URL("/v1/sip/calls/browser", import.meta.url), publishableKey, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ agent_id: agentId })
  });
  const created = await response.json();
  return { whipUrl: created.whip_url, token: created.token, iceServers: created.ice_servers };
}
async function offer(peer, ticket) {
  await peer.setLocalDescription();
  const response = await request(ticket.whipUrl, ticket.token, {
    method: "POST",
    headers: { "Content-Type": "application/sdp" },
    body: peer.localDescription?.sdp ?? ""
  });
  await peer.setRemoteDescription({ type: "answer", sdp: await response.text() });
}
function lines(sdp, prefix) {
  return sdp.split(/\r?\n/).filter((line) => line.startsWith(prefix));
}
async function restart(peer, ticket) {
  const first = (sdp2, prefix) => lines(sdp2, prefix)[0] ?? "";
  await peer.setLocalDescription(await peer.createOffer({ iceRestart: true }));
  const local = peer.localDescription?.sdp ?? "";
  const response = await request(ticket.whipUrl, ticket.token, {
    method: "PATCH",
    headers: { "Content-Type": "application/trickle-ice-sdpfrag", "If-Match": "*" },
    body: ["m=", "a=mid:", "a=ice-ufrag:", "a=ice-pwd:"].map((prefix) => `${first(local, prefix)}\r
`).join("")
  });
  const fragment = await response.text();
  const sdp = (peer.remoteDescription?.sdp ?? "").replace(/^a=candidate:.*\r\n/gm, "").replace(/^(a=ice-(?:ufrag|pwd):).*/gm, (_, prefix) => first(fragment, prefix)).replace(/^a=mid:.*/m, (mid) => [mid, ...lines(fragment, "a=candidate:")].join("\r\n"));
  await peer.setRemoteDescription({ type: "answer", sdp });
}
function hangUp(ticket) {
  request(ticket.whipUrl, ticket.token, { method: "DELETE", keepalive: true }).catch(() => void 0);
}

// src/client/recovery.ts
var retryMs = 3e3;
var setupMs = 2e4;
var outageMs = 3e4;
function keepConnected(peer, ticket, signal, lost) {
  let established = false;
  let restarting = false;
  let retry;
  let deadline = window.setTimeout(() => {
    lost(new Error("No audio path to the node was found. A firewall may be in the way."));
  }, setupMs);
  const stopTimers = () => {
    clearInterval(retry);
    clearTimeout(deadline);
    retry = deadline = void 0;
  };
  const reconnect = () => {
    if (!established || restarting) return;
    restarting = true;
    restart(peer, ticket).catch((error) => {
      if (error instanceof Refusal) lost(error);
    }).finally(() => restarting = false);
  };
  peer.addEventListener(
    "connectionstatechange",
    () => {
      if (peer.connectionState === "connected") {
        established = true;
        stopTimers();
      } else if (peer.connectionState === "disconnected" || peer.connectionState === "failed") {
        retry ??= window.setInterval(reconnect, retryMs);
        deadline ??= window.setTimeout(() => {
          lost(new Error("The connection was lost."));
        }, outageMs);
        reconnect();
      }
    },
    { signal }
  );
  window.addEventListener("online", reconnect, { signal });
  signal.addEventListener("abort", stopTimers);
}

// src/client/speaker.ts
var Speaker = class {
  #audio = new Audio();
  #blocked;
  #button;
  /** blocked is told of a refusal, and returns whether to show the default button. */
  constructor(blocked) {
    this.#blocked = blocked;
  }
  start(stream) {
    this.#audio.srcObject = stream;
    this.resume().catch((error) => {
      const refused = error instanceof DOMException && error.name === "NotAllowedError";
      if (refused && this.#audio.srcObject && this.#blocked()) this.#showButton();
    });
  }
  async resume() {
    if (!this.#audio.srcObject) return;
    await this.#audio.play();
    this.#button?.remove();
  }
  stop() {
    this.#audio.srcObject = null;
    this.#button?.remove();
  }
  #showButton() {
    const button = document.createElement("button");
    this.#button = button;
    button.type = "button";
    button.className = "offhook-sound";
    button.textContent = "Turn sound on";
    button.style.cssText = `position: fixed; z-index: 2147483647; bottom: 24px; left: 50%; transform: translateX(-50%); padding: 12px 24px;
      border: 2px solid #fff; border-radius: 24px; background: #111; color: #fff; font: 600 16px system-ui, sans-serif; cursor: pointer`;
    button.addEventListener("click", () => void this.resume());
    document.body.append(button);
  }
};

// src/client/call.ts
function startCall(options) {
  return new Call(options);
}
var Call = class extends EventTarget {
  state = "connecting";
  /** The agent's voice, for a level meter. The call plays it by itself. */
  remoteStream;
  #life = new AbortController();
  #speaker = new Speaker(() => this.#emit("audioblocked", {}));
  #track;
  #muted = false;
  constructor(options) {
    super();
    window.addEventListener("pagehide", this.hangUp.bind(this), { signal: this.#life.signal });
    this.#connect(options).catch((error) => {
      this.#end("failed", error instanceof Error ? error : new Error(String(error)));
    });
  }
  hangUp() {
    this.#end("user_hangup");
  }
  mute(muted) {
    this.#muted = muted;
    if (this.#track) this.#track.enabled = !muted;
  }
  /** Turns the sound on after 'audioblocked'. Call it from a click. */
  resumeAudio() {
    return this.#speaker.resume();
  }
  /** Adds a listener, and returns what removes it. */
  on(type, listener) {
    this.addEventListener(type, listener);
    return () => {
      this.removeEventListener(type, listener);
    };
  }
  async #connect(options) {
    if ("token" in options) this.#hangUpAtEnd(options);
    await this.#capture(options.microphone);
    const { signal } = this.#life;
    signal.throwIfAborted();
    const ticket = "token" in options ? options : this.#hangUpAtEnd(await createCall(options));
    signal.throwIfAborted();
    const peer = new RTCPeerConnection({ iceServers: ticket.iceServers ?? [], bundlePolicy: "max-bundle" });
    this.#atEnd(peer.close.bind(peer));
    if (this.#track) peer.addTrack(this.#track);
    peer.addEventListener("track", ({ track }) => {
      this.remoteStream = new MediaStream([track]);
      this.#speaker.start(this.remoteStream);
    });
    const lost = this.#end.bind(this, "connection_lost");
    const channel = peer.createDataChannel("offhook");
    channel.addEventListener("message", ({ data }) => {
      this.#receive(JSON.parse(data));
    });
    channel.addEventListener("close", () => {
      lost(new Error("The node closed the connection."));
    });
    await offer(peer, ticket);
    signal.throwIfAborted();
    keepConnected(peer, ticket, signal, lost);
  }
  async #capture(given) {
    const [source] = (given ?? await openMicrophone()).getAudioTracks();
    if (!source) throw new Error("The microphone stream has no audio track.");
    const track = given ? source.clone() : source;
    this.#track = track;
    track.enabled = !this.#muted;
    this.#atEnd(track.stop.bind(track));
  }
  #receive(message) {
    if (this.state === "ended") return;
    if (message.type === "ended") {
      this.#end(message.reason);
      return;
    }
    if (message.type === "state") this.state = message.state;
    const { type, ...fields } = message;
    this.#emit(type, fields);
  }
  /** Returns false if a listener called preventDefault. */
  #emit(type, fields) {
    return this.dispatchEvent(Object.assign(new Event(type, { cancelable: type === "audioblocked" }), fields));
  }
  #hangUpAtEnd(ticket) {
    this.#atEnd(() => {
      hangUp(ticket);
    });
    return ticket;
  }
  #atEnd(release) {
    if (this.#life.signal.aborted) release();
    else this.#life.signal.addEventListener("abort", release);
  }
  #end(reason, error) {
    if (this.state === "ended") return;
    this.state = "ended";
    this.#life.abort();
    this.#speaker.stop();
    this.#emit("state", { state: "ended" });
    this.#emit("ended", error ? { reason, error } : { reason });
  }
};
export {
  Call,
  startCall
};
