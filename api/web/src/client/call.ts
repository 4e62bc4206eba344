import { openMicrophone } from './microphone';
import { keepConnected } from './recovery';
import { createCall, hangUp, offer } from './signalling';
import { Speaker } from './speaker';
import type { CallEvents, CallOptions, CallState, Message, Ticket } from './types';

/** Starts a call. Whatever goes wrong is reported by its 'ended' event. */
export function startCall(options: CallOptions): Call {
  return new Call(options);
}

/** A voice call with an agent. */
export class Call extends EventTarget {
  state: CallState = 'connecting';
  /** The agent's voice, for a level meter. The call plays it by itself. */
  remoteStream: MediaStream | undefined;

  readonly #life = new AbortController();
  readonly #speaker = new Speaker(() => this.#emit('audioblocked', {}));
  #track: MediaStreamTrack | undefined;
  #muted = false;

  constructor(options: CallOptions) {
    super();
    window.addEventListener('pagehide', this.hangUp.bind(this), { signal: this.#life.signal });
    this.#connect(options).catch((error: unknown) => {
      this.#end('failed', error instanceof Error ? error : new Error(String(error)));
    });
  }

  hangUp(): void {
    this.#end('user_hangup');
  }

  mute(muted: boolean): void {
    this.#muted = muted;
    if (this.#track) this.#track.enabled = !muted;
  }

  /** Turns the sound on after 'audioblocked'. Call it from a click. */
  resumeAudio(): Promise<void> {
    return this.#speaker.resume();
  }

  /** Adds a listener, and returns what removes it. */
  on<T extends keyof CallEvents>(type: T, listener: (event: Event & CallEvents[T]) => void): () => void {
    this.addEventListener(type, listener as EventListener);
    return () => {
      this.removeEventListener(type, listener as EventListener);
    };
  }

  async #connect(options: CallOptions): Promise<void> {
    if ('token' in options) this.#hangUpAtEnd(options);
    await this.#capture(options.microphone);
    const { signal } = this.#life;
    signal.throwIfAborted();
    // A call is created only once there is a microphone, since the visitor may take long to allow it.
    const ticket = 'token' in options ? options : this.#hangUpAtEnd(await createCall(options));
    signal.throwIfAborted();

    const peer = new RTCPeerConnection({ iceServers: ticket.iceServers ?? [], bundlePolicy: 'max-bundle' });
    this.#atEnd(peer.close.bind(peer));
    if (this.#track) peer.addTrack(this.#track);
    peer.addEventListener('track', ({ track }) => {
      this.remoteStream = new MediaStream([track]);
      this.#speaker.start(this.remoteStream);
    });
    const lost = this.#end.bind(this, 'connection_lost');
    const channel = peer.createDataChannel('offhook');
    channel.addEventListener('message', ({ data }: MessageEvent<string>) => {
      this.#receive(JSON.parse(data) as Message);
    });
    channel.addEventListener('close', () => {
      lost(new Error('The node closed the connection.'));
    });
    await offer(peer, ticket);
    signal.throwIfAborted();
    keepConnected(peer, ticket, signal, lost);
  }

  async #capture(given: MediaStream | undefined): Promise<void> {
    const [source] = (given ?? (await openMicrophone())).getAudioTracks();
    if (!source) throw new Error('The microphone stream has no audio track.');
    // A copy can be muted and stopped without touching the page's own track.
    const track = given ? source.clone() : source;
    this.#track = track;
    track.enabled = !this.#muted;
    this.#atEnd(track.stop.bind(track));
  }

  #receive(message: Message): void {
    if (this.state === 'ended') return;
    if (message.type === 'ended') {
      this.#end(message.reason);
      return;
    }
    if (message.type === 'state') this.state = message.state;
    const { type, ...fields } = message;
    this.#emit(type, fields);
  }

  /** Returns false if a listener called preventDefault. */
  #emit<T extends keyof CallEvents>(type: T, fields: CallEvents[T]): boolean {
    return this.dispatchEvent(Object.assign(new Event(type, { cancelable: type === 'audioblocked' }), fields));
  }

  #hangUpAtEnd(ticket: Ticket): Ticket {
    this.#atEnd(() => {
      hangUp(ticket);
    });
    return ticket;
  }

  #atEnd(release: () => void): void {
    if (this.#life.signal.aborted) release();
    else this.#life.signal.addEventListener('abort', release);
  }

  #end(reason: string, error?: Error): void {
    if (this.state === 'ended') return;
    this.state = 'ended';
    this.#life.abort();
    this.#speaker.stop();
    this.#emit('state', { state: 'ended' });
    this.#emit('ended', error ? { reason, error } : { reason });
  }
}
