/** What a back end got from POST /v1/sip/calls/browser. */
export interface Ticket {
  whipUrl: string;
  token: string;
  iceServers?: RTCIceServer[];
}

/** What a page with no back end calls with. */
export interface Published {
  publishableKey: string;
  agentId: string;
}

/** A microphone that is passed in stays open after the call. */
export type CallOptions = (Ticket | Published) & { microphone?: MediaStream };

export type CallState = 'connecting' | 'listening' | 'thinking' | 'speaking' | 'ended';

export type Role = 'user' | 'assistant';

/** The fields of each event. */
export interface CallEvents {
  state: { state: CallState };
  /** The words so far. The role's next caption replaces them, and an empty one clears them. */
  caption: { role: Role; text: string };
  entry: { seq: number; role: Role; text: string; interrupted: boolean };
  /** preventDefault keeps the default button away; call resumeAudio from a click instead. */
  audioblocked: object;
  ended: { reason: string; error?: Error };
}

/** What the node sends on the data channel. */
export type Message = { [T in Exclude<keyof CallEvents, 'audioblocked'>]: { type: T } & CallEvents[T] }[Exclude<
  keyof CallEvents,
  'audioblocked'
>];
