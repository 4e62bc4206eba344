import { useEffect, useRef, useState } from 'preact/hooks';
import { path, request } from '../../api/http';
import type { Api } from '../../api/types';
import { type Call, type CallState, type Role, startCall } from '../../client';
import { type Line, merged } from '../../ui/Transcript';
import type { Setup } from './Talk';

type View = { state?: CallState; id?: string; error?: Error; muted?: boolean; lines: Line[]; captions: Partial<Record<Role, string>> };

/** Places browser calls, one at a time. A call ends with the component that placed it. */
export function useVoiceCall() {
  const [view, setView] = useState<View>({ lines: [], captions: {} });
  const attempt = useRef<{ call?: Call } | undefined>(undefined);
  const update = (change: Partial<View>) => setView((old) => ({ ...old, ...change }));
  useEffect(() => hangUp, []);

  function hangUp() {
    attempt.current?.call?.hangUp();
    attempt.current = undefined;
    update({ state: 'ended', captions: {} });
  }

  async function start(setup: Setup) {
    const own: { call?: Call } = {};
    attempt.current = own;
    setView({ state: 'connecting', lines: [], captions: {} });
    try {
      const ticket = await request<Api['BrowserCall']>('POST', '/v1/sip/calls/browser', setup);
      if (attempt.current !== own) return await request('POST', path`/v1/sip/calls/${ticket.call_id}/hangup`);
      // The page may reach the node by another name than the node knows, and may connect only to its own origin.
      const { pathname, search } = new URL(ticket.whip_url, location.href);
      own.call = startCall({
        whipUrl: location.origin + pathname + search,
        token: ticket.token,
        iceServers: ticket.ice_servers as RTCIceServer[],
      });
      update({ id: ticket.call_id });
      watch(own.call);
    } catch (error) {
      if (attempt.current === own) update({ state: 'ended', error: error as Error });
    }
  }

  function watch(call: Call) {
    call.on('state', ({ state }) => update({ state }));
    call.on('caption', ({ role, text }) => setView((old) => ({ ...old, captions: { ...old.captions, [role]: text } })));
    call.on('entry', ({ seq, role, text, interrupted }) =>
      setView((old) => ({
        ...old,
        lines: merged(old.lines, [{ seq, role, text, interrupted }]),
        captions: { ...old.captions, [role]: '' },
      })),
    );
    call.on('ended', ({ error }) => update({ state: 'ended', error, captions: {} }));
  }

  function toggleMute() {
    attempt.current?.call?.mute(!view.muted);
    update({ muted: !view.muted });
  }

  const partial = (['assistant', 'user'] as const).map((role, place) => ({
    seq: -1 - place,
    role,
    text: view.captions[role] ?? '',
    partial: true,
  }));
  return { ...view, lines: [...view.lines, ...partial.filter(({ text }) => text)], start, hangUp, toggleMute };
}
