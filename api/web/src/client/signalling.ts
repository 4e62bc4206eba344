import type { Published, Ticket } from './types';

const requestTimeoutMs = 15_000;

/** A request that the node answered with a refusal. */
export class Refusal extends Error {}

async function request(url: string | URL, token: string, init: RequestInit & { headers?: Record<string, string> }): Promise<Response> {
  let response: Response;
  try {
    const headers = { ...init.headers, Authorization: `Bearer ${token}` };
    response = await fetch(url, { signal: AbortSignal.timeout(requestTimeoutMs), ...init, headers });
  } catch (cause) {
    throw new Error(`${new URL(url, location.href).origin} cannot be reached.`, { cause });
  }
  if (response.ok) return response;
  const problem = (await response.json().catch(() => ({}))) as { detail?: string };
  throw new Refusal(problem.detail ?? `The request failed with HTTP ${String(response.status)}.`);
}

/** Creates a call on the node that served this module. */
export async function createCall({ publishableKey, agentId }: Published): Promise<Ticket> {
  if (!publishableKey.startsWith('ohp_')) {
    throw new Error('publishableKey must be a key with the scope publishable, which starts with ohp_. Keep other keys out of pages.');
  }
  const response = await request(new URL('/v1/sip/calls/browser', import.meta.url), publishableKey, {
    method: 'POST',
    headers: { 'Content-Type': 'application/json' },
    body: JSON.stringify({ agent_id: agentId }),
  });
  const created = (await response.json()) as { whip_url: string; token: string; ice_servers: RTCIceServer[] };
  return { whipUrl: created.whip_url, token: created.token, iceServers: created.ice_servers };
}

/** Sends the offer without waiting for candidates: the node learns the browser's address from its first check. */
export async function offer(peer: RTCPeerConnection, ticket: Ticket): Promise<void> {
  await peer.setLocalDescription();
  const response = await request(ticket.whipUrl, ticket.token, {
    method: 'POST',
    headers: { 'Content-Type': 'application/sdp' },
    body: peer.localDescription?.sdp ?? '',
  });
  await peer.setRemoteDescription({ type: 'answer', sdp: await response.text() });
}

function lines(sdp: string, prefix: string): string[] {
  return sdp.split(/\r?\n/).filter((line) => line.startsWith(prefix));
}

/** Restarts ICE (RFC 9725 section 4.3.3). */
export async function restart(peer: RTCPeerConnection, ticket: Ticket): Promise<void> {
  const first = (sdp: string, prefix: string) => lines(sdp, prefix)[0] ?? '';
  await peer.setLocalDescription(await peer.createOffer({ iceRestart: true }));
  const local = peer.localDescription?.sdp ?? '';
  const response = await request(ticket.whipUrl, ticket.token, {
    method: 'PATCH',
    headers: { 'Content-Type': 'application/trickle-ice-sdpfrag', 'If-Match': '*' },
    body: ['m=', 'a=mid:', 'a=ice-ufrag:', 'a=ice-pwd:'].map((prefix) => `${first(local, prefix)}\r\n`).join(''),
  });
  const fragment = await response.text();
  const sdp = (peer.remoteDescription?.sdp ?? '')
    .replace(/^a=candidate:.*\r\n/gm, '')
    .replace(/^(a=ice-(?:ufrag|pwd):).*/gm, (_, prefix: string) => first(fragment, prefix))
    .replace(/^a=mid:.*/m, (mid) => [mid, ...lines(fragment, 'a=candidate:')].join('\r\n'));
  await peer.setRemoteDescription({ type: 'answer', sdp });
}

/** Ends the call, even from a page that is closing. If this is lost, the node times the call out. */
export function hangUp(ticket: Ticket): void {
  request(ticket.whipUrl, ticket.token, { method: 'DELETE', keepalive: true }).catch(() => undefined);
}
