import { Refusal, restart } from './signalling';
import type { Ticket } from './types';

const retryMs = 3000;
const setupMs = 20_000;
const outageMs = 30_000;

/** Keeps a connection up through changes of network until signal aborts, and tells lost when it cannot. */
export function keepConnected(peer: RTCPeerConnection, ticket: Ticket, signal: AbortSignal, lost: (error: Error) => void): void {
  let established = false;
  let restarting = false;
  let retry: number | undefined;
  let deadline: number | undefined = window.setTimeout(() => {
    lost(new Error('No audio path to the node was found. A firewall may be in the way.'));
  }, setupMs);

  const stopTimers = () => {
    clearInterval(retry);
    clearTimeout(deadline);
    retry = deadline = undefined;
  };
  const reconnect = () => {
    if (!established || restarting) return;
    restarting = true;
    restart(peer, ticket)
      .catch((error: unknown) => {
        if (error instanceof Refusal) lost(error); // any other failure is the network's, and is tried again
      })
      .finally(() => (restarting = false));
  };

  peer.addEventListener(
    'connectionstatechange',
    () => {
      if (peer.connectionState === 'connected') {
        established = true;
        stopTimers();
      } else if (peer.connectionState === 'disconnected' || peer.connectionState === 'failed') {
        retry ??= window.setInterval(reconnect, retryMs);
        deadline ??= window.setTimeout(() => {
          lost(new Error('The connection was lost.'));
        }, outageMs);
        reconnect();
      }
    },
    { signal },
  );
  window.addEventListener('online', reconnect, { signal });
  signal.addEventListener('abort', stopTimers);
}
