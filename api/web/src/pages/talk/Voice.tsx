import { path } from '../../api/http';
import { useLeaveGuard } from '../../app/router';
import { Card } from '../../ui/Layout';
import { Notice } from '../../ui/States';
import { Feed } from './Feed';
import type { Setup } from './Talk';
import { useVoiceCall } from './useVoiceCall';

const statuses = {
  idle: 'Your browser will ask for the microphone.',
  connecting: 'Connecting…',
  listening: 'Listening',
  thinking: 'Thinking',
  speaking: 'Speaking',
  ended: 'The call has ended.',
};
const leaving = { title: 'Leave this call?', text: 'Leaving the page hangs up.', verb: 'Hang up' };

export function Voice({ name, setup }: { name: string; setup: Setup }) {
  const call = useVoiceCall();
  const state = call.state ?? 'idle';
  const live = state !== 'idle' && state !== 'ended';
  useLeaveGuard(live, leaving);
  return (
    <Card>
      <div class="stage" data-state={state}>
        <div class="lamp" aria-hidden>
          <i />
          <i />
          <i />
          <i />
          <i />
        </div>
        <h2>{name}</h2>
        <p class="muted">{statuses[state]}</p>
        <div class="row">
          <button
            type="button"
            class={live ? 'primary large danger' : 'primary large'}
            onClick={() => (live ? call.hangUp() : call.start(setup))}
          >
            {live ? 'Hang up' : 'Start call'}
          </button>
          {live && call.id && (
            <button type="button" class="large" onClick={call.toggleMute}>
              {call.muted ? 'Unmute' : 'Mute'}
            </button>
          )}
          {!live && call.id && (
            <a class="button large" href={path`#/calls/${call.id}`}>
              Inspect the call
            </a>
          )}
        </div>
      </div>
      {!isSecureContext && <Notice tone="warn">Browsers give the microphone only to pages on HTTPS or localhost.</Notice>}
      {call.error && <Notice tone="bad">{call.error.message}</Notice>}
      <Feed lines={call.lines} />
    </Card>
  );
}
